package change

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"understudy/executor"
	"understudy/internal/state"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/internal/text/advice"
	"understudy/policy"
)

// Store holds the changes and commits of every project. Each call sees only
// those that lie in its scope's roots. It is safe for concurrent use.
type Store struct {
	db  *state.DB
	ttl time.Duration

	// afterStep, if set, is called after each step of a commit. Tests fail or crash there.
	afterStep func() error
}

// NewStore returns a store whose staged changes expire after ttl or, if that is zero, never.
func NewStore(db *state.DB, ttl time.Duration) *Store { return &Store{db: db, ttl: ttl} }

// Origin says where a change comes from.
type Origin struct {
	Source     string
	Summary    string
	Unfinished string
	On         *Change // what was applied in the container first, or nil
	Finishes   bool    // the run was to finish On
	// Invites, if set, reports whether the caller asked for that very file to be edited.
	Invites func(path string) bool
}

func (o Origin) bases() []string {
	switch {
	case o.On == nil:
		return nil
	case o.Finishes:
		return o.On.Bases
	}
	return append(slices.Clip(o.On.Bases), o.On.ID)
}

// Stage stops a container and stages what it wrote. The change is nil if there is nothing.
func (s *Store) Stage(ctx context.Context, scope *policy.Scope, from executor.Container, opts executor.DiffOptions, origin Origin) (*Change, []executor.LeftOut, error) {
	blobs := s.db.NewBlobWriter(ctx)
	opts.Save = blobs.Save
	diff, err := from.Changes(ctx, opts)
	if err != nil {
		return nil, nil, err
	}
	if len(diff.Entries) == 0 {
		return nil, diff.LeftOut, nil
	}
	ops := make(Ops, len(diff.Entries))
	for i, e := range diff.Entries {
		ops[i].Entry = e
		ops[i].Invited = origin.Invites != nil && origin.Invites(ops[i].Abs())
	}
	var base Ops
	if origin.On != nil {
		base = slices.Clone(origin.On.Ops)
	}
	for _, r := range diff.Renamed {
		scope = scope.Moved(r.From, r.To)
		for i, op := range base {
			base[i].Root = policy.Rebase(op.Root, r.From, r.To)
		}
	}
	ops.inherit(base)
	if len(base) > 0 && !origin.Finishes && ops.holdAllOf(base) { // half a file is no less so for what was done beside it
		origin.Unfinished = cmp.Or(origin.Unfinished, origin.On.Unfinished)
	}
	if len(diff.Stranded) > 0 { // the change would take from the project what only that ref has
		origin.Unfinished = cmp.Or(origin.Unfinished, "it left work in git's "+text.Shorten(diff.Stranded[0], 100)+", which is dropped with the container")
	}
	if err := blobs.Flush(); err != nil {
		return nil, nil, fmt.Errorf("stage the change: %w", err)
	}
	c, err := s.stage(ctx, scope, ops, origin)
	if err == nil && origin.On != nil {
		err = s.inheritFailure(ctx, c, origin.On)
	}
	return c, diff.LeftOut, err
}

// inheritFailure keeps a change that failed its check from losing that by a run which edits nothing.
func (s *Store) inheritFailure(ctx context.Context, c, base *Change) error {
	for _, v := range base.checked {
		if !v.Failed() || v.Digest != c.Ops.Digest() {
			continue
		}
		if err := s.Record(ctx, c, v); err != nil {
			return err
		}
	}
	return nil
}

// inherit keeps a conflict from being lost: an op that was applied over an edit of the host's would undo that edit.
func (ops Ops) inherit(base Ops) {
	earlier := base.ByPath()
	for i, op := range ops {
		was, applied := earlier[op.Abs()]
		ops[i].Invited = op.Invited || was.Invited && was.New.Same(op.New)
		if !applied || op.Old.Same(was.New) {
			continue
		}
		if ops[i].Note, ops[i].Conflict = was.Note, cmp.Or(op.Conflict, was.Conflict); !op.Old.Same(was.Old) {
			ops[i].Conflict = "was changed on the host since an earlier version of this change was staged"
		}
	}
}

// Describe rewords a change that stands for several runs.
func (s *Store) Describe(ctx context.Context, c *Change, summary, unfinished string) error {
	c.Summary, c.Unfinished = text.Shorten(summary, 200), unfinished
	_, err := s.db.ExecContext(ctx, `UPDATE changes SET summary = ?, unfinished = ? WHERE id = ?`, c.Summary, c.Unfinished, c.ID)
	return err
}

func (s *Store) stage(ctx context.Context, scope *policy.Scope, ops Ops, origin Origin) (*Change, error) {
	if err := s.markProtected(ctx, scope, ops); err != nil {
		return nil, err
	}
	return s.record(ctx, ops, origin)
}

func (s *Store) record(ctx context.Context, ops Ops, origin Origin) (*Change, error) {
	c := &Change{
		ID: state.NewID(), CreatedAt: time.Now(), Ops: ops,
		Source: origin.Source, Summary: text.Shorten(origin.Summary, 200), Unfinished: origin.Unfinished, Bases: origin.bases(),
	}
	for i := range ops {
		ops[i].ID, ops[i].seq = state.NewID(), i
	}
	err := s.db.Write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)`,
			c.ID, c.CreatedAt.UnixMilli(), c.Source, c.Summary, c.Unfinished, joinList(ops.folders()), joinList(c.Bases))
		if err != nil {
			return err
		}
		return insertOps(ctx, tx, c.ID, ops)
	})
	if err != nil {
		return nil, fmt.Errorf("stage the change: %w", err)
	}
	return c, nil
}

// List returns the staged changes, newest first.
func (s *Store) List(ctx context.Context, scope *policy.Scope) ([]*Change, error) {
	if err := s.follow(ctx, scope); err != nil {
		return nil, err
	}
	rows, err := s.changeRows(ctx, `TRUE`)
	var changes []*Change
	for _, row := range rows {
		if err == nil && visible(scope, row.folders) {
			changes, err = append(changes, row.Change), s.fill(ctx, row.Change)
		}
	}
	return slices.DeleteFunc(changes, func(c *Change) bool { return len(c.Ops) == 0 }), err
}

// Find returns the change or op whose id is, or alone starts with, id.
func (s *Store) Find(ctx context.Context, scope *policy.Scope, id string) (Selection, error) {
	if id == "" {
		return Selection{}, fault.NotFound.Errorf("the id is empty").Then(advice.ListStaged)
	}
	if err := s.follow(ctx, scope); err != nil {
		return Selection{}, err
	}
	rows, err := s.changeRows(ctx, `id BETWEEN ?2 AND ?2 || 'z' OR id IN (SELECT owner FROM ops WHERE id <> '' AND id BETWEEN ?2 AND ?2 || 'z')`, id)
	if err != nil {
		return Selection{}, err
	}
	var found []Selection
	for _, row := range rows {
		if !visible(scope, row.folders) {
			continue
		}
		if err := s.fill(ctx, row.Change); err != nil {
			return Selection{}, err
		}
		if strings.HasPrefix(row.ID, id) && len(row.Ops) > 0 {
			found = append(found, Selection{Change: row.Change})
		}
		for _, op := range row.Ops.Files() {
			if strings.HasPrefix(op.ID, id) {
				found = append(found, Selection{Change: row.Change, Op: &op})
			}
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return Selection{}, fmt.Errorf("%d staged ids start with %q, such as %s and %s; give more of it", len(found), id, found[0].SelectedID(), found[1].SelectedID())
	case len(rows) == 1 && rows[0].ID == id && !visible(scope, rows[0].folders):
		return Selection{}, fault.Denied.Errorf("change %s is outside the roots; work on it from a folder that holds %s", id, commonPath(rows[0].folders))
	}
	return Selection{}, fault.NotFound.Errorf("unknown id %q: it was committed, discarded, expired or never staged", text.Shorten(id, 40)).Then(advice.ListStaged)
}

// BasesOf returns the changes that c was made on, as far as they are still staged.
func (s *Store) BasesOf(ctx context.Context, c *Change) (bases []*Change, err error) {
	for _, id := range c.Bases {
		rows, err := s.changeRows(ctx, `id = ?2`, id)
		if err == nil && len(rows) == 1 {
			bases, err = append(bases, rows[0].Change), s.fill(ctx, rows[0].Change)
		}
		if err != nil {
			return nil, err
		}
	}
	return bases, nil
}

// Discarded is the result of a discard.
type Discarded struct {
	Discarded bool `json:"discarded"`
	Files     int  `json:"files"`
	Remaining int  `json:"remaining,omitempty"` // files of the change that are still staged
}

// Discard drops a change or one op of it.
func (s *Store) Discard(ctx context.Context, scope *policy.Scope, id string) (*Discarded, error) {
	unlock, err := s.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	sel, err := s.Find(ctx, scope, id)
	if err != nil {
		return nil, err
	}
	ops := sel.toDiscard()
	result := &Discarded{Discarded: true, Files: len(ops.Files())}
	result.Remaining = len(sel.Ops.Files()) - result.Files
	return result, s.db.Write(ctx, func(tx *sql.Tx) error { return unstage(ctx, tx, sel.Change, ops) })
}

// Content returns a file's bytes or a link's target, and nil for any other state.
func (s *Store) Content(ctx context.Context, of executor.State) ([]byte, error) {
	if !hasContent(of) {
		return nil, nil
	}
	return s.db.ReadBlob(ctx, of.Digest)
}

func visible(scope *policy.Scope, folders []string) bool {
	return !slices.ContainsFunc(folders, func(dir string) bool { return !scope.Contains(dir) })
}
