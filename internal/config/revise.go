package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"go.yaml.in/yaml/v3"

	"understudy/internal/sys/bounded"
)

// Choices are what `understudy configure` saves. One that is empty is left as it is.
type Choices struct {
	Provider  Provider // its Name, Type, BaseURL, DefaultModel and Think
	WriteMode WriteMode
}

// Revise returns the file as it is, and as it would be with the choices. If none is new, the two are equal.
func (c *Config) Revise(choices Choices) (old, revised []byte, err error) {
	if c.Path == "" {
		return nil, nil, errNoHome
	}
	doc, err := readDocument(c.Path)
	if old, _ = bounded.ReadSettings(c.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	changed, file := false, doc.Content[0]
	set := func(mapping *yaml.Node, key, value string) {
		if value == "" {
			return
		}
		if node := entry(mapping, key); node.Value != value {
			if node.SetString(value); key == "think" && (value == "true" || value == "false") {
				node.Tag, node.Style = "!!bool", 0
			}
			changed = true
		}
	}
	if p := choices.Provider; p.Name != "" {
		providers := entry(file, "providers")
		if c.implicit && p.Name == c.DefaultProvider { // "local" would outrank a client's LOCAL_LLM_BASE_URL
			p.Name = p.Type
		}
		if described := entry(providers, p.Name); described.Kind != yaml.MappingNode {
			set(described, "type", p.Type)
			set(described, "base_url", p.BaseURL)
			set(described, "api_key_env", p.APIKeyEnv)
		}
		set(entry(providers, p.Name), "default_model", p.DefaultModel)
		set(entry(providers, p.Name), "think", string(p.Think))
		if p.Name != c.DefaultProvider && (!c.implicit || has(file, "default_provider")) {
			set(file, "default_provider", p.Name)
		}
	}
	if mode := cmp.Or(choices.WriteMode, c.WriteMode); mode != c.WriteMode {
		if err := oneOf("the write mode", mode, Propose, Write, Ask); err != nil {
			return nil, nil, err
		}
		set(file, "write_mode", string(mode))
	}
	if !changed {
		return old, old, nil
	}
	revised, _, err = c.loadRevised(doc)
	return old, revised, err
}

// loadRevised returns an edited file, and the settings that it gives.
func (c *Config) loadRevised(doc *yaml.Node) (revised []byte, next *Config, err error) {
	next = Defaults()
	next.Path = c.Path
	c.source.preset(next)
	if revised, err = encodeDocument(c.Path, doc); err == nil {
		err = cmp.Or(next.decode(doc), next.complete())
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s was left as it is, since it would not load with that edit: %w", c.Path, err)
	}
	return revised, next, nil
}

func has(mapping *yaml.Node, key string) bool {
	var keys map[string]yaml.Node
	return mapping.Decode(&keys) == nil && keys[key].Kind != 0
}

// NamesProvider reports whether the file or a variable describes a provider.
func (c *Config) NamesProvider() bool { return !c.implicit }
