package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"understudy/internal/sys/fault"
	"understudy/internal/text/advice"
)

// Command is the rule for one whitelisted program.
type Command struct {
	// AllowArgs lists what argv[1] may be, and makes it mandatory. Nil allows any arguments.
	AllowArgs []string `json:"allow_args" yaml:"allow_args"`
}

// Whitelist maps a program's name, or its exact absolute path, to its rule.
// It is a guard rail: the container is the boundary.
type Whitelist map[string]Command

// DefaultWhitelist returns the programs allowed when the config lists none.
func DefaultWhitelist() Whitelist {
	w := Whitelist{
		"git": {AllowArgs: strings.Fields(`status log diff show grep ls-files rev-parse branch
			blame cat-file check-ignore cherry describe diff-tree for-each-ref ls-tree merge-base name-rev range-diff rev-list shortlog show-ref`)},
	}
	for name := range strings.FieldsSeq(`
		ls cat head tail wc sort uniq grep rg find file stat jq sed diff true
		go gofmt goimports golangci-lint
		node npm npx pnpm yarn tsc eslint prettier vitest jest
		python python3 pytest uv ruff black mypy
		cargo rustc rustfmt
		make cmake ctest mvn gradle`) {
		w[name] = Command{}
	}
	return w
}

// Names returns the whitelisted programs, sorted.
func (w Whitelist) Names() []string { return slices.Sorted(maps.Keys(w)) }

// Check says why argv may not run, if it may not.
func (w Whitelist) Check(argv []string) error {
	if len(argv) == 0 {
		return errors.New(`argv is empty; give the program and its arguments, as in ["go", "test", "./..."]`)
	}
	rule, listed := w[argv[0]]
	switch {
	case !listed && strings.Contains(argv[0], " "):
		return fmt.Errorf(`%q is not a whitelisted command; there is no shell, so give each word as its own item, as in ["go", "test"]`, argv[0])
	case !listed:
		return fault.Denied.Errorf("%q is not a whitelisted command; use one of [%s]",
			argv[0], strings.Join(w.Names(), " ")).Then(advice.Whitelist)
	case rule.AllowArgs != nil && (len(argv) < 2 || !slices.Contains(rule.AllowArgs, argv[1])):
		return fault.Denied.Errorf("the whitelist allows %s only with a first argument of [%s], its allow_args",
			argv[0], strings.Join(rule.AllowArgs, " ")).Then(advice.Whitelist)
	}
	return nil
}
