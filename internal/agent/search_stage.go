package agent

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/agent/direct"
	"understudy/internal/change"
	"understudy/internal/sandbox"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

// stage writes a candidate in a container of its own, as a tool would, and stages it unless it does not parse.
func (s *search) stage(ctx context.Context, candidate direct.Candidate, unfinished string) (*Result, error) {
	session, err := s.openSession(ctx, s.on)
	if err != nil {
		return nil, err
	}
	defer session.End()
	session.Since, session.Finishes = s.read, s.history != nil
	w := &workspace{Session: session, globs: s.task.WriteGlobs}
	byPath := func(a, b *direct.Source) int { return strings.Compare(a.Path, b.Path) }
	origin := change.Origin{Source: "run_local_agent", Summary: s.task.Text, Unfinished: unfinished, Invites: s.invites, Read: map[string]string{}}
	for _, source := range slices.SortedFunc(maps.Keys(candidate), byPath) {
		if err := w.saveIfItParses(ctx, source, candidate[source]); err != nil {
			return nil, err
		}
		if !source.IsNew {
			origin.Read[source.Path] = source.Content
		}
	}
	receipt, err := session.Stage(ctx, origin)
	return &Result{
		Receipt: receipt, Strategy: Direct, Steps: []Step{}, Sandbox: session.Info(), Warnings: session.Warnings(),
		dir: session.Dir, adds: digestOf(receipt.Change) != digestOf(s.on),
	}, err
}

// parsers read a file's syntax far faster than most checks start. Go's is part of finding its functions.
var parsers = map[string][]string{
	".py":  {"python3", "-I", "-S", "-c", "import sys; compile(open(sys.argv[1], 'rb').read(), sys.argv[1], 'exec')"},
	".js":  {"node", "--check"},
	".mjs": {"node", "--check"},
	".cjs": {"node", "--check"},
}

// saveIfItParses heeds a parser only if that takes the file as it was: it may be absent, or not know the dialect.
func (w *workspace) saveIfItParses(ctx context.Context, source *direct.Source, content string) error {
	faultIn := func(content string) (fault string, err error) {
		parser := parsers[filepath.Ext(source.Path)]
		if _, err := w.save(ctx, source.Path, content); err != nil || parser == nil {
			return "", err
		}
		ran, err := w.Exec(ctx, sandbox.Command{Argv: append(slices.Clip(parser), source.Path), By: policy.Operator(), Timeout: 20})
		if ran.ExitCode == 0 {
			return "", err
		}
		return "it does not parse: " + syntaxError.FindString(ran.Stderr), err
	}
	fault, err := faultIn(content)
	if fault == "" || err != nil {
		return err
	}
	if before, err := faultIn(source.Content); before == "" && err == nil {
		return errors.New(text.Shorten(fault, 200))
	}
	_, err = w.save(ctx, source.Path, content)
	return err
}

var syntaxError = lazy.Compile(`(?m)^\w*Error: .*`)
