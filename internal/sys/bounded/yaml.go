package bounded

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"understudy/internal/sys/fault"
	"understudy/internal/text"
)

const maxKeys = 1000

// YAML says why a node must not be decoded. The decoder compares each pair of a mapping's keys, and keeps a message for each that is equal.
func YAML(node *yaml.Node) error {
	if node.Kind == yaml.MappingNode {
		if len(node.Content)/2 > maxKeys {
			return fault.OverLimit.Errorf("line %d: a mapping is past the limit of %d keys", node.Line, maxKeys)
		}
		lines := map[string]int{}
		for i := 0; i < len(node.Content); i += 2 {
			key := node.Content[i]
			if first, seen := lines[key.Value]; seen {
				return fmt.Errorf("line %d: the key %q is already defined at line %d", key.Line, text.Shorten(key.Value, 100), first)
			}
			lines[key.Value] = key.Line
		}
	}
	for _, child := range node.Content {
		if err := YAML(child); err != nil {
			return err
		}
	}
	return nil
}

// UnmarshalYAML is yaml.Unmarshal for what passes YAML.
func UnmarshalYAML(data string, into any) error {
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(data), &doc); err != nil {
		return err
	}
	if err := YAML(&doc); err != nil {
		return err
	}
	return doc.Decode(into)
}
