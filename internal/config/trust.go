package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost/internal/expand"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/userfile"
)

// TrustStore is a folder that records which settings files the user has trusted.
type TrustStore string

// Standing is whether a file may be used without being named.
type Standing int

// The standings.
const (
	Unknown Standing = iota // never trusted
	Trusted
	Changed // trusted once, but edited or removed since
)

type trustRecord struct {
	Version int `json:"v"`
	// Files holds a digest of the file, and of each that it draws tools from.
	Files map[string]string `json:"files"`
}

func (s TrustStore) locate(path string) (record, absolute string) {
	absolute, _ = filepath.Abs(path) // Without a working folder, reading the file fails too.
	if dir, err := filepath.EvalSymlinks(filepath.Dir(absolute)); err == nil {
		absolute = filepath.Join(dir, filepath.Base(absolute))
	}
	return filepath.Join(string(s), fmt.Sprintf("%x.json", sha256.Sum256([]byte(absolute)))), absolute
}

// Standing checks a file against its record.
func (s TrustStore) Standing(path string) Standing {
	file, path := s.locate(path)
	data, err := os.ReadFile(file)
	if err != nil {
		return Unknown
	}
	var record trustRecord
	if json.Unmarshal(data, &record) != nil || record.Version != 1 || !maps.Equal(record.Files, digests(path)) {
		return Changed
	}
	return Trusted
}

// Trust records a file as it is now.
func (s TrustStore) Trust(path string) error {
	file, path := s.locate(path)
	if _, err := os.Stat(path); err != nil {
		return err
	}
	data, err := json.Marshal(trustRecord{1, digests(path)}, json.Deterministic(true))
	if err != nil {
		return err
	}
	return userfile.WritePrivate(file, data)
}

// Revoke forgets a file.
func (s TrustStore) Revoke(path string) error {
	file, _ := s.locate(path)
	if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func digests(path string) map[string]string {
	sums := map[string]string{}
	for _, file := range append(drawnOn(path), path) {
		data, _ := os.ReadFile(file) // A missing file is one more state that it can be in.
		sums[file] = fmt.Sprintf("%x", sha256.Sum256(data))
	}
	return sums
}

// drawnOn lists the files that decide which programs a toolpost.yaml starts, or
// where it sends credentials.
func drawnOn(path string) []string {
	f, root, err := parse(path)
	if err != nil {
		return nil // Nothing can be started from it.
	}
	names := texts(root.Get("mcp_config"))
	for _, toolset := range texts(root.Get("toolsets")) {
		if file, ok := strings.CutPrefix(toolset, "openapi="); ok {
			names = append(names, file)
		}
	}
	for _, entry := range append(root.List("openapi"), root.Get("openapi")) {
		spec, _ := entry.(*jsontree.Object)
		names = append(names, spec.Text("file"))
	}
	var files []string
	for _, name := range names {
		if expanded, err := new(expand.Expander).Tree(name); err == nil && name != "" {
			files = append(files, userfile.Resolve(f.Dir, jsontree.Text(expanded)))
		}
	}
	return files
}
