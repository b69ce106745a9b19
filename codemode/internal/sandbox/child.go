package sandbox

import (
	"cmp"
	_ "embed"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"modernc.org/quickjs"
)

//go:embed prelude.js
var prelude string

// The child takes over here, so that a program needs no code of its own for it
// and its main never runs.
func init() {
	if len(os.Args) == 2 && os.Args[1] == childArgument {
		c := child{wire: newWire(os.Stdin, os.Stdout)}
		os.Stdout, time.Local = os.Stderr, time.UTC
		if err := c.serve(); err != nil {
			c.write(Message{Op: Fail, Text: err.Error()})
		}
		c.flush()
		syscall.Exit(0) // os.Exit would run a test binary's exit hooks.
	}
}

// maxDepth is how deep a script's calls may nest. Each takes kilobytes of stack
// that the engine does not count as memory.
const maxDepth = 1000

type child struct {
	wire
	script *script
}

func (c *child) serve() error {
	os.Clearenv()
	debug.SetGCPercent(100) // It was off while the program's packages started.
	debug.SetMaxStack(128 << 20)
	vm, err := quickjs.NewVM()
	if err != nil {
		return err
	}
	interrupt := make(chan os.Signal, 1)
	signal.Notify(interrupt, syscall.SIGTERM)
	go func() {
		<-interrupt
		vm.Interrupt()
	}()

	if err := vm.RegisterHostFunc("host", c.host); err != nil {
		return err
	}
	setUp, err := vm.EvalValue(prelude, quickjs.EvalGlobal)
	if err != nil {
		return err
	}
	compile("", 0) // The compiler sets itself up on first use.
	_, _ = c.out.WriteString(greeting)

	run := c.next()
	if err := confine(uint64(run.Line)); err != nil {
		return fmt.Errorf("the script cannot be confined: %w", err)
	}
	var fault *Message
	if c.script, fault = compile(run.Text, strings.Count(prelude, "\n")+1); fault != nil {
		c.write(*fault)
		return nil
	}
	vm.SetMaxStackSize(maxDepth)
	vm.SetMemoryLimit(uintptr(run.Line))
	main, err := vm.EvalValue(c.script.code, quickjs.EvalGlobal)
	if err != nil {
		return err
	}
	answer, err := setUp.CallValue(quickjs.UndefinedValue, main, float64(run.ID), float64(run.Time))
	for {
		// An interrupt ends a pass early, and the next one reports where it struck.
		for ran := 1; ran > 0; {
			var failure error
			if ran, failure = vm.ExecutePendingJobs(); ran < 1<<20 { // It also stops, with an error, after so many.
				err = cmp.Or(err, failure)
			}
		}
		if err != nil {
			return err
		}
		c.write(Message{Op: Wait})
		m := c.next()
		_, err = answer.Call(quickjs.UndefinedValue, int(m.ID), float64(m.Time), int(m.Op), m.Text, hasLongNumber(m.Text))
	}
}

// host is the prelude's one way out: host(op, id, time, name, text, stack).
func (c *child) host(args []any) (any, error) {
	if len(args) != 6 {
		return nil, os.ErrInvalid
	}
	text := func(i int) string { s, _ := args[i].(string); return s }
	number := func(i int) int64 {
		if n, ok := args[i].(int); ok {
			return int64(n)
		}
		n, _ := args[i].(float64)
		return int64(n)
	}
	m := Message{Op: Op(number(0)), ID: number(1), Time: number(2), Name: text(3), Text: text(4), Line: c.script.line(text(5))}
	c.write(m)
	switch m.Op {
	case Store, Load, Result:
		reply := c.next()
		long := "0"
		if hasLongNumber(reply.Text) {
			long = "1"
		}
		return string(rune(reply.Op)) + long + reply.Text, nil
	case Log, Fail: // These must arrive even if the script never yields again.
		c.flush()
	}
	return nil, nil
}

// hasLongNumber reports whether text could hold an integer beyond 2^53. Parsing
// with a look at every number is several times slower.
func hasLongNumber(text string) bool {
	digits := 0
	for i := range len(text) {
		if digits++; text[i]-'0' > 9 {
			digits = 0
		} else if digits == 16 {
			return true
		}
	}
	return false
}

func (c *child) flush() {
	if c.out.Flush() != nil {
		syscall.Exit(1)
	}
}

func (c *child) next() Message {
	c.flush()
	m, err := c.read()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	return m
}
