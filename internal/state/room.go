package state

import (
	"context"
	"database/sql"
	"os"

	"understudy/internal/sys/inode"
)

const (
	// Deleting rows takes room too. So a file holds some back, for when the disk is full.
	reserveFile  = "reserve"
	reserveBytes = 8 << 20
	// With less than shortBytes free, what is discarded is deleted at once.
	shortBytes = 1 << 30
)

// keepReserve takes as much of the reserve as the disk has. A small disk gives a sixteenth.
func (db *DB) keepReserve() {
	var have int64
	if info, err := os.Stat(db.Path(reserveFile)); err == nil {
		have = info.Size()
	}
	if have == reserveBytes {
		return
	}
	free, total := inode.Room(db.dir)
	if want := min(reserveBytes, total/16, have+free); want > have {
		_ = inode.Allocate(db.Path(reserveFile), want) // the next process tries again
	}
}

// IsShortOfRoom reports whether the state's disk is nearly full.
func (db *DB) IsShortOfRoom() bool {
	free, total := inode.Room(db.dir)
	return total > 0 && free < shortBytes
}

// SpendReserve frees the reserve, for work that deletes things. done gives the disk the room that the database no longer needs.
func (db *DB) SpendReserve() (done func(context.Context) error) {
	_ = os.Remove(db.Path(reserveFile)) // there may be none
	return func(ctx context.Context) error {
		defer db.keepReserve()
		return db.giveBack(ctx)
	}
}

// giveBack cuts the free pages off the database. Each step takes room for a moment, so the first are small.
func (db *DB) giveBack(ctx context.Context) error {
	defer unbroken()()
	_, free, err := db.pages(ctx)
	for step, last := 64, free+1; err == nil && free > 0 && free < last; step = min(2*step, 8192) {
		if _, err = Rows(ctx, db, func(*sql.Rows) (bool, error) { return true, nil }, pragma("incremental_vacuum", step)); err != nil {
			return err
		}
		_, _ = db.ExecContext(ctx, `PRAGMA wal_checkpoint(PASSIVE)`) // it may lack room until a later step
		last = free
		_, free, err = db.pages(ctx)
	}
	return err
}
