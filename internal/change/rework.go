package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/internal/text/advice"
	"understudy/policy"
)

// Recheck runs the checks of a change that is not staged, on its own bytes, and returns their verdicts in order.
type Recheck func(ctx context.Context, draft *Change) ([]Verdict, error)

// Rework asks for a new change that is made of staged ones, which stay.
type Rework struct {
	Source string // the tool
	IDs    []string
	Part   Choice // of the only one
	Check  Recheck
}

// maxTries is how often a check is run while the user's edits keep making it stale.
const maxTries = 3

const maxSources = 100

// Rework stages that, with the verdicts of its sources' checks. The change has no ops, and is not staged, if the project has all of it already.
func (s *Store) Rework(ctx context.Context, scope *policy.Scope, req Rework) (*Change, error) {
	if len(req.IDs) > maxSources {
		return nil, fault.OverLimit.Errorf("%d changes are past the limit of %d for one merge", len(req.IDs), maxSources)
	}
	var sources []Selection
	for _, id := range req.IDs {
		sel, err := s.Find(ctx, scope, id)
		if err != nil {
			return nil, err
		}
		sources = append(sources, sel)
	}
	defer s.spareContent()()
	for try := 1; ; try++ {
		draft, err := s.draft(ctx, scope, sources, req.Part)
		if err == nil && len(draft.Ops) == 0 {
			return draft, nil
		}
		if err == nil {
			err = draft.recheck(ctx, req.Check)
		}
		if errors.Is(err, fault.Conflict) {
			return nil, fault.Conflict.Errorf("nothing was staged: %w", err).Then(advice.Resolve)
		} else if err != nil {
			return nil, fmt.Errorf("nothing was staged: %w", err)
		}
		if try == maxTries || !draft.wentStale() {
			draft.Source = req.Source
			return draft, s.keep(ctx, scope, draft)
		}
	}
}

func (c *Change) recheck(ctx context.Context, check Recheck) (err error) {
	if len(c.checked) > 0 {
		c.checked, err = check(ctx, c)
	}
	return err
}

// wentStale reports checks that passed, but not all on the project as it then stayed.
func (c *Change) wentStale() bool {
	return !slices.ContainsFunc(c.checked, Verdict.Failed) && slices.ContainsFunc(c.checked, func(v Verdict) bool { return v.Stale })
}

// draft returns a change that is not staged. Its verdicts are those of its sources, and only say which checks it has.
func (s *Store) draft(ctx context.Context, scope *policy.Scope, sources []Selection, choice Choice) (draft *Change, err error) {
	draft = heirOf(sources)
	if choice.IsAll() {
		draft.Ops, draft.Remarks, err = s.Together(ctx, scope, sources...)
		return draft, err
	}
	if err := sources[0].ToCommit().Permitted(scope); err != nil {
		return nil, err
	}
	p, err := s.choose(ctx, scope, sources[0], choice)
	if err != nil {
		return nil, err
	}
	draft.Summary = text.Shorten("part of: "+draft.Summary, 200)
	draft.Ops, draft.Remarks, err = s.merged(ctx, scope, portion{sources[0].Change, p.ops})
	return draft, err
}

func heirOf(sources []Selection) *Change {
	heir := &Change{}
	var summaries []string
	for _, sel := range sources {
		heir.Unfinished = cmp.Or(heir.Unfinished, sel.Unfinished)
		if summary := text.Shorten(sel.Summary, max(200/len(sources), 30)); !slices.Contains(summaries, summary) {
			summaries = append(summaries, summary)
		}
		for _, id := range sel.Bases {
			if !slices.Contains(heir.Bases, id) {
				heir.Bases = append(heir.Bases, id)
			}
		}
		for _, v := range sel.checked {
			heir.checked = withLatest(heir.checked, v)
		}
	}
	heir.Summary = text.Shorten(strings.Join(summaries, " + "), 200)
	return heir
}

// Together returns the ops that do to the project, as it is now, what all the selections do. It fails with fault.Conflict if edits overlap.
func (s *Store) Together(ctx context.Context, scope *policy.Scope, sources ...Selection) (_ Ops, remarks []string, err error) {
	if err := checkRoots(scope, sources); err != nil {
		return nil, nil, err
	}
	var portions []portion
	for _, sel := range sources {
		portions = append(portions, portion{sel.Change, sel.ToCommit()})
	}
	slices.SortStableFunc(portions, func(a, b portion) int { return len(a.Bases) - len(b.Bases) }) // each after what it was made on
	return s.merged(ctx, scope, portions...)
}

func checkRoots(scope *policy.Scope, sources []Selection) error {
	roots := map[string]bool{}
	for i, sel := range sources {
		if i > 0 && !slices.ContainsFunc(sel.Ops, func(op Op) bool { return roots[rootOf(scope, op)] }) {
			return fmt.Errorf("the changes are of different roots: %s edits %s, and %s edits %s",
				sources[0].SelectedID(), sources[0].Ops.Files()[0].Abs(), sel.SelectedID(), sel.Ops.Files()[0].Abs())
		}
		for _, op := range sel.Ops {
			roots[rootOf(scope, op)] = true
		}
	}
	return nil
}

// Current returns a change as it would be once merged with the project. If it cannot be, it returns c, and says why.
func (s *Store) Current(ctx context.Context, scope *policy.Scope, c *Change) (_ *Change, warnings []string, err error) {
	marked, err := s.withHiddenConflicts(ctx, allOf(c))
	if err != nil {
		return nil, nil, err
	}
	if drifted, err := c.Ops.Drifted(); len(drifted) == 0 && marked.areThoseOf(c) {
		return c, nil, err
	}
	now := *c
	if now.Ops, warnings, err = s.merged(ctx, scope, allOf(c)); errors.Is(err, fault.Conflict) {
		const warning = "change %s is applied as it was staged, without the project's later edits to its files, because of %v"
		return c, []string{fmt.Sprintf(warning, c.ID, err)}, nil
	}
	now.checked = slices.Clone(c.checked)
	for i, v := range now.checked {
		if v.Failed() && v.Digest == c.Ops.Digest() { // a merge mends nothing
			now.checked[i].Digest = now.Ops.Digest()
		}
	}
	return &now, warnings, err
}
