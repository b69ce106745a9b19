// Package openai speaks OpenAI's two APIs: Responses, for OpenAI itself, and Chat
// Completions, which most other servers have copied.
package openai

import (
	"os"
	"strconv"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/wire"
	"github.com/toolpost/toolpost/provider/endpoint"
)

const (
	vendor   = "https://api.openai.com/v1"
	maxMedia = 20 << 20
)

var object = jsontree.NewObject

func headers(c *endpoint.Config) []string {
	header := []string{"Authorization", "Bearer " + c.APIKey}
	if c.BaseURL == vendor {
		header = append(header, "OpenAI-Organization", os.Getenv("OPENAI_ORG_ID"), "OpenAI-Project", os.Getenv("OPENAI_PROJECT_ID"))
	}
	return header
}

func commonHead(c *endpoint.Config) *jsontree.Object {
	head := object("model", c.Name)
	if !c.NoStream {
		head.Set("stream", true)
	}
	if c.Temperature != nil {
		head.Set("temperature", jsontree.Number(strconv.FormatFloat(*c.Temperature, 'f', -1, 64)))
	}
	return head
}

// choiceMembers encodes every tool choice but a named one, whose form differs.
func choiceMembers(t *wire.Transcript, req *toolpost.Request) *jsontree.Object {
	members := object()
	if len(t.Tools)+len(t.ServerTools) == 0 {
		return members
	}
	switch req.Choice {
	case toolpost.ChooseAny:
		members.Set("tool_choice", "required")
	case toolpost.ChooseNone:
		members.Set("tool_choice", "none")
	}
	if req.OneCall {
		members.Set("parallel_tool_calls", false)
	}
	return members
}

type annotation struct {
	URL      string `json:"url"`
	Title    string `json:"title"`
	Filename string `json:"filename"`
}

func (a annotation) appendTo(citations []toolpost.Citation) []toolpost.Citation {
	if a == (annotation{}) {
		return citations
	}
	return append(citations, toolpost.Citation{URL: a.URL, Title: a.Title + a.Filename})
}
