package config

import (
	"cmp"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// keyOf returns a field's key in the file, or "" if it has none.
func keyOf(field reflect.StructField) string {
	if key := field.Tag.Get("yaml"); key != "-" {
		return key
	}
	return ""
}

// settings yields each setting of a struct by its dotted key.
func settings(v reflect.Value, prefix string) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		for field, value := range v.Fields() {
			switch key := keyOf(field); {
			case key == "":
			case value.Kind() == reflect.Struct:
				for key, value := range settings(value, prefix+key+".") {
					if !yield(key, value) {
						return
					}
				}
			case !yield(prefix+key, value):
				return
			}
		}
	}
}

// checkKeys holds a file against the type that it is read into, so that an error
// can name the key. A misspelt key is an error, as it may be a guard that is off.
func checkKeys(n *yaml.Node, t reflect.Type, key string) error {
	if n.Alias != nil || n.Tag == "!!null" || t.Kind() == reflect.Interface || t == reflect.TypeFor[Names]() && n.Kind == yaml.ScalarNode {
		return nil
	}
	want, form := yaml.ScalarNode, "a single value"
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		want, form = yaml.MappingNode, "keys with values"
	case reflect.Slice:
		want, form = yaml.SequenceNode, "a list, as in [a, b]"
	}
	if n.Kind != want {
		return fmt.Errorf("line %d: %s must be %s", n.Line, key, form)
	}
	switch {
	case want == yaml.MappingNode:
		return checkMapping(n, t, key)
	case want == yaml.ScalarNode && n.Tag != "" && !strings.HasPrefix(n.Tag, "!!"):
		return fmt.Errorf(`line %d: %s: YAML reads a leading "!" as a tag; put the value in quotes`, n.Line, key)
	}
	for _, item := range n.Content {
		if err := checkKeys(item, t.Elem(), "an item of "+key); err != nil {
			return err
		}
	}
	return nil
}

func checkMapping(n *yaml.Node, t reflect.Type, key string) error {
	for pair := range slices.Chunk(n.Content, 2) {
		name, value := pair[0], pair[1]
		if name.Tag == "!!merge" || key == "" && name.Value == "$schema" { // the latter is for an editor
			continue
		}
		full := strings.TrimPrefix(key+"."+name.Value, ".")
		valueType, known := typeAt(t, name.Value)
		if !known {
			return fmt.Errorf("line %d: unknown key %q; the nearest is %q", name.Line, full, nearest(t, key, name.Value))
		}
		if err := checkKeys(value, valueType, full); err != nil {
			return err
		}
	}
	return nil
}

func typeAt(t reflect.Type, name string) (reflect.Type, bool) {
	if t.Kind() == reflect.Map {
		return t.Elem(), true
	}
	for field := range t.Fields() {
		if key := keyOf(field); key != "" && key == name {
			return field.Type, true
		}
	}
	return nil, false
}

// nearest looks among the keys beside name and those below them, since a right key is often put too high.
func nearest(t reflect.Type, parent, name string) string {
	var keys []string
	for field := range t.Fields() {
		if keyOf(field) != "" {
			keys = append(keys, keyOf(field))
		}
	}
	for key := range settings(reflect.New(t).Elem(), "") {
		keys = append(keys, key)
	}
	distance := func(key string) int {
		return levenshtein.ComputeDistance(strings.ToLower(name[:min(len(name), 100)]), key[strings.LastIndexByte(key, '.')+1:])
	}
	best := slices.MinFunc(keys, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	return strings.TrimPrefix(parent+"."+best, ".")
}
