//go:build unix

package files

import (
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// keepOwner gives a file the owner of the one it replaces, if we may.
func keepOwner(file *os.File, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(stat.Uid), int(stat.Gid))
	}
}

// folder opens its own entries and follows no links, so it stays in the root. It
// takes half the system calls of an [os.Root], which is most of a search's time.
type folder struct {
	*os.File
	fd int
}

func openFolder(root *os.Root, name string) (*folder, error) {
	inRoot, err := root.OpenFile(name, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer inRoot.Close()
	// A file from a root stats each entry that it lists. A copy does not.
	fd, err := unix.FcntlInt(inRoot.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return &folder{os.NewFile(uintptr(fd), inRoot.Name()), fd}, nil
}

func (f *folder) open(entry string) (io.ReadCloser, error) {
	fd, err := unix.Openat(f.fd, entry, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	return descriptor(fd), err
}

type descriptor int

func (d descriptor) Read(p []byte) (int, error) {
	n, err := unix.Read(int(d), p)
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}

func (d descriptor) Close() error { return unix.Close(int(d)) }
