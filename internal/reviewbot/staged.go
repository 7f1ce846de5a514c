package reviewbot

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"understudy/internal/change"
	"understudy/internal/sandbox"
	"understudy/internal/sys/fault"
	"understudy/internal/text/advice"
	"understudy/policy"
)

// ProjectBase stands in a report for the commit that a staged change does not have.
const ProjectBase = "project"

// describeStaged takes the project as it is for the base. It needs no git.
func (v *run) describeStaged(ctx context.Context, scope *policy.Scope) (err error) {
	sel, err := v.Changes.Find(ctx, scope, v.Change)
	if err != nil {
		return err
	}
	ops, err := v.Changes.AsTheyStand(ctx, scope, change.Selection{Change: sel.Change})
	if err != nil {
		return err
	}
	if drifted, err := ops.Drifted(); err != nil {
		return err
	} else if len(drifted) > 0 {
		return fault.Conflict.Errorf("%s has changed on the host since the change was staged", drifted[0]).Then(advice.Rebase)
	}
	if slices.ContainsFunc(ops, func(op change.Op) bool { return op.Root != ops[0].Root }) {
		return errors.New("the change has files in several roots, and a review takes one")
	}
	s := &subject{top: ops[0].Root, base: ProjectBase, head: sel.ID, messages: sel.Summary, staged: sel.Change}
	if v.scope, v.subject = scope, s; scope.Roots()[0].Path != s.top { // relative paths start at the first
		v.scope = scope.Narrow(s.top)
	}
	var patch strings.Builder
	if err := v.Changes.WriteHunks(ctx, &patch, ops, s.top, contextLines); err != nil {
		return err
	}
	if s.files, _, err = gitdiff.Parse(strings.NewReader(patch.String())); err != nil {
		return err
	}
	for _, note := range ops.Notes(advice.Of(ctx)) {
		v.warn("%s", note)
	}
	if sel.Unfinished != "" {
		v.gap("the run that made the change did not finish: %s", sel.Unfinished)
	}
	if s.was, s.now, err = v.stagedVersions(ctx, v.bearingNames()); err != nil {
		return err
	}
	s.conventions, err = v.readProjectsConventions(ctx)
	return err
}

func (v *run) stagedID() string {
	if v.subject.staged == nil {
		return ""
	}
	return v.subject.staged.ID
}

func (v *run) stagedVersions(ctx context.Context, names []string) (was, now map[string][]byte, err error) {
	s, ops := v.subject, v.subject.staged.Ops.ByPath()
	was, now = map[string][]byte{}, map[string][]byte{}
	for _, name := range names {
		var errOld, errNew error
		was[name], errOld = v.Changes.Content(ctx, ops[s.abs(name)].Old)
		now[name], errNew = v.Changes.Content(ctx, ops[s.abs(name)].New)
		if err := errors.Join(errOld, errNew); err != nil {
			return nil, nil, err
		}
	}
	return was, now, nil
}

func (v *run) readProjectsConventions(ctx context.Context) (all string, err error) {
	if v.NoModel {
		return "", nil
	}
	session, err := v.Sandbox.OpenAs(ctx, v.scope, sandbox.Opening{Bare: true})
	if err != nil {
		return "", err
	}
	defer session.End()
	names := v.Conventions
	if names == nil {
		names = usualConventions
	}
	for _, name := range names {
		passage, err := session.ReadNamed(ctx, name)
		if err != nil && v.Conventions != nil {
			return "", fmt.Errorf("--conventions: %w", err)
		}
		all += passage.Text + "\n"
	}
	return strings.TrimSpace(all), nil
}

// openStaged applies the ops that a version does not take from the base.
func (v *run) openStaged(ctx context.Context, of version) (*sandbox.Session, error) {
	s := v.subject
	session, err := v.Sandbox.Open(ctx, v.scope, "")
	if err != nil {
		return nil, err
	}
	isFromBase := map[string]bool{}
	for _, name := range of.fromBase {
		for path := s.abs(name); path != s.top; path = filepath.Dir(path) {
			isFromBase[path] = true
		}
	}
	ops := slices.DeleteFunc(slices.Clone(s.staged.Ops), func(op change.Op) bool { return of.isBase || isFromBase[op.Abs()] })
	if err = session.Apply(ctx, ops); err == nil {
		err = s.putMixed(ctx, session, of)
	}
	if err != nil {
		session.End()
		return nil, fmt.Errorf("make %s: %w", of.name, err)
	}
	return session, nil
}
