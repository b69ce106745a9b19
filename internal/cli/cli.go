package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/toolpost/toolpost"
)

// The exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitPaused      = 3
	exitBudget      = 4
	exitFindings    = 5
	exitInterrupted = 130
)

// version is set when a release is built.
var version string

// app is what all commands share.
type app struct {
	stdout, stderr io.Writer
	// interactive means that a person can be asked: stdin and stderr are a terminal.
	interactive bool
	colour      bool
	quiet       bool
	verbose     bool
	journalURL  string

	printing sync.Mutex
	printed  bool // a JSON result has been written
	lines    func() <-chan string
	closers  []func() error
}

// exit is an error with an exit code of its own. With no cause, nothing is printed.
type exit struct {
	code  int
	cause error
}

func (e exit) Error() string { return fmt.Sprint(e.cause) }
func (e exit) Unwrap() error { return e.cause }

func usage(format string, args ...any) error { return exit{exitUsage, fmt.Errorf(format, args...)} }

// Main runs the command and returns its exit code.
func Main(args []string) int {
	a := &app{stdout: os.Stdout, stderr: os.Stderr, interactive: isTerminal(os.Stdin) && isTerminal(os.Stderr),
		colour: isTerminal(os.Stderr) && os.Getenv("NO_COLOR") == "", lines: sync.OnceValue(stdinLines)}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends the process at once.

	root, started := a.rootCommand(), false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	root.SetArgs(withSearchValue(args))
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		err = usage("%w\nSee '%s --help'", err, cmd.CommandPath())
	}
	for _, closer := range slices.Backward(a.closers) {
		if closeErr := closer(); closeErr != nil {
			err = errors.Join(err, closeErr)
		}
	}
	if err == nil {
		return 0
	}
	if e, ok := errors.AsType[exit](err); !ok || e.cause != nil {
		a.warn("%v", err)
		if slices.Contains(args, "--json") && !a.printed && cmd.Annotations[printsOutcome] != "" {
			_ = a.printJSON(outcomeOf(&toolpost.Result{Status: toolpost.StatusFailed, Error: err.Error()})) // The exit code already says that it failed.
		}
	}
	if ctx.Err() != nil {
		return exitInterrupted
	}
	return exitCode(err)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "toolpost",
		Short: "Let a language model call tools, safely",
		Example: `  toolpost demo
  toolpost run -T files=. "What does this project do?"
  toolpost tools call -T files=. read_file '{"path":"README.md"}'`,
		SilenceErrors: true,
		SilenceUsage:  true,
		Version:       version,
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		root.Version = cmp.Or(version, info.Main.Version, "(devel)")
	}
	flags := root.PersistentFlags()
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "show no progress")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "log every step")
	flags.StringVar(&a.journalURL, "journal", os.Getenv("TOOLPOST_JOURNAL"), "where runs are kept: a SQLite `file` or a PostgreSQL URL (default: in TOOLPOST_HOME)")
	transient(flags, "quiet", "verbose", "journal")
	root.AddCommand(commands(a)...)
	return root
}

func exitCode(err error) int {
	model, _ := errors.AsType[*toolpost.ModelError](err)
	if e, ok := errors.AsType[exit](err); ok {
		return e.code
	} else if _, ok := errors.AsType[*toolpost.PauseError](err); ok {
		return exitPaused
	} else if _, ok := errors.AsType[*toolpost.BudgetError](err); ok {
		return exitBudget
	}
	noKey := model != nil && model.Status == 0 && model.Code == "" && errors.Is(err, toolpost.ErrAuth)
	if noKey || errors.Is(err, toolpost.ErrConfig) || errors.Is(err, toolpost.ErrNoRun) {
		return exitUsage
	}
	return exitFailed
}

// onExit has closer called before the command ends, the last added first.
func (a *app) onExit(closer func() error) { a.closers = append(a.closers, closer) }

// home returns the folder where state is kept.
func home() (string, error) {
	if dir := os.Getenv("TOOLPOST_HOME"); dir != "" {
		return filepath.Abs(dir)
	}
	base, err := os.UserConfigDir()
	if runtime.GOOS != "windows" && runtime.GOOS != "darwin" {
		if base = os.Getenv("XDG_DATA_HOME"); base == "" {
			base, err = os.UserHomeDir()
			base = filepath.Join(base, ".local", "share")
		}
	}
	if err != nil {
		return "", usage("set TOOLPOST_HOME: %w", err)
	}
	return filepath.Join(base, "toolpost"), nil
}

// logger is for the library's own messages. Warnings come as events, so they are
// left to --verbose.
func (a *app) logger() *slog.Logger {
	level := slog.LevelError
	if a.verbose {
		level = slog.LevelDebug
	}
	return slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: level}))
}

func (a *app) printJSON(v any) error {
	text, err := json.Marshal(v, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	if err != nil {
		return err
	}
	a.printed = true
	return a.print(string(text))
}

// print writes a line of output: exactly to a pipe, and made harmless to a terminal.
func (a *app) print(text string) error {
	if isTerminal(os.Stdout) {
		text = harmless(text)
	}
	_, err := fmt.Fprintln(a.stdout, strings.TrimSuffix(text, "\n"))
	return err
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
