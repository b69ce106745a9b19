// Package vertex reaches Claude and Gemini through Google Cloud's Vertex AI.
package vertex

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/provider/anthropic"
	"github.com/toolpost/toolpost/provider/endpoint"
	"github.com/toolpost/toolpost/provider/gemini"
)

// Project is where models are called, and as whom.
type Project struct {
	ID, Location string
	Tokens       oauth2.TokenSource
}

// Default returns the project of Application Default Credentials, or of
// GOOGLE_CLOUD_PROJECT, in GOOGLE_CLOUD_LOCATION or else "global".
func Default(ctx context.Context) (Project, error) {
	credentials, err := google.FindDefaultCredentials(context.WithoutCancel(ctx), "https://www.googleapis.com/auth/cloud-platform")
	if err != nil {
		return Project{}, fmt.Errorf("%w: vertex: %w", toolpost.ErrConfig, err)
	}
	p := Project{ID: cmp.Or(os.Getenv("GOOGLE_CLOUD_PROJECT"), credentials.ProjectID), Location: cmp.Or(os.Getenv("GOOGLE_CLOUD_LOCATION"), "global"), Tokens: credentials.TokenSource}
	if p.ID == "" {
		return p, fmt.Errorf("%w: vertex needs GOOGLE_CLOUD_PROJECT", toolpost.ErrConfig)
	}
	return p, nil
}

// Claude returns a Claude model.
func (p Project) Claude(name string) *anthropic.Model {
	return &anthropic.Model{Config: p.config(name), Cloud: &anthropic.Cloud{Name: "vertex", Version: "vertex-2023-10-16", Path: func(stream bool) string {
		return "/v1" + p.publisher("anthropic") + "/models/" + url.PathEscape(name) + map[bool]string{true: ":streamRawPredict", false: ":rawPredict"}[stream]
	}}}
}

// Gemini returns a Gemini model.
func (p Project) Gemini(name string) *gemini.Model {
	return &gemini.Model{Config: p.config(name), Vertex: true, Version: "v1beta1" + p.publisher("google")}
}

func (p Project) publisher(name string) string {
	return "/projects/" + url.PathEscape(p.ID) + "/locations/" + url.PathEscape(p.Location) + "/publishers/" + name
}

func (p Project) config(name string) endpoint.Config {
	host := p.Location + "-aiplatform.googleapis.com"
	switch p.Location {
	case "global":
		host = "aiplatform.googleapis.com"
	case "us", "eu":
		host = "aiplatform." + p.Location + ".rep.googleapis.com"
	}
	return endpoint.Config{Name: name, BaseURL: "https://" + host, Authorize: func(req *http.Request) error {
		token, err := p.Tokens.Token()
		if err == nil {
			token.SetAuthHeader(req)
		}
		return err
	}}
}
