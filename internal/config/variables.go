package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"understudy/executor/backends"
	"understudy/internal/sys/bounded"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

const variablePrefix = "UNDERSTUDY_"

func variableFor(key string) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// listsOfFolders may also be parted as PATH is.
var listsOfFolders = []string{"allowed_roots", "skill_dirs", "sandbox.mounts"}

const asList = `write it as a list, as in ["a", "b"]`

var partedOtherwise = lazy.Compile(`[:;]|[^,\s]\s+[^,\s]`)

// fromVariable returns what a key's variable gives a list or a mapping, or nil if that is not set.
// It is YAML, as in [a, b], or else plain items with commas between them.
func fromVariable(key string, t reflect.Type) (*yaml.Node, error) {
	name := variableFor(key)
	value := strings.TrimSpace(os.Getenv(name))
	switch {
	case value == "":
		return nil, nil
	case strings.HasPrefix(value, "[") || strings.HasPrefix(value, "{"):
		return parseVariable(name, value, key, t)
	case t.Kind() != reflect.Slice || t.Elem().Kind() != reflect.String:
		return nil, fmt.Errorf("%s must be %s in YAML or JSON, on one line with brackets", name, key)
	case strings.Contains(value, ",") && strings.ContainsAny(value, "{="):
		return nil, fmt.Errorf(`%s has a comma that may be part of an item; %s`, name, asList)
	case key == "deny_globs" && partedOtherwise.MatchString(value):
		return nil, fmt.Errorf(`%s has a space, a colon or a semicolon that may part two globs; %s`, name, asList)
	}
	if slices.Contains(listsOfFolders, key) {
		value = strings.Join(filepath.SplitList(value), ",")
	}
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for item := range strings.SplitSeq(value, ",") {
		if item = strings.TrimSpace(item); item != "" {
			list.Content = append(list.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: item})
		}
	}
	return list, nil
}

func parseVariable(name, value, key string, t reflect.Type) (*yaml.Node, error) {
	var doc yaml.Node
	decoder := bounded.NewYAMLDecoder([]byte(value))
	err := decoder.Decode(&doc)
	if err == nil && !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF) {
		err = errors.New(`there is more after its closing bracket; ` + asList)
	}
	if err == nil {
		err = bounded.YAML(&doc)
	}
	if err == nil {
		err = checkKeys(doc.Content[0], t, key)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return doc.Content[0], nil
}

// decodeList fills a list or a mapping from its variable, or else from the file. inFile may be the zero node.
// The variable of deny_globs adds to the file's, so that it cannot uncover a file by an oversight.
func (c *Config) decodeList(key string, field reflect.Value, inFile yaml.Node) error {
	node, err := fromVariable(key, field.Type())
	switch {
	case err != nil:
		return err
	case node == nil:
		node = &inFile
	case key == "deny_globs":
		node.Content = slices.Concat(inFile.Content, node.Content)
	}
	if key == projectsKey && !node.IsZero() {
		return c.decodeProjects(*node)
	}
	return decodeNode(key, field, *node)
}

// otherVariables have the prefix, and set no key.
var otherVariables = []string{"UNDERSTUDY_CONFIG", "UNDERSTUDY_UID", "UNDERSTUDY_GID"}

// checkVariables refuses one that was meant for a key and sets none, since that key may guard a secret. Any other
// with the prefix may be another program's, as those of a Kubernetes service are, and gets a warning.
func (c *Config) checkVariables() error {
	var ofKeys []string
	for key := range settings(reflect.ValueOf(c).Elem(), "") {
		ofKeys = append(ofKeys, variableFor(key))
	}
	known := slices.Concat(ofKeys, otherVariables, tokenVariables, []string{webhookSecretVariable}, c.Variables())
	for _, item := range os.Environ() {
		name, value, _ := strings.Cut(item, "=")
		if !strings.HasPrefix(name, variablePrefix) || value == "" || slices.Contains(known, name) {
			continue
		}
		if i := slices.IndexFunc(ofKeys, func(right string) bool { return isMeantFor(name, right) }); i >= 0 {
			return fmt.Errorf("the variable %s sets no key; the nearest is %s", name, ofKeys[i])
		}
		c.Warnings = append(c.Warnings, name+" is not used, since it is the variable of no config key")
	}
	return nil
}

// isMeantFor reports a slip in a key's variable, or a name for a part of that key.
func isMeantFor(name, right string) bool {
	slips := min(2, len(strings.TrimPrefix(name, variablePrefix))/5)
	return strings.HasPrefix(name, right+"_") || levenshtein.ComputeDistance(text.Head(name, 100), right) <= slips
}

// Variables lists those that a server with these settings reads, for a client that passes on only what is named.
func (c *Config) Variables() []string {
	names := slices.Concat(backends.Variables(), strings.Fields(`XDG_STATE_HOME OLLAMA_HOST GITHUB_TOKEN GH_TOKEN GITHUB_API_URL HF_HOME HF_HUB_CACHE`))
	for _, p := range c.Providers {
		names = append(names, p.APIKeyEnv)
	}
	passedOn := c.Sandbox.Env
	for _, p := range c.Projects {
		passedOn = slices.Concat(passedOn, p.Sandbox.Env)
	}
	names = append(names, passedOn...)
	for key := range settings(reflect.ValueOf(c).Elem(), "") {
		if os.Getenv(variableFor(key)) != "" {
			names = append(names, variableFor(key))
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" || strings.Contains(name, "=") })
	slices.Sort(names)
	return slices.Compact(names)
}
