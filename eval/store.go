package eval

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const storeVersion = 1

// store keeps outcomes as JSON Lines. With no file, it keeps nothing.
type store struct {
	file     *os.File
	outcomes map[string]Outcome // as they were when it was opened
}

type storedOutcome struct {
	Version int     `json:"v"`
	Key     string  `json:"key"`
	Outcome Outcome `json:"outcome"`
}

func openStore(path string) (*store, error) {
	s := &store{outcomes: map[string]Outcome{}}
	if path == "" {
		return s, nil
	}
	var err error
	if s.file, err = os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
		return nil, err
	}
	text, err := io.ReadAll(s.file)
	for line := range bytes.Lines(text) {
		var stored storedOutcome
		if json.Unmarshal(line, &stored) == nil && stored.Version == storeVersion { // A line that a crash cut short is run again.
			s.outcomes[stored.Key] = stored.Outcome
		}
	}
	if start := []byte(`{"v":`); err == nil && !bytes.HasPrefix(text, start) && !bytes.HasPrefix(start, text) {
		err = fmt.Errorf("%s is not a file of saved outcomes", path)
	} else if err == nil && len(text) > 0 && text[len(text)-1] != '\n' {
		_, err = s.file.WriteString("\n")
	}
	if err != nil {
		s.file.Close()
	}
	return s, err
}

// key changes with anything that the model would see, but not with what is expected of it.
func (s *store) key(ctx context.Context, t *Trial, v *Variant, on *stage) (string, error) {
	if s.file == nil {
		return "", nil
	}
	tools, err := on.Tools(ctx)
	if err != nil {
		return "", err
	}
	parts := []any{t.Case, t.Variant, t.Repeat, v.Settings, v.Agent.Model.Info().Name, v.Agent.System, string(v.Agent.Output),
		on.System, on.History, on.Prompt, on.results, on.Recorded, on.SingleTurn, on.writes}
	for _, tool := range tools {
		parts = append(parts, tool.Fingerprint(), tool.Hidden)
	}
	hash := sha256.New()
	err = json.MarshalWrite(hash, parts, jsontext.AllowInvalidUTF8(true))
	return fmt.Sprintf("%x", hash.Sum(nil)[:16]), err
}

func (s *store) add(key string, o Outcome) error {
	if s.file == nil {
		return nil
	}
	line, err := json.Marshal(storedOutcome{storeVersion, key, o}, jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = s.file.Write(append(line, '\n'))
	}
	return err
}

func (s *store) close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}
