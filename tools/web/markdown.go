package web

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
)

// markdown returns a page's title and content, with its links made absolute.
func markdown(ctx context.Context, page string, address *url.URL) (string, error) {
	content, err := html.Parse(strings.NewReader(page))
	if err != nil {
		return "", fmt.Errorf("the page cannot be read: %w", err)
	}
	title := ""
	var mains []*html.Node
	for _, n := range slices.Collect(content.Descendants()) {
		switch name := dom.NodeName(n); {
		case name == "title" && n.Namespace == "":
			title = strings.Join(strings.Fields(dom.CollectText(n)), " ")
		case name == "base":
			if moved, err := address.Parse(dom.GetAttributeOr(n, "href", "")); err == nil {
				address = moved
			}
		case name == "svg", name == "template", name == "img" && strings.HasPrefix(dom.GetAttributeOr(n, "src", ""), "data:"):
			dom.RemoveNode(n)
		case name == "main", dom.GetAttributeOr(n, "role", "") == "main":
			mains = append(mains, n)
		}
	}
	// Menus and footers are dropped only where the page says what its content is.
	if len(mains) == 1 && strings.TrimSpace(dom.CollectText(mains[0])) != "" {
		content = mains[0]
	}
	text, err := converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(),
		table.NewTablePlugin(table.WithHeaderPromotion(true), table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal),
			table.WithNewlineBehavior(table.NewlineBehaviorPreserve)),
	)).ConvertNode(content, converter.WithContext(ctx), converter.WithDomain(address.String()))
	body := cmp.Or(string(text), "[The page has no text. It may need a browser to run its scripts.]")
	if title != "" && !strings.HasPrefix(body, "# "+title) {
		body = "Title: " + title + "\n\n" + body
	}
	return body, err
}
