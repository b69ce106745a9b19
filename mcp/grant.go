package mcp

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"

	"github.com/toolpost/toolpost/internal/userfile"
)

// grant is what a sign-in leaves, in its stored form.
type grant struct {
	Version      int             `json:"v"`
	ClientID     string          `json:"client_id"`
	ClientSecret string          `json:"client_secret,omitempty"`
	Endpoint     oauth2.Endpoint `json:"endpoint"`
	Access       string          `json:"access_token"`
	Refresh      string          `json:"refresh_token,omitempty"`
	Expiry       time.Time       `json:"expiry,omitzero"`
}

type tokenFunc func() (*oauth2.Token, error)

func (f tokenFunc) Token() (*oauth2.Token, error) { return f() }

// keep returns the grant's tokens, and saves each that it refreshes.
func (a *authorizer) keep(g grant) oauth2.TokenSource {
	token := &oauth2.Token{AccessToken: g.Access, RefreshToken: g.Refresh, Expiry: g.Expiry}
	config := oauth2.Config{ClientID: g.ClientID, ClientSecret: g.ClientSecret, Endpoint: g.Endpoint}
	source := config.TokenSource(context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Timeout: 15 * time.Second}), token)
	return oauth2.ReuseTokenSource(token, tokenFunc(func() (*oauth2.Token, error) {
		fresh, err := source.Token()
		if _, refused := errors.AsType[*oauth2.RetrieveError](err); refused || g.Refresh == "" {
			return token, nil // The server will turn it down, which starts a new sign-in.
		}
		if err == nil {
			g.Access, g.Refresh, g.Expiry = fresh.AccessToken, fresh.RefreshToken, fresh.Expiry
			a.save(g)
		}
		return fresh, err
	}))
}

func (a *authorizer) save(g grant) {
	if a.file == "" {
		return
	}
	data, err := json.Marshal(g)
	if err == nil {
		err = userfile.WritePrivate(a.file, data)
	}
	if err != nil {
		a.server.opts.Logger.Warn("the sign-in was not saved", "server", a.server.name, "error", err)
	}
}
