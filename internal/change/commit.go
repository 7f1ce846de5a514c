package change

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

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
	Path           string
	Summary        string
	Force          bool // overwrite what changed meanwhile; an undo brings it back
	AllowProtected bool
	AllowFailed    bool // write a change that is unfinished, or that a check failed on
}

// Committed is the result of a commit.
type Committed struct {
	Path     string `json:"committed"` // the file, or the folder that holds them all
	Files    int    `json:"files"`
	Bytes    int64  `json:"bytes"`
	CommitID string `json:"commit_id"`
	Drifted  bool   `json:"drifted"` // force overwrote something
	Note     string `json:"note"`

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

// Commit writes a staged change, all or nothing. It refuses with fault.NotFound, Denied, Unverified, Protected or Conflict.
func (s *Store) Commit(ctx context.Context, scope *policy.Scope, req CommitRequest) (*Committed, error) {
	unlock, err := s.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	ctx = context.WithoutCancel(ctx)
	sel, err := s.Find(ctx, scope, req.ID)
	if err != nil {
		return nil, err
	}
	ops := slices.Clone(sel.ToCommit())
	if err := checkPath(scope, ops, req.Path); err != nil {
		return nil, err
	}
	if err := ops.Permitted(scope); err != nil {
		return nil, fmt.Errorf("nothing was written: %w", err)
	}
	failure := sel.Fault()
	if failure != "" && !req.AllowFailed {
		return nil, fault.Unverified.Errorf("nothing was written: %s", failure).Then(advice.AllowFailed)
	}
	if err := s.markProtected(ctx, scope, ops); err != nil {
		return nil, err
	}
	var protected []string
	for _, op := range ops.protected() {
		protected = append(protected, fmt.Sprintf("%s (%s)", op.Abs(), op.Protected))
	}
	if len(protected) > 0 && !req.AllowProtected {
		return nil, fault.Protected.Errorf("nothing was written: the change needs a review, as it touches %s", text.Some(protected, namedPaths)).Then(advice.AllowProtected)
	}
	verdict := NewReferee(scope).Standing(sel).Verdict
	c := &Commit{ID: CommitPrefix + sel.SelectedID(), Summary: cmp.Or(req.Summary, sel.Summary)}
	p, err := s.write(ctx, c, ops, req.Force, func(tx *sql.Tx) error { return unstage(ctx, tx, sel.Change, ops) })
	if err != nil {
		return nil, err
	}
	result := &Committed{Path: c.Path, Files: c.Files, CommitID: c.ID, Drifted: len(p.drifted) > 0, Remarks: p.remarks()}
	for _, step := range p.steps {
		result.Bytes += step.New.Size
	}
	if failure != "" {
		result.Remarks = append(result.Remarks, "It is written though "+failure+".")
	} else if verdict != nil && verdict.Stale {
		result.Remarks = append(result.Remarks, "What is written is unchecked: a check passed, but "+verdict.StaleBecause+".")
	}
	undo := advice.Of(ctx).Say(advice.Undo, advice.Facts{ID: c.ID})
	result.Note = strings.Join(append(result.Remarks, undo), " ")
	return result, nil
}

func checkPath(scope *policy.Scope, ops Ops, claimed string) error {
	if claimed == "" {
		return nil
	}
	entry, err := scope.Abs(claimed)
	if err != nil {
		return err
	}
	target, _ := scope.Resolve(claimed) // a folder above the roots holds the files too
	// A name that is not UTF-8 reaches a caller, and comes back, with U+FFFD in it.
	actual := ops.Path()
	for _, path := range []string{entry, target} {
		if policy.Within(string([]rune(path)), string([]rune(actual))) && path != "" {
			return nil
		}
	}
	return fmt.Errorf("nothing was written: path is %s, but this id writes to %s; give that path, or a folder that holds it", entry, actual)
}

// write applies ops as the commit c. The caller holds the lock.
func (s *Store) write(ctx context.Context, c *Commit, ops Ops, force bool, alsoRecord func(*sql.Tx) error) (*plan, error) {
	t := newTree()
	defer t.close()
	p, err := s.plan(ctx, t, ops, force)
	if err != nil {
		return nil, fmt.Errorf("nothing was written: %w", err)
	}
	if len(p.drifted) > 0 && !force {
		return nil, fault.Conflict.Errorf("nothing was written, because of a conflict: %s", p.conflicts()).Then(advice.Force)
	}
	c.CommittedAt, c.Summary = time.Now().UnixMilli(), text.Shorten(c.Summary, 500)
	c.Path, c.Files, c.folders = ops.Path(), len(ops.Files()), ops.folders()
	return p, s.apply(ctx, t, c, p, alsoRecord)
}

func (s *Store) plan(ctx context.Context, t *tree, ops Ops, force bool) (*plan, error) {
	blobs := s.db.NewBlobWriter(ctx)
	p, err := makePlan(t, ops, blobs, force)
	if err != nil {
		return nil, err
	}
	return p, blobs.Flush()
}
