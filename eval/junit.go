package eval

import (
	"encoding/xml"
	"fmt"
	"io"
)

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Seconds  string      `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Seconds string        `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
}

type junitFailure struct {
	Type       Kind   `xml:"type,attr"`
	Message    string `xml:"message,attr"`
	Transcript string `xml:",chardata"`
}

// WriteJUnit writes JUnit XML, with a test suite for each variant.
func (r *Report) WriteJUnit(w io.Writer) error {
	all := struct {
		XMLName xml.Name     `xml:"testsuites"`
		Name    string       `xml:"name,attr"`
		Suites  []junitSuite `xml:"testsuite"`
	}{Name: r.Suite}
	for _, v := range r.Variants {
		suite := junitSuite{Name: v.Name, Tests: v.Trials, Failures: v.Trials - v.Pass.Passed, Seconds: fmt.Sprintf("%.3f", v.Seconds)}
		for _, t := range r.of(v.Name) {
			c := junitCase{Name: t.Case, Class: v.Name, Seconds: fmt.Sprintf("%.3f", t.Seconds)}
			if t.Repeat > 1 {
				c.Name += fmt.Sprint(" #", t.Repeat)
			}
			if !t.Pass {
				c.Failure = &junitFailure{t.Faults[0].Kind, t.Why(), t.Transcript}
			}
			suite.Cases = append(suite.Cases, c)
		}
		all.Suites = append(all.Suites, suite)
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
