// Package local runs a GGUF model in llama.cpp's llama-server, on loopback, for
// as long as it is needed.
package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/proc"
	"github.com/toolpost/toolpost/internal/wire"
	"github.com/toolpost/toolpost/provider/endpoint"
	"github.com/toolpost/toolpost/provider/openai"
)

// Server is a running llama-server.
type Server struct {
	// BaseURL is its OpenAI-compatible API, which needs APIKey.
	BaseURL, APIKey string

	process *proc.Process
}

// Close stops the server.
func (s *Server) Close() error {
	s.process.Stop(2 * time.Second)
	return nil
}

// Model is a chat model with a server of its own.
type Model struct {
	*openai.Chat
	Server *Server
}

// Close stops the model's server.
func (m *Model) Close() error { return m.Server.Close() }

// Start starts a model and waits until it can answer. name is a GGUF file, or the
// name of a model that scripts/local-model has fetched. The context size is
// settings.Window, by default 8,192 tokens.
func Start(ctx context.Context, name string, settings endpoint.Config) (*Model, error) {
	server, err := Serve(ctx, name, "--jinja", "--ctx-size", strconv.Itoa(cmp.Or(settings.Window, defaultWindow)), "--parallel", "1")
	if err != nil {
		return nil, err
	}
	settings.APIKey = server.APIKey
	return &Model{Chat: Connect(name, server.BaseURL, settings), Server: server}, nil
}

const defaultWindow = 8192

// Connect returns the model that [Start] would, for a server that is already running.
func Connect(name, baseURL string, settings endpoint.Config) *openai.Chat {
	settings.Name, settings.BaseURL, settings.Window = filepath.Base(name), baseURL, cmp.Or(settings.Window, defaultWindow)
	settings.Price = cmp.Or(settings.Price, &toolpost.Price{})
	settings.MaxTokens = cmp.Or(settings.MaxTokens, settings.Window/4) // Small models can ramble without end.
	host, _ := openai.FindHost("llamacpp")
	host.Name, host.NoImages = "local", true
	return &openai.Chat{Config: settings, Host: host}
}

func cacheDir() string {
	base, _ := os.UserCacheDir() // Without it, nothing is found there.
	return cmp.Or(os.Getenv("TOOLPOST_CACHE"), filepath.Join(base, "toolpost"))
}

func findModel(name string) (string, error) {
	folder := filepath.Join(cacheDir(), "models")
	for _, path := range []string{filepath.Join(folder, strings.ToLower(name)+".gguf"), name} {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return filepath.Abs(path)
		}
	}
	entries, _ := os.ReadDir(folder)
	var names []string
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".gguf"))
	}
	return "", fmt.Errorf("%w: %q is neither a GGUF file nor an installed model (%s); scripts/local-model installs one",
		toolpost.ErrConfig, name, cmp.Or(strings.Join(names, ", "), "there are none"))
}

// Serve starts llama-server on a model, with more arguments such as --embedding,
// and waits until it is ready.
func Serve(ctx context.Context, name string, args ...string) (*Server, error) {
	model, err := findModel(name)
	if err != nil {
		return nil, err
	}
	program, err := exec.LookPath("llama-server")
	if err != nil {
		if program, err = exec.LookPath(filepath.Join(cacheDir(), "llama.cpp", "bin", "llama-server")); err != nil {
			return nil, fmt.Errorf("%w: llama-server is not on PATH; scripts/local-model installs it", toolpost.ErrConfig)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().(*net.TCPAddr)
	listener.Close()

	s := &Server{BaseURL: "http://" + address.String() + "/v1", APIKey: rand.Text()}
	// Threads that spin while they wait starve each other on a busy machine.
	var output proc.Tail
	cmd := exec.Command(program, append([]string{"--model", model, "--host", "127.0.0.1", "--port", strconv.Itoa(address.Port), "--no-webui"}, args...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = proc.Environ(map[string]string{"LLAMA_API_KEY": s.APIKey, "OMP_WAIT_POLICY": "passive"}), &output, &output
	if s.process, err = proc.Start(cmd); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 5*time.Minute, errors.New("llama-server was not ready in 5 minutes"))
	defer cancel()
	for !healthy(ctx, s.BaseURL+"/health") {
		select {
		case <-time.After(50 * time.Millisecond):
		case <-s.process.Done():
			return nil, fmt.Errorf("llama-server could not load %s:\n%s", model, &output)
		case <-ctx.Done():
			return nil, errors.Join(context.Cause(ctx), s.Close())
		}
	}
	return s, nil
}

func healthy(ctx context.Context, url string) bool {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	resp, err := wire.Client().Do(req)
	if err != nil {
		return false
	}
	resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}
