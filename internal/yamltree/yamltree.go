// Package yamltree reads YAML as a [jsontree] value, and finds the line of a part.
package yamltree

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/toolpost/toolpost/internal/jsontree"
)

// maxValues stops aliases that multiply each other.
const maxValues = 5_000_000

// Document is one YAML document.
type Document struct {
	Value any
	root  ast.Node
}

// Error is a fault at a line.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Parse reads a file that holds one document, or none.
func Parse(text []byte) (*Document, error) {
	file, err := parser.ParseBytes(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), 0)
	if fault, ok := errors.AsType[yaml.Error](err); ok && fault.GetToken() != nil {
		return nil, &Error{fault.GetToken().Position.Line, fault.GetMessage()}
	} else if err != nil {
		return nil, err
	}
	doc := &Document{}
	for _, d := range file.Docs {
		if _, directive := d.Body.(*ast.DirectiveNode); d.Body == nil || directive {
			continue
		}
		if doc.root != nil {
			return nil, &Error{line(d.Body), "a second document begins here, and only one is read"}
		}
		doc.root = d.Body
	}
	c := converter{anchors: map[string]ast.Node{}}
	doc.Value, err = c.value(doc.root, 0)
	return doc, err
}

func line(n ast.Node) int { return n.GetToken().Position.Line }

// converter gives each use of an alias its own copy, so that values can be edited.
type converter struct {
	anchors map[string]ast.Node
	values  int
}

func (c *converter) value(node ast.Node, depth int) (any, error) {
	if c.values++; c.values > maxValues || depth > jsontree.MaxDepth {
		return nil, errors.New("the document is too large or too deep once its aliases are filled in")
	}
	switch n := node.(type) {
	case nil, *ast.NullNode:
		return nil, nil
	case *ast.BoolNode:
		return n.Value, nil
	case *ast.StringNode:
		if text := jsontext.Value(n.Value); n.Token.Type == token.StringType && text.Kind() == '0' && text.IsValid() {
			return jsontree.Number(n.Value), nil // The parser takes 1e3, and integers past 64 bits, for text.
		}
		return n.Value, nil
	case *ast.LiteralNode:
		return n.Value.Value, nil
	case *ast.IntegerNode, *ast.FloatNode:
		return number(n.GetToken().Value), nil
	case *ast.TagNode:
		v, err := c.value(n.Value, depth+1)
		if n.Start.Value == "!!str" {
			v = jsontree.Text(v)
		}
		return v, err
	case *ast.AnchorNode:
		c.anchors[n.Name.GetToken().Value] = n.Value
		return c.value(n.Value, depth+1)
	case *ast.AliasNode:
		target, ok := c.anchors[n.Value.GetToken().Value]
		if !ok {
			return nil, &Error{line(n), fmt.Sprintf("%s names no anchor; put text that begins with * in quotes", n)}
		}
		return c.value(target, depth+1)
	case *ast.MappingKeyNode:
		return c.value(n.Value, depth+1)
	case *ast.SequenceNode:
		items := make([]any, len(n.Values))
		for i, item := range n.Values {
			var err error
			if items[i], err = c.value(item, depth+1); err != nil {
				return nil, err
			}
		}
		return items, nil
	case ast.MapNode:
		return c.mapping(n, depth)
	}
	return node.GetToken().Value, nil
}

// number keeps a number's digits. What JSON would not take for one, such as
// 0755 or 1_000, stays text.
func number(text string) any {
	if f, err := strconv.ParseFloat(text, 64); err == nil && !math.IsInf(f, 0) {
		if value, err := jsontree.Parse([]byte(text)); err == nil {
			return value
		}
		if strings.ContainsAny(text, ".+") {
			return jsontree.Number(strconv.FormatFloat(f, 'g', -1, 64))
		}
	}
	return text
}

func (c *converter) mapping(n ast.MapNode, depth int) (any, error) {
	object := jsontree.NewObject()
	for members := n.MapRange(); members.Next(); {
		value, err := c.value(members.Value(), depth+1)
		if err != nil {
			return nil, err
		}
		if !members.Key().IsMergeKey() {
			key, err := c.value(members.Key(), depth+1)
			if err != nil {
				return nil, err
			}
			object.Set(jsontree.Text(key), value)
			continue
		}
		sources, _ := value.([]any)
		for _, source := range append(sources, value) {
			merged, _ := source.(*jsontree.Object)
			for key, member := range merged.All() {
				if !object.Has(key) {
					object.Set(key, member)
				}
			}
		}
	}
	return object, nil
}

// Line returns where the keys and indexes lead, or the last of them that is there.
func (d *Document) Line(path ...string) int {
	at, node := 1, d.root
	for _, step := range path {
		if anchor, ok := node.(*ast.AnchorNode); ok {
			node = anchor.Value
		}
		var next ast.Node
		switch n := node.(type) {
		case *ast.SequenceNode:
			if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.Values) {
				next, at = n.Values[i], line(n.Values[i])
			}
		case ast.MapNode:
			for members := n.MapRange(); members.Next(); {
				if members.Key().GetToken().Value == step {
					next, at = members.Value(), line(members.Key())
				}
			}
		}
		node = next
	}
	return at
}
