// Package command makes a tool of a program, so that a tool can be a script in
// any language. No shell is involved: a value stays one argument and cannot
// become an option.
package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/placeholder"
	"github.com/toolpost/toolpost/internal/proc"
)

// MaxOutput is how many bytes a program may print before it is stopped.
const MaxOutput = 16 << 20

// Spec describes a command tool.
type Spec struct {
	Name, Description string
	InputSchema       toolpost.JSON
	// Command is the program and its arguments, in which {{name}} stands for an
	// argument of the call. An element whose argument is absent is left out, and
	// one that is just an array becomes one element for each item. A value may
	// begin an element with "-" only after an element "--".
	Command []string
	// Stdin sends the call's arguments to the program as JSON. A Command with no
	// placeholders always gets them.
	Stdin bool
	Dir   string
	// Env is added to a small part of our own environment, which holds no keys.
	// TOOLPOST_CALL_KEY is an idempotency key, and TOOLPOST_PRINCIPAL says who
	// the run acts for.
	Env map[string]string
}

type program struct {
	Spec
	schema placeholder.Schema
}

// New returns a [toolpost.Mutating] tool whose result is what the program prints.
// A failing exit status is an error, with the end of stderr.
func New(spec Spec) (*toolpost.Tool, error) {
	schema, err := placeholder.NewSchema(spec.InputSchema, spec.Command...)
	p := &program{spec, schema}
	if err == nil {
		err = p.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("tool %s: %w", spec.Name, err)
	}
	p.Stdin = p.Stdin || !slices.ContainsFunc(p.Command, hasPlaceholder)
	return &toolpost.Tool{Name: spec.Name, Description: spec.Description, InputSchema: spec.InputSchema,
		Handler: p.run, Preview: p.preview,
		Check: func(_ context.Context, call toolpost.Call) error {
			_, _, err := p.fill(call)
			return err
		}}, nil
}

func hasPlaceholder(element string) bool { return placeholder.Names(element) != nil }

func isOption(element string) bool {
	return strings.HasPrefix(element, "-") && element != "--" && !strings.Contains(element, "=")
}

// scriptOptions holds, by interpreter, the letter of the option that takes source code.
var scriptOptions = map[string]string{"sh": "c", "bash": "c", "zsh": "c", "dash": "c", "ksh": "c", "fish": "c",
	"python": "c", "node": "ep", "perl": "eE", "ruby": "e"}

func (p *program) validate() error {
	if len(p.Command) == 0 || p.Command[0] == "" || hasPlaceholder(p.Command[0]) {
		return errors.New("the command must begin with a fixed program")
	}
	base := strings.ToLower(filepath.Base(p.Command[0]))
	interpreter := strings.TrimRight(strings.TrimSuffix(base, ".exe"), "0123456789.")
	reparses := slices.Contains([]string{"cmd", "powershell", "pwsh"}, interpreter) || slices.Contains([]string{".bat", ".cmd"}, filepath.Ext(base))
	for i, element := range p.Command[1:] {
		before := p.Command[i]
		switch {
		case !hasPlaceholder(element):
		case reparses:
			return fmt.Errorf("%s would read the value in %q as code; take the arguments as JSON on stdin", base, element)
		case isOption(before) && before[1:] != "" && before[1] != '-' && strings.ContainsAny(before[len(before)-1:], scriptOptions[interpreter]):
			return fmt.Errorf("%s would run the value in %q as code; pass it as an argument after the script, or take it on stdin", base, element)
		case isOption(before) && p.schema.Optional(element) && i+2 < len(p.Command):
			return fmt.Errorf("without %s, %s could take the next argument as its value; make it required, give it a default, or write the two as one element", element, before)
		}
	}
	return nil
}

func (p *program) fill(call toolpost.Call) (argv []string, stdin []byte, err error) {
	args, err := p.schema.Arguments(call.Arguments)
	if err != nil {
		return nil, nil, err
	}
	for i, element := range p.Command {
		for _, value := range placeholder.FillEach(element, args) {
			names := strings.Join(placeholder.Names(element), ", ")
			if strings.ContainsRune(value, 0) {
				return nil, nil, fmt.Errorf("- %s: cannot hold a NUL character", names)
			}
			if strings.HasPrefix(value, "-") && !strings.HasPrefix(element, "-") && !slices.Contains(p.Command[:i], "--") {
				return nil, nil, fmt.Errorf(`- %s: cannot begin with "-", because the program would take it for an option`, names)
			}
			argv = append(argv, value)
		}
	}
	if p.Stdin {
		stdin = append(jsontree.Encode(args), '\n')
	}
	return argv, stdin, nil
}

func (p *program) preview(_ context.Context, call toolpost.Call) (string, error) {
	argv, _, err := p.fill(call)
	for i, arg := range argv {
		if quoted := strconv.Quote(arg); arg == "" || strings.Contains(arg, " ") || quoted[1:len(quoted)-1] != arg {
			argv[i] = quoted
		}
	}
	return strings.Join(argv, " "), err
}

func (p *program) run(ctx context.Context, call toolpost.Call) (toolpost.Output, error) {
	argv, stdin, err := p.fill(call)
	if err != nil {
		return toolpost.Output{}, err
	}
	scope := toolpost.ScopeOf(ctx)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stdout, stderr := &cappedOutput{stop: cancel}, &proc.Tail{}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = proc.Environ(p.Env, map[string]string{"TOOLPOST_CALL_KEY": scope.Key(), "TOOLPOST_PRINCIPAL": scope.Principal()})
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = p.Dir, bytes.NewReader(stdin), stdout, stderr

	err = proc.Run(ctx, cmd)
	text := strings.TrimRight(stdout.text.String(), "\r\n")
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errTooMuch):
		err, text = fmt.Errorf("%s was %w: it printed more than %d MB", p.Name, toolpost.ErrStopped, MaxOutput>>20), ""
	case err == nil:
		return toolpost.Output{Text: text}, nil
	case cause != nil:
		err = fmt.Errorf("%s was %w: %w", p.Name, toolpost.ErrStopped, cause)
	default:
		err = fmt.Errorf("%s failed: %w", p.Name, err)
	}
	for _, said := range []string{stderr.String(), text} {
		if said != "" {
			err = fmt.Errorf("%w\n%s", err, said)
		}
	}
	return toolpost.Output{}, err
}

var errTooMuch = errors.New("too much output")

type cappedOutput struct {
	text strings.Builder
	stop func(error)
}

func (c *cappedOutput) Write(p []byte) (int, error) {
	if c.text.Len()+len(p) > MaxOutput {
		c.stop(errTooMuch)
		return 0, errTooMuch
	}
	return c.text.Write(p)
}
