package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"go.yaml.in/yaml/v3"

	"understudy/internal/sys/fault"
	"understudy/policy"
)

// Live holds the settings of a running server, and lets tools change a few.
// It is safe for concurrent use.
type Live struct {
	mu      sync.Mutex // held while a change is made
	current atomic.Pointer[Config]
}

// NewLive starts from c.
func NewLive(c *Config) *Live {
	l := &Live{}
	l.current.Store(c)
	return l
}

// Now returns the settings in force.
func (l *Live) Now() *Config { return l.current.Load() }

// Adopt adds a provider that a person has chosen, for this process.
func (l *Live) Adopt(p Provider) {
	l.mu.Lock()
	defer l.mu.Unlock()
	next := *l.Now()
	next.Providers = maps.Clone(next.Providers)
	next.Providers[p.Name] = p
	l.current.Store(&next)
}

// SetWriteMode changes the mode for this server and, with persist, in the file. It leaves Ask in neither.
func (l *Live) SetWriteMode(mode WriteMode, persist bool) error {
	if err := oneOf("mode", mode, Propose, Write, Ask); err != nil {
		return err
	}
	return l.update(persist, func(c *Config, file *yaml.Node) error {
		saved := entry(file, "write_mode")
		if mode != Ask && (c.WriteMode == Ask || saved.Value == string(Ask)) {
			return fault.Denied.Errorf("write_mode is %q, which no tool may leave; the user can edit %s and restart the server", Ask, c.Path)
		}
		c.WriteMode = mode
		saved.SetString(string(mode))
		return nil
	})
}

// SetDefaultModel saves a provider's default. That of one which the file does not describe is the global default.
func (l *Live) SetDefaultModel(provider, name string) error {
	return l.update(true, func(c *Config, file *yaml.Node) error {
		var inFile struct{ Providers map[string]yaml.Node }
		if err := file.Decode(&inFile); err != nil {
			return err
		}
		p := c.Providers[provider]
		if _, described := inFile.Providers[provider]; described {
			file = entry(entry(file, "providers"), provider)
			p.DefaultModel, c.Providers = name, maps.Clone(c.Providers)
			c.Providers[provider] = p
		} else if c.DefaultModel = name; p.DefaultModel+os.Getenv("UNDERSTUDY_DEFAULT_MODEL")+os.Getenv("LOCAL_WORKER_MODEL") != "" {
			return fmt.Errorf("a variable such as LOCAL_LLM_MODEL names the model of %q, and would win over the file", provider)
		} else if len(c.Providers) > 1 {
			return fmt.Errorf("the global default would bind the other providers too; describe %q under providers first", provider)
		}
		entry(file, "default_model").SetString(name)
		return nil
	})
}

// UpdateWhitelist removes and adds commands, and saves them. It returns those that were there to remove.
func (l *Live) UpdateWhitelist(add policy.Whitelist, remove []string) (removed []string, err error) {
	for name := range add {
		if name == "" || !filepath.IsAbs(name) && strings.ContainsAny(name, "/ \t\n") {
			return nil, fmt.Errorf("%q is not a command: give a program's name or absolute path, and its subcommands in allow_args", name)
		}
	}
	err = l.update(true, func(c *Config, file *yaml.Node) error {
		// The file's own list is edited, so that its comments and other servers' changes stay.
		commands := entry(entry(file, "command_whitelist"), "commands")
		if commands.Kind != yaml.MappingNode {
			*commands = yaml.Node{Kind: yaml.MappingNode}
			setCommands(commands, c.CommandWhitelist.Commands)
		}
		for _, name := range remove {
			if deleteEntry(commands, name) {
				removed = append(removed, name)
			}
		}
		setCommands(commands, add)
		c.CommandWhitelist.Commands = policy.Whitelist{}
		return commands.Decode(&c.CommandWhitelist.Commands)
	})
	return removed, err
}

func setCommands(mapping *yaml.Node, commands policy.Whitelist) {
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		rule := entry(mapping, name)
		*rule = yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
		if args := commands[name].AllowArgs; args != nil {
			_ = entry(rule, "allow_args").Encode(args) // strings always encode
		}
	}
}

// update applies an edit to a copy of the settings and to the file's top mapping.
func (l *Live) update(persist bool, edit func(c *Config, file *yaml.Node) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	next := *l.Now()
	if next.Locked {
		return fault.Denied.Errorf("the settings are locked, so no tool may change them; edit %s and restart the server", next.Path)
	}
	doc, err := readDocument(next.Path)
	if errors.Is(err, fs.ErrNotExist) || !persist {
		err = nil
	}
	if err == nil {
		err = edit(&next, doc.Content[0])
	}
	if errors.Is(err, fault.Denied) {
		return err
	}
	if err == nil && persist {
		err = writeDocument(next.Path, doc)
	}
	if err != nil {
		return fmt.Errorf("nothing was changed: save %s: %w", next.Path, err)
	}
	l.current.Store(&next)
	return nil
}
