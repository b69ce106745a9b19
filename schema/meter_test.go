package schema_test

import (
	"strings"
	"testing"

	"github.com/toolpost/toolpost/schema"
)

func TestAlternativesThatReferToEachOtherAreBounded(t *testing.T) {
	branches := []string{`{"type":"number"}`}
	for _, op := range []string{"+", "-", "*", "/"} {
		branches = append(branches, `{"type":"object","required":["op","of"],"properties":{"op":{"const":"`+op+`"},"of":{"$ref":"#/$defs/e"},"note":{"type":"string"}}}`)
	}
	text := []byte(`{"type":"object","required":["e"],"properties":{"e":{"$ref":"#/$defs/e"}},"$defs":{"e":{"anyOf":[` + strings.Join(branches, ",") + `]}}}`)
	compiled, err := schema.Compile(text, schema.Options{})
	if err != nil {
		t.Fatal(err)
	}
	strict, err := schema.OpenAI.Adapt(text, true)
	if err != nil {
		t.Fatal(err)
	}
	check := func(depth int) error {
		_, err := compiled.Validate(strict.Restore([]byte(`{"e":` + strings.Repeat(`{"op":"/","note":null,"of":`, depth) + "1" + strings.Repeat("}", depth+1))))
		return err
	}
	if err := check(40); err == nil || !strings.Contains(err.Error(), "too long to check") {
		t.Errorf("40 deep: %v", err)
	}
	if err := check(5); err != nil {
		t.Errorf("5 deep: %v", err)
	}

	endless := `{"anyOf":[` + strings.Repeat(`{"$ref":"#"},`, 8) + `{}]}`
	if _, err := schema.OpenAI.Adapt([]byte(endless), false); err == nil || !strings.Contains(err.Error(), "too many alternatives") {
		t.Errorf("a root that refers to itself: %v", err)
	}
}
