package sandbox

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
)

// overhead is the room for the compiler and the Go runtime, beside the engine's heap.
const overhead = 512 << 20

// confine backs up the engine, which has no way to reach files or the network
// and counts its own memory, in case the engine has a fault.
func confine(memory uint64) error {
	var capped error
	// The program's own data, and the race detector's, are counted too.
	if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
		var skip, pages uint64
		_, err = fmt.Sscan(string(statm), &skip, &skip, &skip, &skip, &skip, &pages)
		capped = errors.Join(err, lower(syscall.RLIMIT_DATA, pages*uint64(os.Getpagesize())+memory+overhead))
	}
	return errors.Join(capped, landlock.V6.BestEffort().Restrict(), forbidDescriptors())
}
