// Package state opens the folder in which understudy keeps what outlives a
// process: a SQLite database and content-addressed blobs. Any number of servers
// and commands may use it at once.
package state

import (
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"modernc.org/sqlite"
)

//go:embed v*.sql
var scripts embed.FS

// Format is the version of the state that this program writes.
const Format = 8

// migration turns the format before n into n. A released one never changes.
func migration(n int) string {
	script, _ := scripts.ReadFile(fmt.Sprintf("v%d.sql", n)) // there is one for each
	return string(script)
}

const databaseFile = "state.db"

// DB is an open state folder.
type DB struct {
	*sql.DB
	dir      string
	file     fs.FileInfo // the database, as it was opened
	readBlob *sql.Stmt
}

// Open creates or upgrades the state in dir. A newer format is refused untouched.
func Open(ctx context.Context, dir string) (*DB, error) {
	db := &DB{dir: dir}
	err := db.open(ctx)
	if (isOutOfRoom(err) || couldNotWrite(err)) && os.Remove(db.Path(reserveFile)) == nil { // even to read, SQLite needs a few pages
		err = db.open(ctx)
	}
	if err = db.explain(err); errors.Is(err, ErrDamaged) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("open the state in %s (the config key state_dir moves it): %w", dir, err)
	}
	db.keepReserve()
	return db, nil
}

func connect(path, options string) (*sql.DB, error) {
	name := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: options}
	return sql.Open("sqlite", name.String())
}

func pragma(name string, value int) string { return fmt.Sprintf("PRAGMA %s = %d", name, value) }

func (db *DB) open(ctx context.Context) (err error) {
	if err := os.MkdirAll(db.dir, 0o700); err != nil {
		return err
	}
	db.DB, err = connect(db.Path(databaseFile), fmt.Sprintf("_txlock=immediate&_pragma=busy_timeout(%d)", Patience.Milliseconds())+
		"&_pragma=foreign_keys(1)&_pragma=synchronous(FULL)&_pragma=journal_size_limit(8388608)")
	if err != nil {
		return err
	}
	db.SetMaxIdleConns(8)
	if err = db.migrate(ctx); err == nil {
		db.readBlob, err = db.PrepareContext(ctx, `SELECT in_file, content FROM blobs WHERE digest = ?`)
	}
	if err == nil {
		db.file, err = os.Stat(db.Path(databaseFile))
	}
	if err != nil {
		return errors.Join(err, db.Close())
	}
	return nil
}

// Close ends this process's use of the state.
func (db *DB) Close() error {
	defer unbroken()() // the last to close locks the database for a moment
	return db.DB.Close()
}

func formatOf(ctx context.Context, conn *sql.DB) (format int, err error) {
	defer unbroken()() // so does the first to read
	if err = conn.QueryRowContext(ctx, "PRAGMA user_version").Scan(&format); format > Format {
		err = fmt.Errorf("it has format %d and this understudy knows up to %d; upgrade understudy", format, Format)
	}
	return format, err
}

func (db *DB) migrate(ctx context.Context) error {
	if format, err := formatOf(ctx, db.DB); err != nil || format == Format {
		return err
	}
	// Two processes that both switch a new database to WAL get SQLITE_BUSY at once.
	unlock, err := db.Lock(ctx, "format", "an upgrade of the state")
	if err != nil {
		return err
	}
	defer unlock()
	format, err := formatOf(ctx, db.DB)
	if err != nil || format == Format {
		return err
	}
	if err := os.Chmod(db.dir, 0o700); err != nil {
		return err
	}
	if _, err := db.ExecContext(ctx, "PRAGMA auto_vacuum = INCREMENTAL; VACUUM; PRAGMA journal_mode = WAL"); err != nil {
		return err
	}
	return db.Write(ctx, func(tx *sql.Tx) error { return upgrade(ctx, tx, format, Format) })
}

func upgrade(ctx context.Context, tx *sql.Tx, from, to int) error {
	for n := from + 1; n <= to; n++ {
		if _, err := tx.ExecContext(ctx, migration(n)); err != nil {
			return err
		}
	}
	_, err := tx.ExecContext(ctx, pragma("user_version", to))
	return err
}

// IsGone reports whether the database has been deleted or replaced since it was opened. No other process would then see what is written.
func (db *DB) IsGone() bool {
	now, err := os.Stat(db.Path(databaseFile))
	return db.file != nil && (errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, db.file))
}

// Path returns the path of something in the state folder.
func (db *DB) Path(names ...string) string {
	return filepath.Join(db.dir, filepath.Join(names...))
}

// Write runs fn in a transaction, which is on disk when Write returns nil.
func (db *DB) Write(ctx context.Context, fn func(*sql.Tx) error) error {
	defer unbroken()()
	if err := db.refuseIfLost(); err != nil {
		return err
	}
	tx, err := db.BeginTx(ctx, nil)
	if err == nil {
		defer tx.Rollback() //nolint:errcheck // fn's error or panic is the cause; SQLite may have rolled back already
		err = fn(tx)
	}
	if err == nil {
		err = tx.Commit()
	}
	if _, ofSQLite := errors.AsType[*sqlite.Error](err); ofSQLite {
		return fmt.Errorf("write to the state in %s: %w", db.dir, db.explain(err))
	} else if err != nil {
		return err
	}
	return db.refuseIfLost()
}

// ExecContext is Write for one statement.
func (db *DB) ExecContext(ctx context.Context, statement string, args ...any) (sql.Result, error) {
	defer unbroken()()
	if err := db.refuseIfLost(); err != nil {
		return nil, err
	}
	result, err := db.DB.ExecContext(ctx, statement, args...)
	if err != nil {
		return nil, db.explain(err)
	}
	return result, db.refuseIfLost()
}

// Rows runs a query, and returns what scan makes of each row.
func Rows[T any](ctx context.Context, db *DB, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, db.explain(err)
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
	return all, db.explain(rows.Err())
}

// NewID returns 16 random hex digits.
func NewID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}
