package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"understudy/internal/sys/bounded"
	"understudy/policy"
)

// Entry is the part of a Project that `understudy init` writes.
type Entry struct {
	Path  string   `json:"path"`
	Setup []Setup  `json:"setup"`
	Check []string `json:"check"`
}

// EntryFor returns what the config has for the project at a real path.
func (c *Config) EntryFor(path string) Entry {
	entry := Entry{Path: path}
	if p := c.For(path).Project; p.Path == path {
		if entry.Check = p.Check; p.HasSetup {
			entry.Setup = slices.Clone(p.Sandbox.Setup)
		}
	}
	return entry
}

// WithEntry returns the file as it is, as it would be with the entry, and the settings that it would then give.
func (c *Config) WithEntry(e Entry) (old, revised []byte, next *Config, err error) {
	if c.Path == "" {
		return nil, nil, nil, errNoHome
	} else if name := variableFor(projectsKey); os.Getenv(name) != "" {
		return nil, nil, nil, fmt.Errorf("%s would win over the file; unset it", name)
	}
	doc, err := readDocument(c.Path)
	if old, _ = bounded.ReadSettings(c.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil, err
	}
	had := c.EntryFor(e.Path)
	isSameSetup := slices.EqualFunc(had.Setup, e.Setup, Setup.isLike)
	if isSameSetup && slices.Equal(had.Check, e.Check) {
		return old, old, c, nil
	}
	item := projectIn(entry(doc.Content[0], projectsKey), e.Path, filepath.Dir(c.Path))
	if !isSameSetup {
		steps := entry(entry(item, "sandbox"), "setup")
		*steps = yaml.Node{Kind: yaml.SequenceNode}
		for _, step := range e.Setup {
			steps.Content = append(steps.Content, step.node())
		}
	}
	if !slices.Equal(had.Check, e.Check) {
		setList(item, "check", e.Check)
	}
	revised, next, err = c.loadRevised(doc)
	return old, revised, next, err
}

func (s Setup) isLike(o Setup) bool {
	return slices.Equal(s.Argv, o.Argv) && s.Dir == o.Dir && slices.Equal(s.KeyFiles, o.KeyFiles) && slices.Equal(s.AllowHosts, o.AllowHosts)
}

// projectIn returns the item for a real path, and makes it if it is missing.
func projectIn(list *yaml.Node, path, base string) *yaml.Node {
	if list.Kind != yaml.SequenceNode || len(list.Content) == 0 {
		*list = yaml.Node{Kind: yaml.SequenceNode}
	}
	for _, item := range list.Content {
		var named struct{ Path string }
		if item.Decode(&named) == nil && policy.RealPath(absolute(named.Path, base)) == path {
			if item.Alias != nil {
				*item = *detached(item.Alias)
			}
			return item
		}
	}
	item := &yaml.Node{}
	if below, isAtHome := strings.CutPrefix(path, homeDir()+string(filepath.Separator)); isAtHome {
		path = "~/" + filepath.ToSlash(below)
	}
	entry(item, "path").SetString(path)
	list.Content = append(list.Content, item)
	return item
}

func (s Setup) node() *yaml.Node {
	step := &yaml.Node{}
	setList(step, "argv", s.Argv)
	if s.Dir != "" {
		entry(step, "dir").SetString(s.Dir)
	}
	setList(step, "key_files", s.KeyFiles)
	setList(step, "allow_hosts", s.AllowHosts)
	if cmp.Or(s.Timeout, setupTimeout) != setupTimeout {
		_ = entry(step, "timeout_s").Encode(float64(s.Timeout)) // a number always encodes
	}
	return step
}

func setList(mapping *yaml.Node, key string, items []string) {
	list := entry(mapping, key)
	_ = list.Encode(append([]string{}, items...)) // strings always encode
	list.Style = yaml.FlowStyle
}
