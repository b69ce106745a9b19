//go:build unix

package sandbox

import (
	"errors"
	"syscall"
	"time"
)

// forbidDescriptors keeps the process from opening any file or socket, or dumping core.
func forbidDescriptors() error {
	time.AfterFunc(time.Hour, func() {}).Stop() // The first timer opens the runtime's poller.
	return errors.Join(lower(syscall.RLIMIT_CORE, 0), lower(syscall.RLIMIT_NOFILE, 0))
}

// lower sets a limit for good, unless a lower one is set already.
func lower(resource int, to uint64) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(resource, &limit); err != nil {
		return err
	}
	atMost(&limit.Cur, to)
	limit.Max = limit.Cur
	return syscall.Setrlimit(resource, &limit)
}

// atMost is generic because the BSDs' limits are signed.
func atMost[T int64 | uint64](limit *T, to uint64) { *limit = min(*limit, T(to)) }
