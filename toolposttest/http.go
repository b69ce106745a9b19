package toolposttest

import (
	"net/http"
	"testing"

	"github.com/toolpost/toolpost/internal/cassette"
	"github.com/toolpost/toolpost/internal/userfile"
	"github.com/toolpost/toolpost/internal/wire"
)

// Record returns a client for a model that saves its traffic to path when the
// test ends. Headers and keys are left out.
func Record(t testing.TB, path string) *http.Client {
	recorder, client := &cassette.Recorder{Next: wire.Client().Transport}, *wire.Client()
	t.Cleanup(func() {
		if err := recorder.Save(path); err != nil {
			t.Error(err)
		}
	})
	client.Transport = recorder
	return &client
}

// Replay returns a client for a model that gives the responses saved at path, in
// order, and never opens a connection. A request too many is an error.
func Replay(t testing.TB, path string) *http.Client {
	t.Helper()
	data, err := userfile.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	recording, err := cassette.Parse(data)
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return &http.Client{Transport: recording}
}
