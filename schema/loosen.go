package schema

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost/internal/jsontree"
)

// loosen makes the changes that a provider needs even outside strict mode.
func (d Dialect) loosen(text []byte) (*Adapted, *object, error) {
	value, err := jsontree.Parse(text)
	if err != nil {
		return nil, nil, err
	}
	root, ok := value.(*object)
	if !ok {
		root = newObject()
	}
	if root.Has("type") && !hasType(root, "object") {
		return nil, nil, errors.New("the arguments must be an object")
	}
	a := &Adapted{}
	walk(root, func(s *object) {
		modernize(s)
		if hasType(s, "array") && !s.Has("items") {
			s.Set("items", newObject())
		}
		if _, err := regexp.Compile(s.Text("pattern")); err != nil {
			a.move(s, "pattern")
		}
	})
	if root.Has("definitions") && !root.Has("$defs") {
		root.Set("$defs", root.Get("definitions"))
		root.Delete("definitions")
		walk(root, func(s *object) {
			if name, ok := strings.CutPrefix(s.Text("$ref"), "#/definitions/"); ok {
				s.Set("$ref", "#/$defs/"+name)
			}
		})
	}
	// A copy, so that what is merged into the root is not shared with its source.
	source, _ := jsontree.ParseObject(jsontree.Encode(root))
	if a.flatten(root, source, 0); a.merged > maxMerged {
		return nil, nil, errors.New("its root has too many alternatives to merge into one object")
	}
	root.Set("type", "object")
	if !root.Has("properties") {
		root.Set("properties", newObject())
	}
	a.move(root, "enum", "const", "not")
	root.Delete("$schema", "$id")
	dropUnusedDefs(root)
	walk(root, func(s *object) { // What a reference pointed into may be gone.
		if ref := s.Text("$ref"); strings.HasPrefix(ref, "#/") && pointTo(root, ref) == nil {
			s.Delete("$ref")
		}
	})
	switch d {
	case Anthropic:
		a.renameProperties(root)
	case Gemini:
		simplifyRefs(root)
	}
	return a, root, nil
}

// dropUnusedDefs saves tokens: some servers attach all their definitions to every tool.
func dropUnusedDefs(root *object) {
	defs, used := root.Object("$defs"), map[string]bool{}
	root.Delete("$defs")
	var visit func(*object)
	visit = func(s *object) {
		name, ok := strings.CutPrefix(s.Text("$ref"), "#/$defs/")
		if name, _, _ = strings.Cut(name, "/"); ok && defs.Has(name) && !used[name] {
			used[name] = true
			walk(defs.Object(name), visit)
		} else if !used[name] && s.Text("$ref") != "" && s.Text("$ref") != "#" || s.Has("$dynamicRef") {
			used[""] = true // A reference that is not followed here may need any of them.
		}
	}
	walk(root, visit)
	for name := range defs.All() {
		if !used[name] && !used[""] {
			defs.Delete(name)
		}
	}
	if len(defs.Keys()) > 0 {
		root.Set("$defs", defs)
	}
}

// modernize respells what earlier drafts wrote differently.
func modernize(s *object) {
	if tuple, ok := s.Get("items").([]any); ok {
		s.Set("prefixItems", tuple)
		if s.Delete("items"); s.Has("additionalItems") {
			s.Set("items", s.Get("additionalItems"))
			s.Delete("additionalItems")
		}
	}
	for name := range s.Object("properties").All() {
		property := s.Object("properties").Object(name)
		if required, ok := property.Get("required").(bool); ok {
			if property.Delete("required"); required && !slices.Contains(s.List("required"), any(name)) {
				s.Set("required", append(s.List("required"), name))
			}
		}
	}
	for exclusive, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if on, ok := s.Get(exclusive).(bool); ok && on && s.Has(bound) {
			s.Set(exclusive, s.Get(bound))
			s.Delete(bound)
		} else if ok {
			s.Delete(exclusive)
		}
	}
}

// move takes keywords out of s and states them in its description.
func (a *Adapted) move(s *object, keywords ...string) {
	moved := newObject()
	for _, key := range keywords {
		if v, ok := s.Lookup(key); ok {
			moved.Set(key, v)
			s.Delete(key)
			a.Moved = append(slices.Clip(a.Moved), key)
		}
	}
	if len(moved.Keys()) > 0 {
		describe(s, string(jsontree.Encode(moved)))
	}
}

func describe(s *object, note string) {
	s.Set("description", strings.TrimSpace(s.Text("description")+" "+note))
}

// maxMerged bounds flatten, whose work multiplies where alternatives refer to each other.
const maxMerged = 5000

// flatten turns a reference, a union or an intersection into one plain object
// with all their properties, which is all that providers take at the root.
func (a *Adapted) flatten(s, root *object, depth int) {
	if a.merged++; depth > 16 || a.merged > maxMerged {
		return
	}
	parts := slices.Clone(s.List("allOf"))
	if target := pointTo(root, s.Text("$ref")); target != nil {
		parts = append(parts, target)
	}
	unions := [][]any{s.List("anyOf"), s.List("oneOf")}
	s.Delete("$ref", "allOf", "anyOf", "oneOf")
	flat := func(v any) *object {
		part, err := jsontree.ParseObject(jsontree.Encode(v))
		if err != nil {
			return nil // The schema true or false.
		}
		a.flatten(part, root, depth+1)
		return part
	}
	require := func(names []any) {
		for _, name := range names {
			if !slices.Contains(s.List("required"), name) {
				s.Set("required", append(s.List("required"), name))
			}
		}
	}
	for _, v := range parts {
		part := flat(v)
		mergeProperties(s, part, false)
		require(part.List("required"))
	}
	for _, union := range unions {
		var always []any
		var forms []string
		merged := newObject()
		for i, v := range union {
			branch := flat(v)
			mergeProperties(merged, branch, true)
			if i == 0 {
				always = slices.Clone(branch.List("required"))
			}
			always = slices.DeleteFunc(always, func(name any) bool { return !slices.Contains(branch.List("required"), name) })
			forms = append(forms, string(jsontree.Encode(branch.List("required"))))
		}
		if len(union) > 0 {
			mergeProperties(s, merged, false)
			require(always)
			describe(s, "Give one of these sets of properties: "+strings.Join(forms, " or ")+".")
			a.Moved = append(a.Moved, "anyOf")
		}
	}
}

func mergeProperties(into, from *object, union bool) {
	for name, property := range from.Object("properties").All() {
		if !into.Has("properties") {
			into.Set("properties", newObject())
		}
		properties := into.Object("properties")
		switch earlier, ok := properties.Lookup(name); {
		case !ok:
			properties.Set(name, property)
		case union && string(jsontree.Encode(earlier)) != string(jsontree.Encode(property)):
			properties.Set(name, newObject("anyOf", []any{earlier, property}))
		}
	}
}

// pointTo resolves a reference within the document, or returns nil.
func pointTo(root *object, ref string) *object {
	pointer, ok := strings.CutPrefix(ref, "#")
	if !ok || !jsontext.Pointer(pointer).IsValid() {
		return nil
	}
	var at any = root
	for step := range jsontext.Pointer(pointer).Tokens() {
		switch parent := at.(type) {
		case *object:
			at = parent.Get(step)
		case []any:
			var i int
			if _, err := fmt.Sscan(step, &i); err != nil || i < 0 || i >= len(parent) {
				return nil
			}
			at = parent[i]
		}
	}
	target, _ := at.(*object)
	return target
}

// leadsTo reports whether following the references in s can arrive at goal.
func leadsTo(root, s, goal *object, seen map[*object]bool) (found bool) {
	walk(s, func(inner *object) {
		found = found || inner == goal
		if target := pointTo(root, inner.Text("$ref")); !found && target != nil && !seen[target] {
			seen[target] = true
			found = leadsTo(root, target, goal, seen)
		}
	})
	return found
}

// simplifyRefs follows Gemini's rules: a reference stands alone, and a cycle
// passes through an optional property.
func simplifyRefs(root *object) {
	walk(root, func(s *object) {
		if s.Has("$ref") {
			s.Delete(slices.DeleteFunc(slices.Clone(s.Keys()), func(key string) bool { return key == "$ref" })...)
		}
		if s.Has("required") {
			s.Set("required", slices.DeleteFunc(s.List("required"), func(v any) bool {
				name, _ := v.(string)
				return leadsTo(root, s.Object("properties").Object(name), s, map[*object]bool{})
			}))
		}
	})
}

// renameProperties fits the root's property names to Anthropic's pattern.
func (a *Adapted) renameProperties(root *object) {
	properties, legal := root.Object("properties"), newObject()
	for name, property := range properties.All() {
		sent := strings.Map(func(r rune) rune {
			if r < 128 && (r == '.' || r == '-' || r >= '0' && r <= '9' || r|32 >= 'a' && r|32 <= 'z') {
				return r
			}
			return '_'
		}, name)
		if sent != name || len(name) > 64 || name == "" {
			stem := sent[:min(len(sent), 60)]
			for n := 2; sent == "" || len(sent) > 64 || properties.Has(sent) || legal.Has(sent); n++ {
				sent = fmt.Sprint(stem, "_", n)
			}
			if a.renamed == nil {
				a.renamed = map[string]string{}
			}
			a.renamed[sent] = name
			if s, ok := property.(*object); ok {
				describe(s, "("+name+")")
			}
			if i := slices.Index(root.List("required"), any(name)); i >= 0 {
				root.List("required")[i] = sent
			}
		}
		legal.Set(sent, property)
	}
	root.Set("properties", legal)
}
