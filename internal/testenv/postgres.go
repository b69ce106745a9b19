package testenv

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/proc"
)

// PostgresServer is a throwaway PostgreSQL on loopback.
type PostgresServer struct {
	// URL logs in as the superuser postgres, with no password. It outlasts restarts.
	URL string

	t              testing.TB
	bin, dir, port string
	process        *proc.Process
}

// nobody is who the server runs as when we are root, which it refuses to be.
const nobody = 65534

// Postgres starts an empty server, and removes it when the test ends.
func Postgres(t testing.TB) *PostgresServer {
	t.Helper()
	s := &PostgresServer{t: t, bin: postgresFolder(t)}
	var err error
	s.dir, err = os.MkdirTemp("", "toolpost-postgres-") // Only its owner can enter t.TempDir.
	s.must(err)
	t.Cleanup(func() {
		s.Crash()
		os.RemoveAll(s.dir)
	})
	if os.Geteuid() == 0 {
		s.must(os.Chown(s.dir, nobody, nobody))
	}
	if out, err := s.command("initdb", "-D", s.dir, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	_, s.port, err = net.SplitHostPort(FreeAddress(t))
	s.must(err)
	s.URL = fmt.Sprintf("postgres://postgres@127.0.0.1:%s/postgres?sslmode=disable", s.port)
	s.Start()
	return s
}

func postgresFolder(t testing.TB) string {
	t.Helper()
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		return filepath.Dir(debian[len(debian)-1])
	}
	return filepath.Dir(Program(t, "initdb"))
}

// Start starts a stopped server, and waits until it takes connections.
func (s *PostgresServer) Start() {
	s.t.Helper()
	var log proc.Tail
	cmd := s.command("postgres", "-D", s.dir, "-h", "127.0.0.1", "-p", s.port, "-k", "", "-c", "shared_buffers=32MB")
	cmd.Stderr = &log
	var err error
	s.process, err = proc.Start(cmd)
	s.must(err)
	for deadline := time.Now().Add(time.Minute); s.command("pg_isready", "-h", "127.0.0.1", "-p", s.port, "-U", "postgres").Run() != nil; {
		if s.process.Exits(20*time.Millisecond) || time.Now().After(deadline) {
			s.t.Fatalf("PostgreSQL did not start:\n%s", &log)
		}
	}
}

// Stop shuts the server down cleanly, dropping its connections.
func (s *PostgresServer) Stop() { s.stop("fast") }

// Crash ends the server with no checkpoint, so that Start has to recover.
func (s *PostgresServer) Crash() { s.stop("immediate") }

// Restart is Stop and then Start.
func (s *PostgresServer) Restart() {
	s.t.Helper()
	s.Stop()
	s.Start()
}

func (s *PostgresServer) stop(mode string) {
	if s.process == nil {
		return
	}
	if s.command("pg_ctl", "stop", "-D", s.dir, "-m", mode, "--no-wait").Run() != nil || !s.process.Exits(30*time.Second) {
		s.process.Kill()
	}
	s.process = nil
}

func (s *PostgresServer) command(program string, args ...string) *exec.Cmd {
	args = append([]string{filepath.Join(s.bin, program)}, args...)
	if id := strconv.Itoa(nobody); os.Geteuid() == 0 {
		args = append([]string{"setpriv", "--reuid", id, "--regid", id, "--clear-groups"}, args...)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = s.dir, proc.Environ(map[string]string{"LC_ALL": "C"})
	return cmd
}

func (s *PostgresServer) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
