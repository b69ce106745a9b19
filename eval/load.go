package eval

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/toolpost/toolpost/eval/internal/bfcl"
	"github.com/toolpost/toolpost/eval/internal/yamlfile"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/userfile"
)

// Load reads suites and joins them. A file is YAML or JSON with a list of cases,
// JSON Lines of cases, or a file of BFCL questions whose answers are in the folder
// possible_answer beside it.
func Load(paths ...string) (*Suite, error) {
	all := &Suite{}
	var names []string
	for _, path := range paths {
		text, err := userfile.Read(path)
		if err != nil {
			return nil, err
		}
		s, err := parse(path, text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		name := cmp.Or(s.Name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
		for i, c := range s.Cases {
			if c.ID == "" && len(paths) > 1 {
				c.ID = name + "/" + s.id(i)
			}
			c.ID, c.Results = cmp.Or(c.ID, s.id(i)), append(c.Results, s.Results...)
			all.Cases = append(all.Cases, c)
		}
		if len(all.Variants) > 0 && len(s.Variants) > 0 {
			return nil, fmt.Errorf("%s: only one of the suites may have variants", path)
		} else if len(s.Variants) > 0 {
			all.Variants, all.VariantsDir = s.Variants, filepath.Dir(path)
		}
		names = append(names, name)
	}
	all.Name = strings.Join(names, ", ")
	return all, nil
}

// YAML returns the suite as a file that [Load] reads.
func (s *Suite) YAML() ([]byte, error) { return yamlfile.Encode(s) }

func parse(path string, text []byte) (*Suite, error) {
	s := &Suite{}
	var lineOf func(index int) int
	firstLine, _, _ := bytes.Cut(bytes.TrimSpace(text), []byte("\n"))
	if first, err := jsontree.ParseObject(firstLine); err == nil && !first.Has("cases") || strings.EqualFold(filepath.Ext(path), ".jsonl") {
		lines, err := s.readLines(path, text)
		if err != nil {
			return nil, err
		}
		lineOf = func(i int) int { return lines[i] }
	} else {
		doc, err := yamlfile.Decode(text, s)
		if err != nil {
			return nil, err
		}
		lineOf = func(i int) int { return doc.Line("cases", strconv.Itoa(i)) }
	}
	i, err := s.validate()
	if i >= 0 {
		err = fmt.Errorf("line %d: %w", lineOf(i), err)
	}
	return s, err
}

// readLines adds the cases of JSON Lines, and returns the line of each.
func (s *Suite) readLines(path string, text []byte) (lines []int, err error) {
	answers := &answerFile{path: filepath.Join(filepath.Dir(path), "possible_answer", filepath.Base(path))}
	err = eachLine(text, func(number int, line *jsontree.Object) (err error) {
		var c Case
		if line.Has("question") {
			c, err = bfclCase(line, answers)
		} else {
			_, err = yamlfile.Unmarshal(jsontree.Encode(line), &c)
		}
		s.Cases, lines = append(s.Cases, c), append(lines, number)
		return err
	})
	return lines, err
}

func eachLine(text []byte, take func(number int, line *jsontree.Object) error) error {
	for i, line := range bytes.Split(text, []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		object, err := jsontree.ParseObject(line)
		if err == nil {
			err = take(i+1, object)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return nil
}

func bfclCase(line *jsontree.Object, answers *answerFile) (Case, error) {
	e, err := bfcl.Parse(line)
	if err != nil {
		return Case{}, err
	}
	c := Case{ID: e.ID, System: e.System, History: e.History, Prompt: e.Prompt, Tools: e.Tools, NoCall: e.NoCall, SingleTurn: true, greedy: true}
	if e.AnyCall {
		c.Calls, c.ExtraCalls = []Expect{{Tool: "*"}}, true
	}
	if e.NoCall || e.AnyCall {
		return c, nil
	}
	answer, err := answers.find(e.ID)
	for _, x := range e.Answer(answer) {
		c.Calls = append(c.Calls, Expect{Tool: x.Name, Check: x.Match})
	}
	return c, err
}

// answerFile is BFCL's answers, read on first use.
type answerFile struct {
	path string
	byID map[string]*jsontree.Object
}

func (f *answerFile) find(id string) (*jsontree.Object, error) {
	if f.byID == nil {
		f.byID = map[string]*jsontree.Object{}
		text, err := userfile.Read(f.path)
		if err == nil {
			err = eachLine(text, func(_ int, line *jsontree.Object) error { f.byID[line.Text("id")] = line; return nil })
		}
		if err != nil {
			return nil, fmt.Errorf("reading BFCL's answers in %s: %w", f.path, err)
		}
	}
	if f.byID[id] == nil {
		return nil, fmt.Errorf("%s has no answer for %s", f.path, id)
	}
	return f.byID[id], nil
}
