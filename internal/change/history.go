package change

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"understudy/internal/state"
	"understudy/internal/text"
	"understudy/policy"
)

// CommitPrefix starts a commit's id.
const CommitPrefix = "commit_"

// Commit is one write to a project. An undo is a commit too, and undoing it redoes.
type Commit struct {
	ID          string `json:"id"`
	Path        string `json:"path"` // its one file, or the folder that holds them all
	CommittedAt int64  `json:"committedAt"`
	Summary     string `json:"summary"`
	Files       int    `json:"files"`
	Undoes      string `json:"undoes,omitempty"`
	UndoneBy    string `json:"undone_by,omitempty"`

	folders []string
	phase   string
	isUndo  bool
}

func (s *Store) commitRows(ctx context.Context, condition string) ([]*Commit, error) {
	return state.Rows(ctx, s.db, func(rows *sql.Rows) (*Commit, error) {
		var (
			c       Commit
			folders string
		)
		err := rows.Scan(&c.ID, &c.Path, &c.CommittedAt, &c.Summary, &c.Files, &c.Undoes, &c.UndoneBy, &folders, &c.phase, &c.isUndo)
		c.folders = splitList(folders)
		return &c, err
	}, `SELECT id, path, committed_at, summary, files, undoes, undone_by, folders, phase, is_undo FROM commits
		WHERE `+condition+` ORDER BY seq DESC`)
}

// Commits returns the commits, newest first.
func (s *Store) Commits(ctx context.Context, scope *policy.Scope) ([]*Commit, error) {
	commits, err := s.commitRows(ctx, `phase IN ('applied', 'done')`)
	return slices.DeleteFunc(commits, func(c *Commit) bool { return !visible(scope, c.folders) }), err
}

// FindCommit returns a commit and its ops, by a unique prefix of its id, with or
// without "commit_". With no id it is the latest that is neither undone nor an undo.
func (s *Store) FindCommit(ctx context.Context, scope *policy.Scope, id string) (*Commit, Ops, error) {
	found, err := s.Commits(ctx, scope)
	if err != nil {
		return nil, nil, err
	}
	found = slices.DeleteFunc(found, func(c *Commit) bool {
		if id == "" {
			return c.isUndo || c.UndoneBy != ""
		}
		return !strings.HasPrefix(c.ID, CommitPrefix+strings.TrimPrefix(id, CommitPrefix))
	})
	switch {
	case len(found) == 0 && id == "":
		return nil, nil, errors.New("there is no commit to undo in these roots; `understudy log` shows the history")
	case len(found) == 0:
		return nil, nil, fmt.Errorf("unknown commit id %q; list_commits, or `understudy log`, shows those in these roots", text.Shorten(id, 40))
	case len(found) > 1 && id != "":
		return nil, nil, fmt.Errorf("%d commit ids start with %q; give more of it", len(found), id)
	}
	ops, err := s.readOps(ctx, found[0].ID)
	return found[0], ops, err
}

// Undone is the result of an undo.
type Undone struct {
	Path         string `json:"uncommitted"` // the file, or the folder that holds them all
	Files        int    `json:"files"`
	Deleted      bool   `json:"deleted"` // it removed a file that the commit had created
	Drifted      bool   `json:"drifted"` // force overwrote something
	UndoCommitID string `json:"undo_commit_id"`
	Note         string `json:"note"`

	Summary string   `json:"-"`
	Remarks []string `json:"-"` // what in Note is news
}

// Undo restores what a commit replaced, as a commit of its own.
func (s *Store) Undo(ctx context.Context, scope *policy.Scope, id string, force bool) (*Undone, error) {
	unlock, err := s.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	ctx = context.WithoutCancel(ctx)
	done, ops, err := s.FindCommit(ctx, scope, id)
	if err != nil {
		return nil, err
	}
	if len(ops) == 0 {
		return nil, fmt.Errorf("%s changed no file, so there is nothing to undo", done.ID)
	}
	verb := map[bool]string{false: "undo: ", true: "redo: "}[done.isUndo]
	c := &Commit{ID: CommitPrefix + state.NewID(), Undoes: done.ID, isUndo: !done.isUndo, Summary: verb + done.Summary}
	if done.Undoes != "" {
		_, summary, _ := strings.Cut(done.Summary, ": ")
		c.Summary = verb + summary
	}
	p, err := s.write(ctx, scope, c, ops.inverse(), force, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE commits SET undone_by = ? WHERE id = ?`, c.ID, done.ID)
		return err
	})
	if err != nil && done.UndoneBy != "" {
		return nil, fmt.Errorf("%s was already undone by %s, and undoing that one redoes it (%w)", done.ID, done.UndoneBy, err)
	} else if err != nil {
		return nil, err
	}
	return &Undone{
		Path: c.Path, Files: c.Files, Drifted: len(p.drifted) > 0, UndoCommitID: c.ID, Summary: c.Summary, Remarks: p.remarks(),
		Deleted: slices.ContainsFunc(p.steps, func(op Op) bool { return op.Kind() == Delete }),
		Note:    strings.Join(append(p.remarks(), "Undoing undo_commit_id redoes it."), " "),
	}, nil
}

// Revert stages the change that would bring back what a commit replaced.
func (s *Store) Revert(ctx context.Context, scope *policy.Scope, id string) (*Change, error) {
	done, ops, err := s.FindCommit(ctx, scope, id)
	if err != nil {
		return nil, err
	}
	t := newTree()
	defer t.close()
	p, err := s.plan(ctx, scope, t, ops.inverse())
	if err != nil {
		return nil, err
	}
	if len(p.steps) == 0 {
		return nil, fmt.Errorf("there is nothing to revert: the files are already as they were before %s", done.ID)
	}
	for i, step := range p.steps {
		if p.drifted[step.Abs()] != "" {
			p.steps[i].Note = "it has changed since the commit, and this revert drops that edit too"
		}
	}
	return s.stage(ctx, scope, p.steps, Origin{Source: "revert_write", Summary: "revert: " + done.Summary})
}

func (ops Ops) inverse() Ops {
	inverse := slices.Clone(ops)
	for i, op := range ops {
		inverse[i].Old, inverse[i].New = op.New, op.Old
	}
	return inverse
}
