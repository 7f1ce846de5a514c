package change

import (
	"context"
	"database/sql"
	"errors"

	"understudy/policy"
)

// Discarded is the result of a discard.
type Discarded struct {
	Discarded bool `json:"discarded"`
	Files     int  `json:"files"`
	Remaining int  `json:"remaining,omitempty"` // files of the change that are still staged
	Changes   int  `json:"changes,omitempty"`   // if all were discarded
}

// Discard drops a change or one op of it.
func (s *Store) Discard(ctx context.Context, scope *policy.Scope, id string) (*Discarded, error) {
	room := s.makeRoom()
	defer room.free(ctx)
	unlock, err := s.lock(ctx, scope, "a discard")
	if err != nil {
		return nil, err
	}
	defer unlock()
	sel, err := s.Find(ctx, scope, id)
	if err != nil {
		return nil, err
	}
	ops := sel.toDiscard()
	room.take(ops)
	result := &Discarded{Discarded: true, Files: len(ops.Files())}
	result.Remaining = len(sel.Ops.Files()) - result.Files
	return result, s.db.Write(ctx, func(tx *sql.Tx) error { return unstage(ctx, tx, sel.Change, ops) })
}

// DiscardAll drops every change that List returns.
func (s *Store) DiscardAll(ctx context.Context, scope *policy.Scope) (*Discarded, error) {
	room := s.makeRoom()
	defer room.free(ctx)
	unlock, err := s.lock(ctx, scope, "a discard")
	if err != nil {
		return nil, err
	}
	defer unlock()
	changes, err := s.List(ctx, scope)
	if err != nil {
		return nil, err
	}
	result := &Discarded{Discarded: len(changes) > 0, Changes: len(changes)}
	return result, s.db.Write(ctx, func(tx *sql.Tx) (err error) {
		for _, c := range changes {
			result.Files += len(c.Ops.Files())
			room.take(c.Ops)
			err = errors.Join(err, unstage(ctx, tx, c, c.Ops))
		}
		return err
	})
}
