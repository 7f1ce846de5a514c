package schema

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

const maxValidationSteps = 2_000_000

// Validate checks decoded JSON against a schema that passed Given. Where several
// alternatives refer back to the schema, the validator's work doubles with each level of the value, so that is counted first.
func Validate(s *jsonschema.Resolved, value any) error {
	var c refCheck
	data, err := json.Marshal(s.Schema())
	if err = errors.Join(err, json.Unmarshal(data, &c.root)); err != nil {
		return err
	}
	if !c.affordable(c.root, value) {
		return errors.New("the value nests too deep for the alternatives of its schema; give the schema fewer that refer back to it")
	}
	return s.Validate(value)
}

// affordable counts each schema that could be applied to a value or to a part of it.
func (c *refCheck) affordable(node, value any) bool {
	if c.steps++; c.steps > maxValidationSteps {
		return false
	}
	same, _ := c.sameValue(node) // Given has checked the references
	if slices.ContainsFunc(same, func(other any) bool { return !c.affordable(other, value) }) {
		return false
	}
	object, _ := node.(map[string]any)
	apply := func(schemas []any, part any) bool {
		return !slices.ContainsFunc(schemas, func(s any) bool { return s != nil && !c.affordable(s, part) })
	}
	switch value := value.(type) {
	case []any:
		schemas := []any{object["items"], object["prefixItems"], object["additionalItems"], object["contains"], object["unevaluatedItems"]}
		return !slices.ContainsFunc(value, func(item any) bool { return !apply(schemas, item) })
	case map[string]any:
		named, _ := object["properties"].(map[string]any)
		byPattern, _ := object["patternProperties"].(map[string]any)
		others := slices.AppendSeq([]any{object["additionalProperties"], object["unevaluatedProperties"]}, maps.Values(byPattern))
		for name, member := range value {
			if !apply([]any{named[name]}, member) || !apply(others, member) {
				return false
			}
		}
	}
	return true
}
