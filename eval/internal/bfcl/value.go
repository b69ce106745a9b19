package bfcl

import (
	"slices"
	"strconv"
	"strings"

	"github.com/toolpost/toolpost/internal/jsontree"
)

// kind is a value's type as Python sees it, where 1 and 1.0 differ.
type kind int

const (
	null kind = iota
	boolean
	integer
	float
	text
	list
	dict
)

func kindOf(v any) kind {
	switch v := v.(type) {
	case bool:
		return boolean
	case jsontree.Number:
		if strings.ContainsAny(string(v), ".eE") {
			return float
		}
		return integer
	case string:
		return text
	case []any:
		return list
	case *object:
		return dict
	}
	return null
}

func declaredKind(parameter *object) kind {
	switch strings.ToLower(parameter.Text("type")) {
	case "boolean":
		return boolean
	case "integer", "long":
		return integer
	case "float", "double":
		return float
	case "array", "tuple", "arraylist":
		return list
	case "dict", "hashmap":
		return dict
	}
	return text
}

// answerKind is the kind of the first accepted value, or else the declared one.
func answerKind(accepted []any, declared kind) kind {
	for _, v := range accepted {
		if v != "" {
			return kindOf(v)
		}
	}
	return declared
}

func (x Expected) accepts(parameter *object, accepted []any, value any) bool {
	declared := declaredKind(parameter)
	if source, isText := value.(string); x.source && !isText {
		return false
	} else if x.source {
		value = fromSource(source, parameter)
	} else if declared == float && kindOf(value) == integer {
		value = value.(jsontree.Number) + ".0"
	}
	answered, given := answerKind(accepted, declared), kindOf(value)
	items, _ := value.([]any)
	switch {
	case given != declared && given != answered:
		return false
	case given == list && declared == list && !elementsFit(items, parameter.Object("items"), accepted):
		return false
	case answered != declared: // Usually a variable's name.
		return contains(accepted, value, equal)
	case given == dict:
		return contains(accepted, value, dictMatches)
	case given == list:
		same := alike
		if declaredKind(parameter.Object("items")) == dict {
			same = dictMatches
		}
		return contains(accepted, value, func(want, _ any) bool {
			wanted, isList := want.([]any)
			return (isList || want == "") && slices.EqualFunc(wanted, items, same)
		})
	}
	return contains(accepted, value, alike)
}

func elementsFit(items []any, element *object, accepted []any) bool {
	declared := declaredKind(element)
	return element == nil || element.Text("type") == "any" || slices.ContainsFunc(accepted, func(want any) bool {
		wanted, isList := want.([]any)
		return !isList || !slices.ContainsFunc(items, func(item any) bool {
			return kindOf(item) != declared && kindOf(item) != answerKind(wanted, declared)
		})
	})
}

func contains(accepted []any, value any, same func(want, got any) bool) bool {
	return slices.ContainsFunc(accepted, func(want any) bool { return same(want, value) })
}

func dictMatches(want, got any) bool {
	accepted, wantsDict := want.(*object)
	given, isDict := got.(*object)
	for key, value := range given.All() {
		values, isList := accepted.Get(key).([]any)
		if !isList && accepted.Has(key) { // One answer gives its only value with no list around it.
			values = []any{accepted.Get(key)}
		}
		if !contains(values, value, alike) {
			return false
		}
	}
	return wantsDict && isDict && leftOut(accepted, given) == ""
}

// alike is equal, except that strings are normalised.
func alike(want, got any) bool {
	if kindOf(want) == text && kindOf(got) == text {
		return normalise(want.(string)) == normalise(got.(string))
	}
	return equal(want, got)
}

func normalise(s string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(" ,./-_*^", r) {
			return -1
		}
		return r
	}, strings.ReplaceAll(strings.ToLower(s), "'", `"`))
}

func equal(want, got any) bool {
	switch want := want.(type) {
	case jsontree.Number:
		number, ok := got.(jsontree.Number)
		if kindOf(want) == integer && kindOf(got) == integer {
			return want == number
		}
		a, _ := strconv.ParseFloat(string(want), 64)
		b, _ := strconv.ParseFloat(string(number), 64)
		return ok && a == b
	case []any:
		items, ok := got.([]any)
		return ok && slices.EqualFunc(want, items, equal)
	case *object:
		members, ok := got.(*object)
		return ok && len(want.Keys()) == len(members.Keys()) && !slices.ContainsFunc(want.Keys(), func(key string) bool {
			return !members.Has(key) || !equal(want.Get(key), members.Get(key))
		})
	}
	return want == got
}
