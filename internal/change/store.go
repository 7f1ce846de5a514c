package change

import (
	"context"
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
	db       *state.DB
	ttl      time.Duration
	patience time.Duration // with a lock

	// afterStep, if set, is called after each step of a commit. Tests fail or crash there.
	afterStep func() error
}

// NewStore returns a store whose staged changes expire after ttl or, if that is zero, never.
func NewStore(db *state.DB, ttl time.Duration) *Store {
	return &Store{db: db, ttl: ttl, patience: state.Patience}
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

// Last stands for the id of the newest change.
const Last = "last"

func (s *Store) newest(ctx context.Context, scope *policy.Scope) (Selection, error) {
	rows, err := s.changeRows(ctx, `TRUE`)
	if err != nil {
		return Selection{}, err
	}
	for _, row := range rows {
		if !visible(scope, row.folders) {
			continue
		}
		if err := s.fill(ctx, row.Change); err != nil || len(row.Ops) > 0 {
			return Selection{Change: row.Change}, err
		}
	}
	return Selection{}, fault.NotFound.Errorf("nothing is staged").Then(advice.Stage)
}

// shownIDLength is how much of an id the command line shows.
const shownIDLength = 8

// Find returns the change or op whose id is, or alone starts with, id.
func (s *Store) Find(ctx context.Context, scope *policy.Scope, id string) (Selection, error) {
	if id == "" {
		return Selection{}, fault.NotFound.Errorf("the id is empty").Then(advice.ListStaged)
	}
	if err := s.follow(ctx, scope); err != nil {
		return Selection{}, err
	}
	if id == Last {
		return s.newest(ctx, scope)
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
	case len(rows) == 1 && strings.HasPrefix(rows[0].ID, id) && len(id) >= shownIDLength && !visible(scope, rows[0].folders):
		return Selection{}, fault.Denied.Errorf("change %s is outside the roots; work on it from a folder that holds %s", id, commonPath(rows[0].folders))
	}
	return Selection{}, fault.NotFound.Errorf("unknown id %q: it was committed, discarded, expired or never staged", text.Shorten(id, 40)).Then(advice.ListStaged)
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
