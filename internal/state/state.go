// Package state opens the folder in which understudy keeps what outlives a
// process: a SQLite database and content-addressed blobs. Any number of servers
// and commands may use it at once.
package state

import (
	"context"
	"crypto/rand"
	"database/sql"
	_ "embed"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

//go:embed v1.sql
var v1 string

//go:embed v2.sql
var v2 string

//go:embed v3.sql
var v3 string

//go:embed v4.sql
var v4 string

//go:embed v5.sql
var v5 string

//go:embed v6.sql
var v6 string

//go:embed v7.sql
var v7 string

// migrations[n] turns format n into format n+1. Released ones never change.
var migrations = []string{v1, v2, v3, v4, v5, v6, v7}

// DB is an open state folder.
type DB struct {
	*sql.DB
	dir      string
	readBlob *sql.Stmt
}

// Open creates or upgrades the state in dir. A newer format is refused untouched.
func Open(ctx context.Context, dir string) (*DB, error) {
	db, err := open(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("open the state in %s (the config key state_dir moves it): %w", dir, explain(err))
	}
	return db, nil
}

func open(ctx context.Context, dir string) (*DB, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	name := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(filepath.Join(dir, "state.db")),
		RawQuery: "_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=foreign_keys(1)&_pragma=synchronous(FULL)&_pragma=journal_size_limit(8388608)"}
	conn, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, err
	}
	db := &DB{DB: conn, dir: dir}
	conn.SetMaxIdleConns(8)
	if err = db.migrate(ctx); err == nil {
		db.readBlob, err = conn.PrepareContext(ctx, `SELECT in_file, content FROM blobs WHERE digest = ?`)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return db, nil
}

func (db *DB) migrate(ctx context.Context) error {
	// Two processes that both switch a new database to WAL get SQLITE_BUSY at once.
	unlock, err := db.Lock(ctx, "format")
	if err != nil {
		return err
	}
	defer unlock()
	var format int
	switch err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&format); {
	case err != nil:
		return err
	case format > len(migrations):
		return fmt.Errorf("it has format %d and this understudy knows up to %d; upgrade understudy", format, len(migrations))
	case format == len(migrations):
		return nil
	}
	if err := os.Chmod(db.dir, 0o700); err != nil {
		return err
	}
	if _, err := db.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
		return err
	}
	return db.Write(ctx, func(tx *sql.Tx) error {
		for _, script := range migrations[format:] {
			if _, err := tx.ExecContext(ctx, script); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, fmt.Sprintf("PRAGMA user_version = %d", len(migrations)))
		return err
	})
}

// Path returns the path of something in the state folder.
func (db *DB) Path(names ...string) string {
	return filepath.Join(db.dir, filepath.Join(names...))
}

// Write runs fn in a transaction, which is on disk when Write returns nil.
func (db *DB) Write(ctx context.Context, fn func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err == nil {
		defer tx.Rollback() //nolint:errcheck // fn's error or panic is the cause; SQLite may have rolled back already
		err = fn(tx)
	}
	if err == nil {
		err = tx.Commit()
	}
	if _, ofSQLite := errors.AsType[*sqlite.Error](err); ofSQLite {
		return fmt.Errorf("write to the state in %s: %w", db.dir, explain(err))
	}
	return err
}

// explain adds the likely cause to SQLite's word for a write that failed.
func explain(err error) error {
	if e, ok := errors.AsType[*sqlite.Error](err); ok && (e.Code()&0xff == sqlite3.SQLITE_IOERR || e.Code()&0xff == sqlite3.SQLITE_CANTOPEN) {
		return fmt.Errorf("%w; see whether its disk is full or read-only", err)
	}
	return err
}

// Lock takes a lock that excludes other goroutines and processes, and that a crash releases.
func (db *DB) Lock(ctx context.Context, name string) (unlock func(), err error) {
	lock := flock.New(db.Path(name + ".lock"))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("take the %s lock: %w", name, err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// Rows runs a query, and returns what scan makes of each row.
func Rows[T any](ctx context.Context, db *DB, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		one, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

// NewID returns 16 random hex digits.
func NewID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}
