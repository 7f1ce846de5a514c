package state

import (
	"errors"
	"fmt"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"understudy/internal/sys/fault"
)

// ErrDamaged marks a database that SQLite cannot make sense of.
var ErrDamaged = errors.New("`understudy doctor --repair` saves what can be read, and keeps the damaged file")

// codeOf returns SQLite's primary code, or zero for another error.
func codeOf(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}

func isOutOfRoom(err error) bool {
	return codeOf(err) == sqlite3.SQLITE_FULL || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// couldNotWrite is for the failures whose cause SQLite does not pass on.
func couldNotWrite(err error) bool {
	return codeOf(err) == sqlite3.SQLITE_IOERR || codeOf(err) == sqlite3.SQLITE_CANTOPEN
}

// explain adds the likely cause, and the way out.
func (db *DB) explain(err error) error {
	switch code := codeOf(err); {
	case errors.Is(err, ErrDamaged), errors.Is(err, errFull):
		return err
	case code == sqlite3.SQLITE_CORRUPT, code == sqlite3.SQLITE_NOTADB:
		return db.errDamaged(err)
	case code == sqlite3.SQLITE_BUSY:
		return fault.Unavailable.Errorf("%w; another understudy has been writing to it for %v, and may be suspended", err, Patience)
	case isOutOfRoom(err):
		return fmt.Errorf("%w; %w", err, errFull)
	case couldNotWrite(err):
		return fmt.Errorf("%w; see whether its disk is full or read-only", err)
	}
	return err
}

var errFull = errors.New("the state's disk is full, and `understudy discard` or `understudy cache clear` makes room")

func (db *DB) errDamaged(cause error) error {
	return fault.Unavailable.Errorf("%s is damaged (%w); %w", db.Path(databaseFile), cause, ErrDamaged)
}

func (db *DB) errGone() error {
	return fault.Unavailable.Errorf("the state in %s was deleted or replaced while this ran, so nothing more is kept there; try again", db.dir)
}
