package testenv

import (
	"net"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/proc"
)

// TemporalServer is Temporal's development server on loopback.
type TemporalServer struct {
	// Address outlasts restarts, and so do the workflows.
	Address string

	t       testing.TB
	dir     string
	process *proc.Process
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// Temporal starts an empty server, and removes it when the test ends.
func Temporal(t testing.TB) *TemporalServer {
	t.Helper()
	s := &TemporalServer{Address: FreeAddress(t), t: t, dir: t.TempDir()}
	s.Start()
	t.Cleanup(s.Kill)
	return s
}

// Start starts a killed server, and waits until it serves its namespace.
func (s *TemporalServer) Start() {
	s.t.Helper()
	program := Program(s.t, "temporal")
	host, port, _ := net.SplitHostPort(s.Address)
	var log proc.Tail
	cmd := exec.Command(program, "server", "start-dev", "--headless", "--ip", host, "--port", port, "--log-level", "error",
		"--db-filename", filepath.Join(s.dir, "temporal.db"), "--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=NORMAL")
	cmd.Stderr = &log
	var err error
	if s.process, err = proc.Start(cmd); err != nil {
		s.t.Fatal(err)
	}
	for deadline := time.Now().Add(2 * time.Minute); exec.Command(program, "workflow", "count", "--address", s.Address).Run() != nil; {
		if s.process.Exits(200*time.Millisecond) || time.Now().After(deadline) {
			s.t.Fatalf("Temporal did not start:\n%s", &log)
		}
	}
}

// Kill ends the server at once.
func (s *TemporalServer) Kill() { s.process.Kill() }
