package change

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"understudy/internal/state"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/internal/text/advice"
	"understudy/policy"
)

// CommitRequest asks for a change, or one op of it, to be written to the project.
type CommitRequest struct {
	ID string
	// Path, if set, must be the file or a folder that holds all the files, so
	// that whoever approves the call can see what it writes.
	Path            string
	Summary         string
	Force           bool // overwrite what changed meanwhile; an undo brings it back
	AllowProtected  bool
	AllowFailed     bool // write a change that is unfinished, or that a check failed on
	AllowUnfinished bool // only the first of those

	// With Merge or a Part, what is written is not what was checked, so Check runs on it first.
	Merge bool
	Part  Choice
	Check Recheck

	// Each of these, if set, holds the commit to what a person was shown. It otherwise fails with fault.Stale.
	Seen     string // the Identity of the change's ops
	Approved string // a Preview's Writes
	SawPass  bool
}

func (req CommitRequest) reworks() bool { return req.Merge || !req.Part.IsAll() }

// Committed is the result of a commit.
type Committed struct {
	Path     string `json:"committed"` // the file, or the folder that holds them all
	Files    int    `json:"files"`
	Bytes    int64  `json:"bytes"`
	CommitID string `json:"commit_id"`
	Drifted  bool   `json:"drifted"` // force overwrote something
	Note     string `json:"note"`
	// Verdicts are those of the checks that ran on what is written, where that is merged or a part.
	Verdicts []Verdict `json:"verdicts,omitempty"`

	Remarks []string `json:"-"` // what in Note is news
}

// BriefCommitted is what in a Committed is news.
type BriefCommitted struct {
	CommitID string   `json:"commit_id"`
	Files    int      `json:"files"`
	Warnings []string `json:"warnings,omitempty"`
}

// Brief returns that.
func (c *Committed) Brief() BriefCommitted { return BriefCommitted{c.CommitID, c.Files, c.Remarks} }

// Commit writes a staged change, all or nothing. It refuses with fault.NotFound, Denied, Unverified, Protected, Conflict or Stale.
func (s *Store) Commit(ctx context.Context, scope *policy.Scope, req CommitRequest) (*Committed, error) {
	if req.reworks() {
		return s.commitReworked(ctx, scope, req)
	}
	unlock, err := s.lock(ctx, scope, "a commit")
	if err != nil {
		return nil, err
	}
	defer unlock()
	l, err := s.prepare(ctx, scope, req)
	if err != nil {
		return nil, err
	}
	return s.land(ctx, req, l, NewReferee(scope).Standing(l.source))
}

// landing is a commit that is ready to be written.
type landing struct {
	source Selection
	taken  part
	draft  *Change // what is written, with the verdicts that speak of it
	marked Ops     // its ops, with the conflicts that their files do not show
}

// onConflict advises no merge where that has no base.
func (l *landing) onConflict() advice.Step {
	if l.taken.ops.firstConflict() != nil {
		return advice.Force
	}
	return advice.Merge
}

func (l *landing) standing(scope *policy.Scope) Standing {
	return NewReferee(scope).Standing(Selection{Change: l.draft})
}

// prepare makes every refusal that needs no check to be run.
func (s *Store) prepare(ctx context.Context, scope *policy.Scope, req CommitRequest) (l *landing, err error) {
	if req.Merge && req.Force {
		words := advice.Of(ctx)
		return nil, fmt.Errorf("nothing was written: %s keeps the project's edits and %s overwrites them; give one", words.Name("merge"), words.Name("force"))
	}
	l = &landing{}
	if l.source, err = s.Find(ctx, scope, req.ID); err != nil {
		return nil, err
	}
	if err := l.source.Ops.IsAsSeen(req.Seen); err != nil {
		return nil, err
	}
	if l.taken, err = s.choose(ctx, scope, l.source, req.Part); err == nil {
		err = l.taken.ops.Permitted(scope)
	}
	if err != nil {
		return nil, fmt.Errorf("nothing was written: %w", err)
	}
	if l.draft = new(*l.source.Change); req.AllowUnfinished {
		l.draft.Unfinished = ""
	}
	if taken := (portion{l.source.Change, l.taken.ops}); req.Merge {
		l.draft.Ops, l.draft.Remarks, err = s.merged(ctx, scope, taken)
		l.marked = l.draft.Ops
	} else if l.draft.Ops, l.marked = l.taken.ops, l.taken.ops; !req.Force {
		l.marked, err = s.withHiddenConflicts(ctx, taken)
	}
	if errors.Is(err, fault.Conflict) {
		return nil, fault.Conflict.Errorf("nothing was written: %w", err).Then(advice.Resolve)
	} else if err != nil {
		return nil, fmt.Errorf("nothing was written: %w", err)
	}
	if err := checkPath(scope, l.draft.Ops, req.Path); err != nil {
		return nil, err
	}
	known := l.draft
	if req.reworks() {
		known = &Change{Unfinished: l.draft.Unfinished}
	}
	if err := req.refuseFault(known); err != nil {
		return nil, err
	}
	return l, s.refuseProtected(ctx, scope, req, l.draft.Ops)
}

func (req CommitRequest) refuseFault(c *Change) error {
	failure := c.Fault()
	switch {
	case failure == "", req.AllowFailed:
		return nil
	case req.reworks() && c.Unfinished == "":
		return fault.Unverified.Errorf("nothing was written: as it would be written, %s%s", failure, c.lastWords()).Then(advice.StageToMend)
	}
	return fault.Unverified.Errorf("nothing was written: %s", failure).Then(advice.AllowFailed)
}

// lastWords quotes the first check that has just failed.
func (c *Change) lastWords() string {
	if i := slices.IndexFunc(c.checked, Verdict.Failed); i >= 0 && c.checked[i].Cause != "" {
		return fmt.Sprintf(" (%s)", text.Squeezed(c.checked[i].Cause))
	}
	return ""
}

func (s *Store) refuseProtected(ctx context.Context, scope *policy.Scope, req CommitRequest, ops Ops) error {
	if err := s.markProtected(ctx, scope, ops); err != nil {
		return err
	}
	var protected []string
	for _, op := range ops.protected() {
		protected = append(protected, fmt.Sprintf("%s (%s)", op.Abs(), op.Protected))
	}
	if len(protected) > 0 && !req.AllowProtected {
		return fault.Protected.Errorf("nothing was written: the change needs a review, as it touches %s", text.Some(protected, namedPaths)).Then(advice.AllowProtected)
	}
	return nil
}

// land writes it, and takes it out of its change. The caller holds the lock.
func (s *Store) land(ctx context.Context, req CommitRequest, l *landing, standing Standing) (*Committed, error) {
	ctx = context.WithoutCancel(ctx)
	if err := req.refuseFault(l.draft); err != nil && len(l.draft.Ops) > 0 {
		return nil, err
	}
	if req.SawPass && (standing.Verdict == nil || !standing.Verdict.OK) {
		return nil, errNoLongerPass
	}
	c := &Commit{ID: CommitPrefix + l.source.SelectedID(), Summary: cmp.Or(req.Summary, l.source.Summary), approved: req.Approved}
	// The change's own id says that all of it has landed, as it was staged.
	if len(l.taken.whole) < len(l.source.ToCommit()) || slices.ContainsFunc(req.Part.Pieces, Piece.isEdited) {
		c.ID = CommitPrefix + state.NewID()
	}
	c.Path, c.folders = l.taken.ops.Path(), l.taken.ops.folders() // in case nothing is left to write
	p, err := s.write(ctx, c, l.marked, req.Force, l.onConflict(), func(tx *sql.Tx) error {
		return errors.Join(unstage(ctx, tx, l.source.Change, l.taken.whole), restage(ctx, tx, l.source.Change, l.taken.partial))
	})
	if err != nil {
		return nil, err
	}
	result := &Committed{Path: c.Path, Files: c.Files, CommitID: c.ID, Drifted: len(p.drifted) > 0, Remarks: append(p.remarks(), l.draft.Remarks...)}
	if len(p.steps) == 0 {
		result.Note = strings.Join(result.Remarks, " ")
		return result, nil
	}
	for _, step := range p.steps {
		result.Bytes += step.New.Size
	}
	if failure := l.draft.Fault(); failure != "" {
		result.Remarks = append(result.Remarks, "It is written though "+failure+".")
	} else if verdict := standing.Verdict; verdict != nil && verdict.Stale {
		result.Remarks = append(result.Remarks, "What is written is unchecked: a check passed, but "+verdict.StaleBecause+".")
	}
	undo := advice.Of(ctx).Say(advice.Undo, advice.Facts{ID: c.ID})
	result.Note = strings.Join(append(result.Remarks, undo), " ")
	return result, nil
}

func checkPath(scope *policy.Scope, ops Ops, claimed string) error {
	if claimed == "" || len(ops) == 0 {
		return nil
	}
	entry, err := scope.Abs(claimed)
	if err != nil {
		return err
	}
	target, _ := scope.Resolve(claimed) // a folder above the roots holds the files too
	actual := ops.Path()
	for _, path := range []string{entry, target} {
		if policy.Within(text.AsInJSON(path), text.AsInJSON(actual)) && path != "" {
			return nil
		}
	}
	return fmt.Errorf("nothing was written: path is %s, but this id writes to %s; give that path, or a folder that holds it", entry, actual)
}

// write applies ops as the commit c. The caller holds the lock.
func (s *Store) write(ctx context.Context, c *Commit, ops Ops, force bool, onConflict advice.Step, alsoRecord func(*sql.Tx) error) (*plan, error) {
	t := newTree()
	defer t.close()
	p, err := s.plan(ctx, t, ops, force, onConflict)
	if err != nil {
		return nil, err
	}
	if c.approved != "" && c.approved != p.steps.Identity() {
		return nil, errNotAsApproved
	}
	c.CommittedAt, c.Summary = time.Now().UnixMilli(), text.Shorten(c.Summary, 500)
	if c.Files = len(p.steps.Files()); len(ops) > 0 {
		c.Path, c.folders = ops.Path(), ops.folders()
	}
	return p, s.apply(ctx, t, c, p, alsoRecord)
}

// plan refuses, unless forced, where the project is not as the ops found it.
func (s *Store) plan(ctx context.Context, t *tree, ops Ops, force bool, onConflict advice.Step) (*plan, error) {
	blobs := s.db.NewBlobWriter(ctx)
	p, err := makePlan(t, ops, blobs, force)
	if err == nil {
		err = blobs.Flush()
	}
	if err != nil {
		return nil, fmt.Errorf("nothing was written: %w", err)
	}
	if len(p.drifted) > 0 && !force {
		return nil, fault.Conflict.Errorf("nothing was written, because of a conflict: %s", p.conflicts()).Then(onConflict)
	}
	return p, nil
}
