// Package lockfile knows the files that say which packages are to be installed, where a run uses whatever is there.
// Go, Cargo, Maven and Gradle are not of that kind: each run of theirs takes the versions that the project names.
package lockfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"path"
	"reflect"
	"slices"

	"understudy/internal/text"
	"understudy/internal/text/lazy"

	"github.com/pelletier/go-toml/v2"
)

// Ecosystem is a kind of installed packages.
type Ecosystem struct {
	files   *lazy.Regexp
	runners []string
}

var (
	ecosystems = []*Ecosystem{
		{
			lazy.Compile(`(^|/)(package(-lock)?\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-lock\.yaml|bun\.lockb?)$`),
			[]string{"jest", "vitest", "node", "mocha"},
		},
		{
			lazy.Compile(`(^|/)((uv|poetry|pdm|Pipfile)\.lock|pylock[^/]*\.toml|Pipfile|pyproject\.toml|setup\.(py|cfg)|environment\.ya?ml|[^/]*(requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]*\.(txt|in))$`),
			[]string{"pytest", "unittest"},
		},
		{files: lazy.Compile(`(^|/)Gemfile(\.lock)?$`)},
		{files: lazy.Compile(`(^|/)composer\.(json|lock)$`)},
	}
	samples = lazy.Compile(`(^|/)(testdata|fixtures|__fixtures__|node_modules)/`)
)

// Of returns the ecosystem whose packages a file may name, or nil. It takes a path from the top of the project.
func Of(name string) *Ecosystem {
	if i := slices.IndexFunc(ecosystems, func(e *Ecosystem) bool { return e.files.MatchString(name) }); i >= 0 && !samples.MatchString(name) {
		return ecosystems[i]
	}
	return nil
}

// MayServe reports whether a command in which those test runners ran may have used the ecosystem's packages.
func (e *Ecosystem) MayServe(runners []string) bool {
	return len(runners) == 0 || slices.ContainsFunc(runners, func(runner string) bool { return slices.Contains(e.runners, runner) })
}

// Differs reports whether two versions of one of an ecosystem's files ask for other packages.
func Differs(name string, now, was []byte) bool {
	switch path.Base(name) {
	case "package.json":
		return differs[packageNeeds](json.Unmarshal, now, was)
	case "pyproject.toml":
		return differs[pyprojectNeeds](toml.Unmarshal, now, was)
	case "setup.py", "setup.cfg":
		return !reflect.DeepEqual(requirement.FindAll(now, -1), requirement.FindAll(was, -1))
	case "package-lock.json", "npm-shrinkwrap.json":
		return !bytes.Equal(ownVersion.ReplaceAll(now, nil), ownVersion.ReplaceAll(was, nil))
	}
	if ext := path.Ext(name); ext == ".txt" || ext == ".in" {
		now, was = comment.ReplaceAll(now, nil), comment.ReplaceAll(was, nil)
		return text.Squeezed(string(now)) != text.Squeezed(string(was))
	}
	return !bytes.Equal(now, was)
}

var (
	requirement = lazy.Compile(`[\w.\[\]-]+ ?([=~!<>]=|[<>]) ?\d[\w.*,<>=!]*`)
	comment     = lazy.Compile(`(?m)(^|\s)#.*`)
	// ownVersion matches the two places where npm writes the project's own.
	ownVersion = lazy.Compile(`(\A|"":)\s*\{\s*("name": *"[^"]*",\s*)?"version": *"[^"]*"`)
)

func differs[Needs any](decode func([]byte, any) error, now, was []byte) bool {
	var needs [2]Needs
	var err error
	for i, content := range [][]byte{now, was} {
		if len(content) > 0 {
			err = errors.Join(err, decode(content, &needs[i]))
		}
	}
	return err != nil || !reflect.DeepEqual(needs[0], needs[1])
}

// Their values are only compared.
type (
	packageNeeds struct {
		Dependencies, DevDependencies, OptionalDependencies, PeerDependencies, Overrides, Resolutions, Pnpm any
	}
	pyprojectNeeds struct {
		Project struct {
			Dependencies any
			Optional     any `toml:"optional-dependencies"`
		}
		Groups any `toml:"dependency-groups"`
		Tool   struct {
			UV     any
			Poetry struct {
				Dependencies, Group any
				Dev                 any `toml:"dev-dependencies"`
			}
		}
	}
)
