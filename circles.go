package toolpost

import (
	"fmt"
	"hash/maphash"
	"maps"
)

const (
	longestCycle   = 4 // steps
	failuresToWarn = 4 // steps in which one tool failed and never worked
	failuresToStop = 6
)

// circles notices a model that gets nowhere. It is a value: after returns the next state.
type circles struct {
	recent   [3 * longestCycle]uint64 // a hash of each step's calls and results, newest first
	failures map[string]int
	warning  string // for the model, on the step that first shows the pattern
	stop     string // for the caller, when the pattern outlasts the warning
}

var circleSeed = maphash.MakeSeed()

func (c circles) after(calls []*callState) circles {
	c.warning, c.stop = "", ""
	var step uint64
	failed := map[string]bool{}
	for _, call := range calls {
		if call.result == nil || call.start != nil && call.start.Waits && !call.result.IsError {
			continue
		}
		step += call.hash()
		allFailed, seen := failed[call.call.Name]
		failed[call.call.Name] = call.result.IsError && (allFailed || !seen)
	}
	if len(failed) == 0 {
		return c
	}

	c.failures = maps.Clone(c.failures)
	for _, call := range calls {
		name := call.call.Name
		if !failed[name] {
			if _, counted := failed[name]; counted {
				delete(c.failures, name)
			}
			continue
		}
		delete(failed, name)
		if c.failures == nil {
			c.failures = map[string]int{}
		}
		c.failures[name]++
		if n := c.failures[name]; n == failuresToWarn {
			c.warning = fmt.Sprintf("%s has failed %d times in a row.", name, n)
		} else if n >= failuresToStop {
			c.stop = fmt.Sprintf("%s failed %d times in a row", name, n)
		}
	}

	copy(c.recent[1:], c.recent[:])
	c.recent[0] = step
	for period := 1; period <= longestCycle; period++ {
		length := period // of the run of steps that repeats with this period
		for length < len(c.recent) && c.recent[length] != 0 && c.recent[length] == c.recent[length-period] {
			length++
		}
		switch warnAt := max(2*period, 3); {
		case length >= warnAt+period:
			c.stop = "the model kept repeating the same calls with the same results"
		case length == warnAt:
			c.warning = "You are repeating the same calls and getting the same results."
		case length < warnAt:
			continue
		}
		break
	}
	return c
}

func (c *callState) hash() uint64 {
	arguments := c.call.Arguments
	if len(arguments) < 4096 { // Nobody rewords more than that and keeps its meaning.
		arguments = canonical(arguments)
	}
	parts := [4]uint64{maphash.String(circleSeed, c.call.Name+c.call.Malformed), maphash.Bytes(circleSeed, arguments),
		maphash.String(circleSeed, c.result.Text)}
	for _, media := range c.result.Media {
		parts[3] += maphash.Bytes(circleSeed, media.Data)
	}
	return maphash.Comparable(circleSeed, parts)
}
