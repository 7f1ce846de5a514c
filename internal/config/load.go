package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"understudy/internal/sys/bounded"
	"understudy/internal/text"
)

// Load reads the settings. flag is the value of --config, or "".
func Load(flag string) (*Config, error) { return loadFor(flag, false, false) }

// LoadOrNew is Load, but a file that is named need not exist yet.
func LoadOrNew(flag string) (*Config, error) { return loadFor(flag, false, true) }

// LoadForHTTP is Load for a server whose callers are not its user.
func LoadForHTTP(flag string) (*Config, error) { return loadFor(flag, true, false) }

// Reread returns the settings that a new process would have.
func (c *Config) Reread() (*Config, error) { return loadFor(c.flag, c.overHTTP, false) }

func loadFor(flag string, overHTTP, mayBeNew bool) (*Config, error) {
	c := Defaults()
	c.flag = flag
	c.overHTTP, c.Locked, c.TrustCwd = overHTTP, overHTTP, rootsFromEnv() == nil
	c.source = locate(flag)
	c.Path = c.source.path
	c.source.preset(c)
	doc, err := readDocument(c.Path)
	if errors.Is(err, fs.ErrNotExist) && (!c.source.required || mayBeNew) {
		err = nil
	}
	if err == nil {
		err = c.decode(doc)
	}
	if err == nil {
		err = c.complete()
	}
	if err == nil {
		err = c.checkVariables()
	}
	if err != nil {
		return nil, fmt.Errorf("bad config (%s): %w", c.Path, err)
	}
	return c, nil
}

func xdgDir(variable, fallback string) string {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return dir
	}
	return absolute(fallback, ".")
}

// absolute expands a leading ~, and takes a relative path to start at base.
func absolute(path, base string) string {
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		path = filepath.Join(homeDir(), path[1:])
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// homeDir falls back on the user database, since MCP clients may start a server with no HOME.
func homeDir() string {
	if home, err := os.UserHomeDir(); err == nil {
		return home
	}
	if u, err := user.Current(); err == nil {
		return u.HomeDir
	}
	return os.TempDir()
}

// readDocument parses a YAML or JSON file. With an error too, it returns a document that holds a mapping.
func readDocument(path string) (*yaml.Node, error) {
	empty := &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
	content, err := bounded.ReadSettings(path)
	if err != nil {
		return empty, err
	}
	var doc, second yaml.Node
	dec := bounded.NewYAMLDecoder(content)
	switch err := dec.Decode(&doc); {
	case err != nil && !errors.Is(err, io.EOF):
		return empty, fmt.Errorf("it is neither YAML nor JSON: %w; look for a tab, a no-break space, a // comment, a spare comma, or a missing quote or bracket", bounded.SyntaxError(content, err))
	case len(doc.Content) == 0:
		empty.HeadComment = strings.TrimSpace(text.Decode(string(content))) // all that it can hold
		return empty, nil
	case !errors.Is(dec.Decode(&second), io.EOF) && (len(second.Content) == 0 || second.Content[0].Tag != "!!null"):
		return empty, errors.New("it holds more than one document; remove the `---` or the brace that ends the first")
	case doc.Content[0].Tag == "!!null":
		return empty, nil
	case doc.Content[0].Kind != yaml.MappingNode:
		return empty, errors.New("it must hold keys with values, as in `write_mode: write`")
	}
	if err := bounded.YAML(&doc); err != nil {
		return empty, err
	}
	return &doc, nil
}

// decode fills c from a file and the environment. Viper layers the scalar keys.
// It would fold the case of the names that users choose and split them at dots,
// so lists and named entries go through the YAML library.
func (c *Config) decode(doc *yaml.Node) error {
	if err := checkKeys(doc.Content[0], reflect.TypeFor[Config](), ""); err != nil {
		return err
	}
	file := map[string]yaml.Node{}
	if err := flatten(doc.Content[0], "", file); err != nil {
		return err
	}
	layers := newLayers(c.overHTTP)
	for key, field := range settings(reflect.ValueOf(c).Elem(), "") {
		var err error
		switch kind := field.Kind(); {
		case kind != reflect.Map && kind != reflect.Slice:
			err = layers.set(key, field, file[key])
		case field.Type() == reflect.TypeFor[Names]():
			err = cmp.Or(decodeNode(key, field, file[key]), layers.set(key, field, yaml.Node{}))
		default:
			err = c.decodeList(key, field, file[key])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// decodeNode leaves the field as it is for the zero node.
func decodeNode(key string, field reflect.Value, node yaml.Node) error {
	if node.IsZero() {
		return nil
	}
	if err := node.Decode(field.Addr().Interface()); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

// flatten lists the values in a mapping, and in those below it, by dotted key. Null is absent.
func flatten(mapping *yaml.Node, prefix string, into map[string]yaml.Node) error {
	var entries map[string]yaml.Node
	if err := mapping.Decode(&entries); err != nil {
		return err
	}
	for key, node := range entries {
		if node.Alias != nil {
			node = *node.Alias
		}
		if node.Tag == "!!null" {
			continue
		}
		if into[prefix+key] = node; node.Kind == yaml.MappingNode && (prefix == "" || prefix+key == "sandbox.kubernetes") {
			if err := flatten(&node, prefix+key+".", into); err != nil {
				return err
			}
		}
	}
	return nil
}
