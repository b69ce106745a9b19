//go:build !unix

package files

import (
	"io"
	"io/fs"
	"os"
	"path"
)

// keepOwner has nothing to do where a file takes its rights from its folder.
func keepOwner(*os.File, fs.FileInfo) {}

// folder opens its own entries.
type folder struct {
	*os.File
	root *os.Root
	name string
}

func openFolder(root *os.Root, name string) (*folder, error) {
	file, err := root.Open(name)
	return &folder{file, root, name}, err
}

func (f *folder) open(entry string) (io.ReadCloser, error) {
	return f.root.Open(path.Join(f.name, entry))
}
