package mcp

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

// OAuth names our client to a server's authorization server. The zero value
// registers one when it is needed.
type OAuth struct {
	ClientID     string `json:"client_id,omitempty"`
	ClientSecret string `json:"client_secret,omitempty"`
	// MetadataURL is the address of a client ID metadata document.
	MetadataURL string `json:"metadata_url,omitempty" desc:"The address of a client ID metadata document"`
	// CallbackPort fixes the port of http://127.0.0.1:PORT/callback.
	CallbackPort int `json:"callback_port,omitzero" min:"0" max:"65535" desc:"The port of the redirect to http://127.0.0.1:PORT/callback"`
}

const signInTime = 5 * time.Minute

var errSignIn = errors.New("it wants you to sign in")

// authorizer runs the SDK's authorization code flow with a loopback redirect.
type authorizer struct {
	server *upstream
	file   string // where tokens are kept, if anywhere

	signing sync.Mutex
	flow    *auth.AuthorizationCodeHandler // made on first need, with port
	port    int
	arrived chan url.Values

	mu     sync.Mutex
	tokens oauth2.TokenSource
}

func (u *upstream) newAuthorizer() *authorizer {
	a := &authorizer{server: u, port: u.config.OAuth.CallbackPort, arrived: make(chan url.Values, 8)}
	if u.opts.TokenDir != "" {
		a.file = filepath.Join(u.opts.TokenDir, fmt.Sprintf("%x.json", sha256.Sum256([]byte(u.config.URL))))
		var saved grant
		if data, err := os.ReadFile(a.file); err == nil && json.Unmarshal(data, &saved) == nil && saved.Version == 1 {
			a.tokens = a.keep(saved)
		}
	}
	return a
}

func (a *authorizer) TokenSource(context.Context) (oauth2.TokenSource, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.tokens, nil
}

func (a *authorizer) Authorize(ctx context.Context, req *http.Request, resp *http.Response) error {
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusForbidden && resp.Header.Get("WWW-Authenticate") == "" {
		return errors.New(resp.Status)
	}
	if a.server.opts.SignIn == nil {
		return fmt.Errorf("%s: %w; do that once from a terminal, or give it an Authorization header", resp.Status, errSignIn)
	}
	a.signing.Lock()
	defer a.signing.Unlock()
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", a.port))
	if err != nil {
		return fmt.Errorf("%w, but: %w", errSignIn, err)
	}
	callback := &http.Server{Handler: http.HandlerFunc(a.receive), ReadHeaderTimeout: time.Minute}
	go callback.Serve(listener) //nolint:errcheck // It ends with Shutdown.
	defer func() {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = callback.Shutdown(ctx) // The page is only a courtesy.
		callback.Close()
	}()
	if a.flow == nil {
		a.port = listener.Addr().(*net.TCPAddr).Port
		a.flow, err = a.newFlow(fmt.Sprintf("http://127.0.0.1:%d/callback", a.port))
	}
	if err == nil {
		err = a.flow.Authorize(ctx, req, resp)
	}
	if err != nil {
		return fmt.Errorf("%w, but: %w", errSignIn, err)
	}
	return nil
}

func (a *authorizer) newFlow(redirect string) (*auth.AuthorizationCodeHandler, error) {
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: redirect, AuthorizationCodeFetcher: a.fetchCode, RequestRefreshToken: true, AcceptUnadvertisedIss: true,
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "toolpost", RedirectURIs: []string{redirect}, GrantTypes: []string{"authorization_code", "refresh_token"}}},
		NewTokenSource: func(_ context.Context, c *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			g := grant{Version: 1, ClientID: c.ClientID, ClientSecret: c.ClientSecret, Endpoint: c.Endpoint,
				Access: token.AccessToken, Refresh: token.RefreshToken, Expiry: token.Expiry}
			a.save(g)
			a.mu.Lock()
			defer a.mu.Unlock()
			a.tokens = a.keep(g)
			return a.tokens, nil
		},
	}
	client := a.server.config.OAuth
	if client.MetadataURL != "" {
		config.ClientIDMetadataDocumentConfig = &auth.ClientIDMetadataDocumentConfig{URL: client.MetadataURL}
	}
	if client.ClientID != "" {
		config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: client.ClientID}
		if client.ClientSecret != "" {
			config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: client.ClientSecret}
		}
	}
	return auth.NewAuthorizationCodeHandler(config)
}

func (a *authorizer) receive(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/callback" {
		http.NotFound(w, r)
		return
	}
	select {
	case a.arrived <- r.URL.Query():
	default:
	}
	fmt.Fprintln(w, "You can close this page and go back to toolpost.")
}

func (a *authorizer) fetchCode(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
	if deadline, ok := ctx.Value(deadlineKey{}).(*time.Timer); ok {
		deadline.Reset(signInTime)
	}
	page, err := url.Parse(args.URL)
	if err == nil {
		err = a.server.opts.SignIn(ctx, a.server.name, args.URL)
	}
	for err == nil {
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case answer := <-a.arrived:
			switch {
			case answer.Get("state") != page.Query().Get("state"): // It is left over from an earlier attempt.
			case answer.Has("error"):
				err = fmt.Errorf("the answer was %q", answer.Get("error"))
			default:
				return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
			}
		}
	}
	return nil, err
}
