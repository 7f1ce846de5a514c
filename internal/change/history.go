package change

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"understudy/internal/state"
	"understudy/internal/sys/fault"
	"understudy/internal/sys/gitrepo"
	"understudy/internal/text"
	"understudy/internal/text/advice"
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

	folders  []string
	phase    string
	isUndo   bool
	approved string // as in CommitRequest
}

// IsUndo tells an undo from a commit and from a redo.
func (c *Commit) IsUndo() bool { return c.isUndo }

func (s *Store) commitRows(ctx context.Context, condition string, args ...any) ([]*Commit, error) {
	return state.Rows(ctx, s.db, func(rows *sql.Rows) (*Commit, error) {
		var (
			c       Commit
			folders string
		)
		err := rows.Scan(&c.ID, &c.Path, &c.CommittedAt, &c.Summary, &c.Files, &c.Undoes, &c.UndoneBy, &folders, &c.phase, &c.isUndo)
		c.folders = splitList(folders)
		return &c, err
	}, `SELECT id, path, committed_at, summary, files, undoes, undone_by, folders, phase, is_undo FROM commits
		WHERE `+condition+` ORDER BY seq DESC`, args...)
}

// Commits returns the commits, newest first.
func (s *Store) Commits(ctx context.Context, scope *policy.Scope) ([]*Commit, error) {
	commits, err := s.allCommits(ctx, scope, `TRUE`)
	return slices.DeleteFunc(commits, func(c *Commit) bool { return !visible(scope, c.folders) }), err
}

const isApplied = `phase IN ('applied', 'done')`

func (s *Store) allCommits(ctx context.Context, scope *policy.Scope, condition string) ([]*Commit, error) {
	if err := s.follow(ctx, scope); err != nil {
		return nil, err
	}
	return s.commitRows(ctx, isApplied+` AND `+condition)
}

// latest returns the newest commit of the project that changed a file, and is neither undone nor an undo. It fails if that reaches beyond the scope.
func (s *Store) latest(ctx context.Context, scope *policy.Scope) (*Commit, error) {
	commits, err := s.allCommits(ctx, scope, `EXISTS (SELECT 1 FROM ops WHERE owner = commits.id)`)
	if err != nil {
		return nil, err
	}
	for _, c := range commits {
		if c.isUndo || c.UndoneBy != "" {
			continue
		}
		if visible(scope, c.folders) {
			return c, nil
		}
		roots, err := state.Rows(ctx, s.db, func(rows *sql.Rows) (root string, err error) {
			err = rows.Scan(&root)
			return root, err
		}, `SELECT DISTINCT root FROM ops WHERE owner = ?`, c.ID)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(roots, func(root string) bool { return isOfTheSameProject(scope, root) }); i >= 0 {
			return nil, fmt.Errorf("nothing was undone: the latest commit, %s (%s), wrote beyond these roots; undo it from %s, or give the id of another",
				c.ID, text.Shorten(c.Summary, 60), commonPath(roots))
		}
	}
	return nil, fault.NotFound.Errorf("there is no commit to undo in these roots").Then(advice.ListCommits)
}

// isOfTheSameProject reports whether a folder holds a root, lies in one, or is in the same repository as one.
func isOfTheSameProject(scope *policy.Scope, dir string) bool {
	theirs, inRepo := gitrepo.Find(dir)
	return slices.ContainsFunc(scope.Tops(), func(root string) bool {
		ours, _ := gitrepo.Find(root)
		return policy.Within(dir, root) || policy.Within(root, dir) || inRepo && ours == theirs
	})
}

// FindCommit returns a commit and its ops, by a unique prefix of its id, with or
// without "commit_". With no id it is the latest that is neither undone nor an undo.
func (s *Store) FindCommit(ctx context.Context, scope *policy.Scope, id string) (*Commit, Ops, error) {
	c, err := s.findCommit(ctx, scope, id)
	if err != nil {
		return nil, nil, err
	}
	ops, err := s.readOps(ctx, c.ID)
	return c, ops, err
}

func (s *Store) findCommit(ctx context.Context, scope *policy.Scope, id string) (*Commit, error) {
	if id == "" || id == Last {
		return s.latest(ctx, scope)
	}
	found, err := s.Commits(ctx, scope)
	found = slices.DeleteFunc(found, func(c *Commit) bool {
		return !strings.HasPrefix(c.ID, CommitPrefix+strings.TrimPrefix(id, CommitPrefix))
	})
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, fault.NotFound.Errorf("unknown commit id %q", text.Shorten(id, 40)).Then(advice.ListCommits)
	case len(found) > 1:
		return nil, fmt.Errorf("%d commit ids start with %q; give more of it", len(found), id)
	}
	return found[0], nil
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
	unlock, err := s.lock(ctx, scope, "an undo")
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
	// A file that has since come to be denied is put back if it is as the commit left it. Force would store what it holds now.
	if err := ops.Permitted(scope); err != nil && force {
		return nil, fmt.Errorf("nothing was written: %w", err)
	}
	verb := map[bool]string{false: "undo: ", true: "redo: "}[done.isUndo]
	c := &Commit{ID: CommitPrefix + state.NewID(), Undoes: done.ID, isUndo: !done.isUndo, Summary: verb + done.Summary}
	if done.Undoes != "" {
		_, summary, _ := strings.Cut(done.Summary, ": ")
		c.Summary = verb + summary
	}
	alreadyUndone := fmt.Errorf("%s was already undone by %s, and undoing that one redoes it", done.ID, done.UndoneBy)
	if done.UndoneBy != "" && ops.inverse().areInTheProject() {
		return nil, alreadyUndone
	}
	p, err := s.write(ctx, c, ops.inverse(), force, advice.Force, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE commits SET undone_by = ? WHERE id = ?`, c.ID, done.ID)
		return err
	})
	if err != nil && done.UndoneBy != "" {
		return nil, fmt.Errorf("%w (%w)", alreadyUndone, err)
	} else if err != nil {
		return nil, err
	}
	return &Undone{
		Path: c.Path, Files: c.Files, Drifted: len(p.drifted) > 0, UndoCommitID: c.ID, Summary: c.Summary, Remarks: p.remarks(),
		Deleted: slices.ContainsFunc(p.steps, func(op Op) bool { return op.Kind() == Delete }),
		Note:    strings.Join(append(p.remarks(), advice.Of(ctx).Say(advice.Redo, advice.Facts{ID: c.ID})), " "),
	}, nil
}

// Revert stages the reverse of a commit, merged with what has been done since. It fails with fault.Conflict if that overlaps.
func (s *Store) Revert(ctx context.Context, scope *policy.Scope, id string) (*Change, error) {
	defer s.spareContent()()
	done, ops, err := s.FindCommit(ctx, scope, id)
	if err != nil {
		return nil, err
	}
	switch ops, _, err = s.merged(ctx, scope, allOf(&Change{Ops: ops.inverse()})); {
	case err != nil:
		return nil, fmt.Errorf("nothing was staged: %w", err)
	case len(ops) == 0:
		return nil, fmt.Errorf("there is nothing to revert: the files are already as they were before %s", done.ID)
	}
	return s.stage(ctx, scope, ops, Origin{Source: "revert_write", Summary: "revert: " + done.Summary})
}

func (ops Ops) inverse() Ops {
	inverse := slices.Clone(ops)
	for i, op := range ops {
		inverse[i].Old, inverse[i].New = op.New, op.Old
		inverse[i].restores = true
		inverse[i].oldCarried, inverse[i].newCarried = op.newCarried, op.oldCarried
	}
	return inverse
}
