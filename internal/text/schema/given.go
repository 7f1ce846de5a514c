package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

const (
	maxGivenBytes = 64 << 10
	maxRefSteps   = 20_000
)

// Given reads a schema that a caller wrote. It refuses references that lead in a
// circle, on which the validator would overflow the stack and end the process.
func Given(data json.RawMessage) (*jsonschema.Schema, error) {
	if len(data) > maxGivenBytes {
		return nil, fmt.Errorf("it has %d bytes, past the limit of %d", len(data), maxGivenBytes)
	}
	var s jsonschema.Schema
	var refs refCheck
	err := json.Unmarshal(data, &s)
	if err == nil { // what is checked is what the validator will see, which takes keys in any letter case
		data, err = json.Marshal(&s)
	}
	if err != nil || json.Unmarshal(data, &refs.root) != nil {
		return nil, fmt.Errorf("it is not a JSON schema: %w", err)
	}
	if !strings.Contains(s.Schema, "draft-07") { // the validator knows only that and the newest
		s.Schema = ""
	}
	return &s, refs.each(refs.root, true)
}

type refCheck struct {
	root  any // decoded JSON
	steps int
}

// each checks every object below node.
func (c *refCheck) each(node any, isRoot bool) error {
	below, _ := node.([]any)
	if object, ok := node.(map[string]any); ok {
		_, dynamic := object["$dynamicRef"].(string)
		if _, named := object["$id"].(string); dynamic || named && !isRoot {
			return errors.New("$dynamicRef, and $id below the top, are not supported")
		}
		if err := c.follow(object); err != nil {
			return err
		}
		below = slices.Collect(maps.Values(object))
	}
	for _, child := range below {
		if err := c.each(child, false); err != nil {
			return err
		}
	}
	return nil
}

// follow visits the schemas that apply to the same value as node does.
func (c *refCheck) follow(node any) error {
	if c.steps++; c.steps > maxRefSteps {
		return errors.New("its $ref leads in a circle, or through too many schemas")
	}
	next, err := c.sameValue(node)
	for _, child := range next {
		if err == nil {
			err = c.follow(child)
		}
	}
	return err
}

// sameValue returns the schemas, or lists of them, that node applies to its own value.
func (c *refCheck) sameValue(node any) ([]any, error) {
	next, _ := node.([]any)
	if object, ok := node.(map[string]any); ok {
		for key, value := range object {
			switch ref, isText := value.(string); key {
			case "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
				next = append(next, value)
			case "dependentSchemas", "dependencies":
				byName, _ := value.(map[string]any)
				next = slices.AppendSeq(next, maps.Values(byName))
			case "$ref":
				if target := c.at(ref); target != nil {
					next = append(next, target)
				} else if isText {
					return nil, fmt.Errorf("$ref %q must name a part of the schema itself, as in #/$defs/item", ref)
				}
			}
		}
	}
	return next, nil
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func (c *refCheck) at(ref string) any {
	ref, err := url.PathUnescape(ref)
	names := strings.Split(ref, "/")
	if err != nil || names[0] != "#" {
		return nil
	}
	node := c.root
	for _, name := range names[1:] {
		list, _ := node.([]any)
		object, _ := node.(map[string]any)
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(list) {
			node = list[i]
		} else {
			node = object[pointerEscapes.Replace(name)]
		}
	}
	return node
}
