package change

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"time"

	"understudy/internal/state"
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
	defer s.makeRoom(ctx)()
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
	result := &Discarded{Discarded: true, Files: len(ops.Files())}
	result.Remaining = len(sel.Ops.Files()) - result.Files
	return result, s.db.Write(ctx, func(tx *sql.Tx) error { return unstage(ctx, tx, sel.Change, ops) })
}

// DiscardAll drops every change that List returns.
func (s *Store) DiscardAll(ctx context.Context, scope *policy.Scope) (*Discarded, error) {
	defer s.makeRoom(ctx)()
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
			err = errors.Join(err, unstage(ctx, tx, c, c.Ops))
		}
		return err
	})
}

// stagings is the folder of the notices that say since when content is being saved, whose ops are yet to be.
const stagings = "stagings"

// makeRoom does nothing unless the state's disk is nearly full. It then frees the reserve, and done deletes at once all content that nothing needs.
func (s *Store) makeRoom(ctx context.Context) (done func()) {
	if !s.db.IsShortOfRoom() {
		return func() {}
	}
	giveBack := s.db.SpendReserve()
	return func() {
		ctx := context.WithoutCancel(ctx)
		if err := errors.Join(s.collectUnneeded(ctx), giveBack(ctx)); err != nil {
			slog.Warn("the room of what was dropped is not yet free", "cause", err)
		}
	}
}

func (s *Store) collectUnneeded(ctx context.Context) error {
	cutoff := time.Now()
	underWay, err := state.Notices[time.Time](s.db, stagings)
	if err != nil {
		return err
	}
	cutoff = cutoff.Add(time.Millisecond) // the times of blobs are rounded down
	for _, began := range underWay {
		if began = began.Add(-time.Second); began.Before(cutoff) { // a file's time may lag
			cutoff = began
		}
	}
	return s.db.CollectBlobs(ctx, cutoff)
}
