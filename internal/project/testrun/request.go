package testrun

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"understudy/internal/config"
	"understudy/internal/sys/fault"
)

// Request says which tests to run. All of it is optional.
type Request struct {
	Workspace string   `json:"-"`                  // what the result calls the project
	Filters   []string `json:"filters,omitempty"`  // each a path, or a pattern for tests' names
	Runner    string   `json:"runner,omitempty"`   // one of Runners; it wins over Command
	Args      []string `json:"args,omitempty"`     // for the runner
	NewOnly   bool     `json:"new_only,omitempty"` // of a change, report only the failures that the project lacks
	Command   []string `json:"command,omitempty"`  // the configured one
}

// filters returns each once, and none that is blank.
func (req Request) filters() (all []string) {
	for _, f := range req.Filters {
		if f = strings.TrimSpace(f); f != "" && !slices.Contains(all, f) {
			all = append(all, f)
		}
	}
	return all
}

// IsFiltered reports whether it asks for only some tests.
func (req Request) IsFiltered() bool { return len(req.filters()) > 0 }

// IsUsual reports whether no part of the command is the caller's.
func (req Request) IsUsual() bool { return !req.IsFiltered() && req.Runner == "" && len(req.Args) == 0 }

// Words describes the request as a command.
func (req Request) Words() []string {
	words := slices.Concat(strings.Fields("run_tests "+req.Runner), req.filters(), req.Args)
	if req.NewOnly {
		return append(words, "new_only")
	}
	return words
}

const (
	maxFilters = 20
	maxArgs    = 100
)

// Check says why a request cannot be run, with no need of a container.
func (req Request) Check(cfg *config.Config) error {
	switch {
	case (req.Runner != "" || len(req.Args) > 0) && cfg.IsRemote():
		return errors.New("in remote mode the server chooses the command; leave runner and args out")
	case len(req.filters()) > maxFilters || len(req.Args) > maxArgs:
		return fault.OverLimit.Errorf("a run takes at most %d filters and %d args", maxFilters, maxArgs)
	case slices.ContainsFunc(req.Args, func(arg string) bool { return strings.ContainsRune(arg, 0) }):
		return errors.New("args holds a NUL character, which no program can be given")
	}
	err := cfg.CommandsOff()
	for _, f := range req.filters() {
		err = cmp.Or(err, checkFilter(f))
	}
	return err
}
