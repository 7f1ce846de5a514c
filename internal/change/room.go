package change

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"understudy/internal/state"
)

// stagings is the folder of the notices that say since when content is being saved, whose ops are yet to be.
const stagings = "stagings"

// spareContent keeps what is saved from now on until done, though no op names it yet. A lock does so too.
func (s *Store) spareContent() (done func()) { return s.db.Announce(stagings, time.Now()) }

// room frees the content of what is dropped at once, if the state's disk is nearly full. Otherwise Collect does so in time.
type room struct {
	db       *state.DB
	giveBack func(context.Context) error // nil unless the disk is nearly full
	dropped  []string
}

func (s *Store) makeRoom() *room {
	r := &room{db: s.db}
	if s.db.IsShortOfRoom() {
		r.giveBack = s.db.SpendReserve()
	}
	return r
}

func (r *room) take(ops Ops) {
	for _, op := range ops {
		r.dropped = append(r.dropped, op.Old.Digest, op.New.Digest)
	}
}

func (r *room) free(ctx context.Context) {
	if r.giveBack == nil {
		return
	}
	ctx = context.WithoutCancel(ctx)
	cutoff, err := r.oldestWork()
	if err == nil {
		err = errors.Join(r.db.DropBlobs(ctx, r.dropped, cutoff), r.db.CollectBlobs(ctx, time.Now().Add(-blobGrace)))
	}
	if err = errors.Join(err, r.giveBack(ctx)); err != nil {
		slog.Warn("the room of what was dropped is not yet free", "cause", err)
	}
}

// oldestWork returns the time since which some process may have saved content that it is yet to name.
func (r *room) oldestWork() (time.Time, error) {
	announced, noticeErr := state.Notices[time.Time](r.db, stagings)
	claims, claimErr := r.db.Claims()
	began := slices.Collect(maps.Values(announced))
	for _, c := range claims {
		began = append(began, c.Since)
	}
	if len(began) == 0 {
		return time.Now().Add(time.Millisecond), errors.Join(noticeErr, claimErr) // the times of blobs are rounded down
	}
	const lag = time.Second // of a file's time
	return slices.MinFunc(began, time.Time.Compare).Add(-lag), errors.Join(noticeErr, claimErr)
}
