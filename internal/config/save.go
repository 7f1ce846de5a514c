package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/atomicwriter"
	"go.yaml.in/yaml/v3"
)

// entry returns the value of a key in a mapping, and makes either if it is missing.
func entry(mapping *yaml.Node, key string) *yaml.Node {
	if mapping.Kind != yaml.MappingNode {
		*mapping = yaml.Node{Kind: yaml.MappingNode}
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			if target := pair[1].Alias; target != nil { // an edit here must not reach the anchor, nor lose what it says
				*pair[1] = *detached(target)
			}
			return pair[1]
		}
	}
	name, value := &yaml.Node{}, &yaml.Node{}
	name.SetString(key)
	mapping.Content = append(mapping.Content, name, value)
	return value
}

func detached(n *yaml.Node) *yaml.Node {
	own := *n
	own.Anchor, own.Content = "", nil
	for _, child := range n.Content {
		own.Content = append(own.Content, detached(child))
	}
	return &own
}

func deleteEntry(mapping *yaml.Node, key string) (found bool) {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			mapping.Content = slices.Delete(mapping.Content, i, i+2)
			return true
		}
	}
	return false
}

var errNoHome = errors.New("there is no home folder to keep a config in; give one with --config")

// encodeDocument writes JSON or YAML, as the path's end says.
func encodeDocument(path string, doc *yaml.Node) ([]byte, error) {
	var content bytes.Buffer
	if strings.EqualFold(filepath.Ext(path), ".json") {
		compact, err := appendJSON(nil, doc.Content[0])
		err = errors.Join(err, json.Indent(&content, append(compact, '\n'), "", "  "))
		return content.Bytes(), err
	}
	enc := yaml.NewEncoder(&content)
	enc.SetIndent(2)
	err := errors.Join(enc.Encode(doc), enc.Close())
	return content.Bytes(), err
}

// writeDocument replaces a file at one stroke. It keeps its format, comments, mode and any link to it.
func writeDocument(path string, doc *yaml.Node) error {
	if path == "" {
		return errNoHome
	}
	content, err := encodeDocument(path, doc)
	if err != nil {
		return err
	}
	mode := os.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicwriter.WriteFile(path, content, mode)
}

// appendJSON writes a node with its keys in their order.
func appendJSON(out []byte, n *yaml.Node) (_ []byte, err error) {
	if n.Kind != yaml.MappingNode && n.Kind != yaml.SequenceNode {
		var value any
		if err := n.Decode(&value); err != nil {
			return nil, err
		}
		scalar, err := json.Marshal(value)
		return append(out, scalar...), err
	}
	brackets, separators := "[]", ",,"
	if n.Kind == yaml.MappingNode {
		brackets, separators = "{}", ",:"
	}
	out = append(out, brackets[0])
	for i, child := range n.Content {
		if i > 0 {
			out = append(out, separators[i%2])
		}
		if out, err = appendJSON(out, child); err != nil {
			return nil, err
		}
	}
	return append(out, brackets[1]), nil
}
