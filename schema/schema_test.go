package schema_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"math/rand"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/quick"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost/internal/testenv"
	"github.com/toolpost/toolpost/schema"
)

func TestOfficialSuite(t *testing.T) {
	dir := testenv.Data(t, "json-schema-test-suite")
	remote := func(url string) ([]byte, error) {
		return os.ReadFile(filepath.Join(dir, "remotes", strings.TrimPrefix(url, "http://localhost:1234/")))
	}
	for draft, want := range map[string]int{"draft2020-12": 1299, "draft7": 927} {
		paths, _ := filepath.Glob(filepath.Join(dir, "tests", draft, "*.json"))
		ran := 0
		for _, path := range paths {
			var groups []struct {
				Description string
				Schema      json.RawMessage
				Tests       []struct {
					Description string
					Data        json.RawMessage
					Valid       bool
				}
			}
			text, err := os.ReadFile(path)
			if err = errors.Join(err, json.Unmarshal(text, &groups)); err != nil {
				t.Fatal(err)
			}
			for _, g := range groups {
				s, err := schema.Compile(g.Schema, schema.Options{Draft7: draft == "draft7", Load: remote})
				if err != nil {
					t.Errorf("%s: %s: %v", path, g.Description, err)
					continue
				}
				for _, test := range g.Tests {
					ran++
					if _, err := s.Validate(test.Data); (err == nil) != test.Valid {
						t.Errorf("%s: %s: %s: %v", path, g.Description, test.Description, err)
					}
				}
			}
		}
		if ran != want {
			t.Errorf("%s: ran %d cases, want %d", draft, ran, want)
		}
	}
}

func compile(t testing.TB, text jsontext.Value, typed bool) *schema.Schema {
	t.Helper()
	s, err := schema.Compile(text, schema.Options{Typed: typed})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func schemaOf[T any](t testing.TB) jsontext.Value {
	t.Helper()
	text, err := schema.For[T]()
	if err != nil {
		t.Fatal(err)
	}
	return text
}

const searchSchema = `{"type":"object","required":["query"],"properties":{"query":{"type":"string","description":"What to find"},"limit":{"type":"integer","maximum":2000},
	"tags":{"type":"array","items":{"type":"string"}},"order":{"enum":["new","old"]},"safe":{"type":"boolean"},"path":{"type":"string","pattern":"^(?!x).+"},
	"page":{"anyOf":[{"type":"object","properties":{"n":{"type":"integer"}}},{"type":"null"}]},"id":{"type":"integer"}}}`

func TestRepairs(t *testing.T) {
	s := compile(t, jsontext.Value(searchSchema), false)
	for given, want := range map[string]string{
		`{"query":"007","limit":"5","tags":"[\"a\"]"}`:    `{"limit":5,"query":"007","tags":["a"]}`,
		`{"query":"true","safe":"false"}`:                 `{"query":"true","safe":false}`,
		`{"query":"q","limit":null,"order":null}`:         `{"query":"q"}`,
		`{"query":"q","page":"{\"n\":\"2\"}"}`:            `{"page":{"n":2},"query":"q"}`,
		`{"query":"q","id":9007199254740993,"limit":"1"}`: `{"id":9007199254740993,"limit":1,"query":"q"}`,
		"```json\n{\"query\": \"a,}\",}\n```":             `{"query":"a,}"}`,
		`"{\"query\":\"q\"}"`:                             `{"query":"q"}`,
	} {
		if got, err := s.Repair([]byte(given)); err != nil || string(got.Value) != want || len(got.Repairs) == 0 {
			t.Errorf("%s became %s (%v, %v), want %s", given, got.Value, got.Repairs, err, want)
		}
		if _, err := s.Validate([]byte(given)); err == nil {
			t.Errorf("%s passed without repair", given)
		}
	}
	const sound = `{ "query": "q", "page": null }`
	if got, err := s.Repair([]byte(sound)); err != nil || string(got.Value) != sound || got.Repairs != nil {
		t.Errorf("sound arguments became %s, %v", got.Value, err)
	}
}

func TestWhatIsRefused(t *testing.T) {
	s := compile(t, jsontext.Value(searchSchema), false)
	for given, want := range map[string]string{
		`{"order":"big","limit":2001}`:           "- limit: must be at most 2000\n- order: must be one of \"new\", \"old\", not \"big\"\n- query: is required but missing (string: What to find)",
		`{"query":"q","limit":5.5}`:              "limit: must be integer",
		`{"query":"q","limit":"5.5"}`:            "limit: must be integer",
		`{"query":"q","limit":"007"}`:            "limit: must be integer",
		`{"query":5}`:                            "query: must be string",
		`{"query":null}`:                         "query: is required",
		`{"query":"q","tags":["a",1]}`:           "tags[1]: must be string",
		`{"query":"q","path":"xy"}`:              "must match the pattern",
		`{"query":"q","path":"ok","PATH":"bad"}`: `PATH: must be spelled "path"`,
		`{"query":"q","page":{"N":"x"}}`:         `page.N: must be spelled "n"`,
		`{"query":"a","query":"b"}`:              "duplicate",
		`{"query":"a"}{"query":"b"}`:             "after the JSON",
		`{'query':'a'}`:                          "not valid JSON",
		`{"query":"hel`:                          "cut off",
		`{"query":"a",`:                          "cut off",
		"```json\n{\"query\":\"a\"}":             "not valid JSON",
		`{"query":"q","limit":1e999999999}`:      "more than 1000 digits",
		strings.Repeat("[", 1_000_000):           "levels deep",
	} {
		if _, err := s.Repair([]byte(given)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.50s gave %v, want %q", given, err, want)
		}
	}
}

func TestSchemasReadNoFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "other.json")
	if err := os.WriteFile(path, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := schema.Compile([]byte(`{"$ref":"file://`+filepath.ToSlash(path)+`"}`), schema.Options{}); err == nil {
		t.Error("the reference was followed")
	}
}

type node struct {
	Kids []node `json:"kids"`
}

type colour string

func (colour) JSONSchema() jsontext.Value { return jsontext.Value(`{"type":"string","enum":["red"]}`) }

type base struct {
	ID     int    `json:"id"`
	Hidden string `json:"name"`
}

func TestFor(t *testing.T) {
	type stamp struct{ time.Time }
	type input struct {
		base
		Name    string          `json:"name" desc:"Who" minLength:"1" pattern:"^A"`
		Size    uint8           `json:"size" default:"3"`
		Tags    []string        `json:"tags,omitempty" enum:"a, b" maxItems:"2"`
		When    *time.Time      `json:"when,omitzero"`
		Stamp   stamp           `json:"stamp"`
		Addr    netip.Addr      `json:"addr"`
		Big     int64           `json:"big,string"`
		Blob    []byte          `json:"blob,omitempty"`
		Raw     json.RawMessage `json:"raw"`
		Colour  *colour         `json:"colour"`
		Tree    node            `json:"tree"`
		Skipped chan int        `json:"-"`
		private int             //nolint:unused // It must not appear.
	}
	const want = `{"type":"object","properties":{"id":{"type":"integer"},"name":{"type":"string","description":"Who","pattern":"^A","minLength":1},` +
		`"size":{"type":"integer","minimum":0,"maximum":255,"default":3},"tags":{"type":"array","items":{"type":"string","enum":["a","b"]},"maxItems":2},` +
		`"when":{"type":["string","null"],"format":"date-time"},"stamp":{"type":"string","format":"date-time"},"addr":{"type":"string"},"big":{"type":"string"},` +
		`"blob":{"type":"string","contentEncoding":"base64"},"raw":{},"colour":{"type":["string","null"],"enum":["red",null]},"tree":{"$ref":"#/$defs/node"}},` +
		`"required":["id","name","stamp","addr","big","raw","colour","tree"],"additionalProperties":false,` +
		`"$defs":{"node":{"type":"object","properties":{"kids":{"type":["array","null"],"items":{"$ref":"#/$defs/node"}}},"required":["kids"],"additionalProperties":false}}}`
	if got := string(schemaOf[input](t)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := string(schemaOf[struct{}](t)); got != `{"type":"object","properties":{},"additionalProperties":false}` {
		t.Error(got)
	}
	if _, err := compile(t, schemaOf[node](t), true).Validate([]byte(`{"kids":[{"kids":[{"kid":1}]}]}`)); !strings.Contains(fmt.Sprint(err), "kids[0].kids[0].kid:") {
		t.Error(err)
	}
}

func TestForNamesWhatItCannotDescribe(t *testing.T) {
	_, channel := schema.For[struct{ Updates chan int }]()
	_, marshaler := schema.For[struct{ Total big.Int }]()
	_, tag := schema.For[struct {
		Name string `min:"1"`
	}]()
	for want, err := range map[string]error{"field Updates": channel, "JSONSchema method": marshaler, "tag min": tag} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDefaultsNeverReplaceWhatWasGiven(t *testing.T) {
	type row struct {
		N int `json:"n" default:"7"`
	}
	s := compile(t, schemaOf[struct {
		On   bool   `json:"on" default:"true"`
		Rows []row  `json:"rows,omitempty"`
		Day  string `json:"day,omitempty" format:"date"`
	}](t), true)
	for given, want := range map[string]string{
		`{}`: `{"on":true}`,
		`{"on":false,"rows":[{"n":0},{},{"n":2.0}]}`: `{"on":false,"rows":[{"n":0},{"n":7},{"n":2}]}`,
		`{"day":"tomorrow"}`:                         ``,
	} {
		if got, _ := s.Repair([]byte(given)); string(got.Value) != want {
			t.Errorf("%s became %s, want %s", given, got.Value, want)
		}
	}
}

func TestWhateverEncodingJSONWritesIsValid(t *testing.T) {
	type Inner struct {
		A int8
		B *uint16 `json:"b,omitempty"`
		C []byte
	}
	type Other struct{ A, D float32 }
	type everything struct {
		*Inner
		Other
		List    []*Inner
		Grid    [2][]bool
		ByID    map[int]*string
		ByName  map[string][]int32 `json:",omitempty"`
		Quoted  *float64           `json:"q,string"`
		Twice   **uint32
		Nothing struct{}
	}
	s, r := compile(t, schemaOf[everything](t), true), rand.New(rand.NewSource(1))
	for i := range 200 {
		value := reflect.ValueOf(everything{})
		if i > 0 {
			value, _ = quick.Value(value.Type(), r)
		}
		text, _ := json.Marshal(value.Interface())
		if _, err := s.Validate(text); err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
	}
}

func FuzzRepair(f *testing.F) {
	s := compile(f, jsontext.Value(searchSchema), true)
	f.Add(`{"query":"q","limit":"5","page":"{\"n\":null}","tags":"[\"a\"]",}`)
	f.Fuzz(func(t *testing.T, text string) {
		if repaired, err := s.Repair([]byte(text)); err == nil {
			if _, err := s.Validate(repaired.Value); err != nil {
				t.Fatalf("the repaired %s is invalid: %v", repaired.Value, err)
			}
		}
	})
}

func FuzzAdapt(f *testing.F) {
	f.Add(searchSchema)
	f.Add(string(schemaOf[node](f)))
	f.Add(`{"oneOf":[{"$ref":"#/definitions/a"},true],"allOf":[{"$ref":"#"}],"definitions":{"a":{"properties":{"é":{"items":[{}],"allOf":[{"enum":[1]}]}},"required":["é"]}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, dialect := range []schema.Dialect{schema.Anthropic, schema.OpenAI, schema.Gemini} {
			if a, err := dialect.Adapt([]byte(text), true); err == nil && (!a.Schema.IsValid() || !a.Restore(jsontext.Value(`{"kids":[null],"query":null}`)).IsValid()) {
				t.Fatalf("%s gave %s", dialect, a.Schema)
			}
		}
	})
}
