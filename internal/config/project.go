package config

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"understudy/policy"
)

// Project is the settings for calls in one folder, or below it.
type Project struct {
	// The project's folder. It does not become a root by this.
	Path string `yaml:"path"`
	// Any keys of [sandbox](#sandbox). Each takes the place of the general one.
	Sandbox Sandbox `yaml:"sandbox"`
	// What `run` and `run_local_agent` check with when given none, as in `[npm, test]`. It runs in the project's folder.
	Check []string `yaml:"check"`

	// HasSetup is set if the steps of Sandbox.Setup are its own.
	HasSetup bool `yaml:"-"`
}

const projectsKey = "projects"

// For returns the settings for a call in a real folder: those of the innermost project that holds it, over the general ones.
func (c *Config) For(dir string) *Config {
	own := *c
	own.Project = Project{}
	for _, p := range c.Projects {
		if policy.Within(p.Path, dir) && len(p.Path) > len(own.Project.Path) {
			own.Project, own.Sandbox = p, p.Sandbox
		}
	}
	return &own
}

// decodeProjects comes after the general keys, which each project starts from.
func (c *Config) decodeProjects(list yaml.Node) error {
	var items []struct {
		Path    string
		Sandbox yaml.Node
		Check   []string
	}
	if err := list.Decode(&items); err != nil {
		return fmt.Errorf("%s: %w", projectsKey, err)
	}
	for i, item := range items {
		p := Project{Path: item.Path, Sandbox: c.Sandbox, Check: item.Check}
		p.Sandbox.Mounts, p.Sandbox.Setup = slices.Clone(p.Sandbox.Mounts), slices.Clone(p.Sandbox.Setup)
		own := map[string]yaml.Node{}
		if err := flatten(&item.Sandbox, "sandbox.", own); err != nil {
			return fmt.Errorf("%s: item %d: %w", projectsKey, i+1, err)
		}
		for key, field := range settings(reflect.ValueOf(&p.Sandbox).Elem(), "sandbox.") {
			node, given := own[key]
			if isOverridden := strings.TrimSpace(os.Getenv(variableFor(key))) != ""; !given || isOverridden {
				continue
			}
			if err := decodeInto(field, node); err != nil {
				return fmt.Errorf("%s: item %d: %s %w", projectsKey, i+1, key, err)
			}
			p.HasSetup = p.HasSetup || key == "sandbox.setup"
		}
		c.Projects = append(c.Projects, p)
	}
	return nil
}

// decodeInto returns an error that follows the key's name.
func decodeInto(field reflect.Value, node yaml.Node) error {
	if field.Kind() == reflect.Slice || field.Kind() == reflect.Map {
		field.SetZero()
		return node.Decode(field.Addr().Interface())
	}
	if err := parse(strings.TrimSpace(node.Value), field); err != nil {
		return fmt.Errorf("is %q, but must be %w", node.Value, err)
	}
	return nil
}

func (c *Config) completeProjects(base string) error {
	for i := range c.Projects {
		p := &c.Projects[i]
		if err := p.complete(base); err != nil {
			return fmt.Errorf("%s: item %d: %w", projectsKey, i+1, err)
		}
		if same := slices.IndexFunc(c.Projects[:i], func(o Project) bool { return o.Path == p.Path }); same >= 0 {
			return fmt.Errorf("%s: items %d and %d are both for %s; join them", projectsKey, same+1, i+1, p.Path)
		}
	}
	return nil
}

func (p *Project) complete(base string) error {
	switch {
	case strings.TrimSpace(p.Path) == "":
		return errors.New("path must name the project's folder")
	case len(p.Check) > 0 && !isArgv(p.Check):
		return errors.New("check must give the program and each argument as an item, as in [npm, test]")
	}
	p.Path = policy.RealPath(absolute(p.Path, base))
	if err := p.Sandbox.complete(base); err != nil {
		return fmt.Errorf("sandbox.%w", err)
	}
	return nil
}
