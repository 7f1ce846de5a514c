package state

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/policy"
)

// Patience is how long a call waits for a lock before it gives up.
const Patience = 30 * time.Second

// Claim is a lock on some folders, or on a name. A crash releases it.
type Claim struct {
	For   string   // what its holder does, as in "a commit"
	Paths []string // each stands for all below it too; none stands for everything

	PID   int
	Since time.Time
}

// Overlaps reports whether it covers any of some paths, or anything below one.
func (c Claim) Overlaps(paths []string) bool {
	return len(c.Paths) == 0 || len(paths) == 0 || slices.ContainsFunc(c.Paths, func(own string) bool {
		return slices.ContainsFunc(paths, func(other string) bool {
			own, other := text.AsInJSON(own), text.AsInJSON(other)
			return policy.Within(own, other) || policy.Within(other, own)
		})
	})
}

func (c Claim) String() string {
	return fmt.Sprintf("%s by process %d, begun at %s", c.For, c.PID, c.Since.Format(time.TimeOnly))
}

// ErrHeld is the cause of giving up on a lock.
var ErrHeld error = fault.Unavailable.Errorf("the lock is held")

type waitsKey struct{}

// WithWaits returns a context whose calls tell of a wait for a lock that has lasted a second.
func WithWaits(ctx context.Context, tell func(string)) context.Context {
	return context.WithValue(ctx, waitsKey{}, tell)
}

func tellOfWait(ctx context.Context, holder Claim, patience time.Duration) {
	message := fmt.Sprintf("waiting up to %v for %s", patience, holder)
	if tell, ok := ctx.Value(waitsKey{}).(func(string)); ok {
		tell(message)
	} else {
		slog.Info(message)
	}
}

// Lock excludes whoever else locks that name, in any process.
func (db *DB) Lock(ctx context.Context, name, purpose string) (unlock func(), err error) {
	return db.take(ctx, namedLocks+name, Claim{For: purpose}, Patience)
}

// Claim excludes every other claim that overlaps, in any process. It fails with ErrHeld once patience is spent.
func (db *DB) Claim(ctx context.Context, c Claim, patience time.Duration) (unlock func(), err error) {
	return db.take(ctx, claimsFolder, c, patience)
}

// The folders of the state that hold the notices of locks.
const (
	claimsFolder = "locks"
	namedLocks   = "locks-"
)

// Claims returns those that are held.
func (db *DB) Claims() (map[string]Claim, error) { return Notices[Claim](db, claimsFolder) }

// Own excludes whoever else would own the thing with that id, wherever its folders have moved.
func (db *DB) Own(ctx context.Context, id, purpose string, patience time.Duration) (unlock func(), err error) {
	return db.take(ctx, namedLocks+"owned", Claim{For: purpose, Paths: []string{string(filepath.Separator) + id}}, patience)
}

func (db *DB) take(ctx context.Context, folder string, c Claim, patience time.Duration) (unlock func(), err error) {
	began, told := time.Now(), false
	for {
		unlock, holder, err := db.try(folder, c)
		if isOutOfRoom(err) {
			unlock, holder, err = db.tryOnReserve(folder, c)
		}
		if err != nil {
			return nil, fmt.Errorf("take a lock in %s: %w", db.dir, db.explain(err))
		}
		waited := time.Since(began)
		switch {
		case unlock != nil:
			return unlock, nil
		case waited >= patience:
			return nil, fmt.Errorf("gave up after %v: %w for %s; if that is suspended, resume it or end it", patience, ErrHeld, holder)
		case waited >= time.Second && !told:
			tellOfWait(ctx, holder, patience)
			told = true
		}
		select {
		case <-time.After(time.Millisecond + rand.N(10*time.Millisecond)):
		case <-ctx.Done():
			return nil, fmt.Errorf("%w, while it waited for %s", context.Cause(ctx), holder)
		}
	}
}

// try posts the claim, and then looks for rivals. Of two that post at once, at least one sees the other and withdraws.
func (db *DB) try(folder string, c Claim) (unlock func(), holder Claim, err error) {
	if holder, isHeld, err := db.rival(folder, c, ""); isHeld || err != nil {
		return nil, holder, err
	}
	done := unbroken()
	notice, err := db.NewNotice(folder)
	if err != nil {
		done()
		return nil, holder, err
	}
	withdraw := func() {
		notice.Close()
		done()
	}
	c.PID, c.Since = os.Getpid(), time.Now()
	writeErr := notice.Write(c)
	holder, isHeld, err := db.rival(folder, c, notice.ID)
	if err = errors.Join(writeErr, err); isHeld || err != nil {
		withdraw()
		return nil, holder, err
	}
	return withdraw, c, nil
}

// tryOnReserve lends the reserve to the claim's notice alone. The work under the claim must not eat it.
func (db *DB) tryOnReserve(folder string, c Claim) (unlock func(), holder Claim, err error) {
	_ = os.Remove(db.Path(reserveFile)) // there may be none
	defer db.keepReserve()
	return db.try(folder, c)
}

func (db *DB) rival(folder string, c Claim, ownID string) (holder Claim, found bool, err error) {
	posted, err := Notices[Claim](db, folder)
	for id, other := range posted {
		if id != ownID && c.Overlaps(other.Paths) && (!found || other.Since.Before(holder.Since)) {
			holder, found = other, true
		}
	}
	return holder, found, err
}
