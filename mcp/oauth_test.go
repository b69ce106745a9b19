package mcp_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost/internal/tooltest"
	"github.com/toolpost/toolpost/mcp"
)

func TestASignInIsKeptAndRefreshed(t *testing.T) {
	t.Parallel()
	server, mux := hinted(new(atomic.Int64)), http.NewServeMux()
	tools := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true})
	answer := func(route string, body func(r *http.Request, base string) string) {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, body(r, "http://"+r.Host))
		})
	}
	answer("/.well-known/oauth-authorization-server", func(_ *http.Request, base string) string {
		return fmt.Sprintf(`{"issuer":"%[1]s","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token","code_challenge_methods_supported":["S256"]}`, base)
	})
	var refreshes atomic.Int64
	answer("/token", func(r *http.Request, _ string) string {
		if r.FormValue("refresh_token") == "r1" {
			refreshes.Add(1)
			return `{"access_token":"second","refresh_token":"r2","token_type":"Bearer","expires_in":3600}`
		}
		return `{"access_token":"first","refresh_token":"r1","token_type":"Bearer","expires_in":1}`
	})
	mux.HandleFunc("/authorize", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=c&state="+url.QueryEscape(r.FormValue("state")), http.StatusFound)
	})
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer second" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		tools.ServeHTTP(w, r)
	})
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)

	config, dir := mcp.Config{"s": {URL: web.URL + "/mcp", Required: true, OAuth: mcp.OAuth{ClientID: "us"}}}, t.TempDir()
	_, err := mcp.Connect(context.Background(), config, mcp.Options{TokenDir: dir})
	tooltest.Contains(t, fmt.Sprint(err), "wants you to sign in")
	for _, opts := range []mcp.Options{{TokenDir: dir, SignIn: browse}, {TokenDir: dir}} {
		tooltest.Contains(t, open(t, connect(t, config, opts))("s__read", "").Text, "ok")
	}
	if refreshes.Load() != 1 {
		t.Errorf("the token was refreshed %d times", refreshes.Load())
	}
}
