package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"understudy/internal/sys/fault"
)

// Check reads the whole database, and fails with ErrDamaged if any of it is unsound.
func (db *DB) Check(ctx context.Context) error {
	var verdict string
	if err := db.QueryRowContext(ctx, "PRAGMA integrity_check(1)").Scan(&verdict); err != nil || verdict == "ok" {
		return db.explain(err)
	}
	return db.errDamaged(errors.New(strings.Join(strings.Fields(verdict), " ")))
}

// Repaired says what a repair saved.
type Repaired struct {
	Kept        string `json:"damaged_copy"`
	Changes     int    `json:"changes"`
	Commits     int    `json:"commits"`
	LostChanges int    `json:"lost_changes"` // at least; of some, no trace may be left
	LostCommits int    `json:"lost_commits"`
}

const repairLock = "repair"

// refuseIfLost fails where what is written would not be in the database that others open next.
func (db *DB) refuseIfLost() error {
	if repairs, _ := Notices[Claim](db, namedLocks+repairLock); len(repairs) > 0 {
		return fault.Unavailable.Errorf("the state in %s is being repaired; try again", db.dir)
	}
	if db.IsGone() {
		return db.errGone()
	}
	return nil
}

// Repair puts in place of the database in dir one with all that can be read of it, and keeps a copy as it was.
// A change or a commit is saved whole or not at all. Servers that have the old one open move to the new.
func Repair(ctx context.Context, dir string) (*Repaired, error) {
	db := &DB{dir: dir}
	const purpose = "a repair of the state"
	unclaim, err := db.Claim(ctx, Claim{For: purpose}, Patience) // no commit may be under way
	if err != nil {
		return nil, err
	}
	defer unclaim()
	for _, name := range []string{"format", repairLock} {
		unlock, err := db.Lock(ctx, name, purpose)
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	path := db.Path(databaseFile)
	result, read, fresh := &Repaired{Kept: path + ".damaged-" + time.Now().Format("20060102-150405.000")}, path+".read", path+".repaired"
	defer removeDatabase(read)
	defer removeDatabase(fresh)
	removeDatabase(read)
	removeDatabase(fresh)
	if err := errors.Join(copyDatabase(path, result.Kept), copyDatabase(path, read)); err != nil { // SQLite writes to what it opens
		return nil, fmt.Errorf("copy the damaged database: %w", err)
	}
	if err := rebuild(ctx, read, fresh, result); err != nil {
		return nil, fmt.Errorf("repair %s: %w", path, err)
	}
	removeLogs(path)
	return result, os.Rename(fresh, path)
}

func removeDatabase(path string) {
	removeLogs(path)
	_ = os.Remove(path)
}

// removeLogs removes those of SQLite's files beside a database that are there.
func removeLogs(path string) {
	for _, ending := range []string{"-wal", "-shm", "-journal"} {
		_ = os.Remove(path + ending)
	}
}

func copyDatabase(from, to string) error {
	if err := copyFile(from+"-wal", to+"-wal"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return copyFile(from, to)
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Sync(), target.Close())
}

func rebuild(ctx context.Context, from, to string, result *Repaired) error {
	damaged, err := connect(from, "_pragma=writable_schema(1)") // with that, SQLite reads a file that is shorter than its header says
	if err != nil {
		return err
	}
	defer damaged.Close()
	format, err := formatOf(ctx, damaged)
	if format > Format {
		return err
	} else if format <= 0 { // nothing can be read
		format = Format
	}
	fresh, err := connect(to, "_pragma=auto_vacuum(2)")
	if err != nil {
		return err
	}
	defer fresh.Close()
	tx, err := fresh.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // the file is removed
	s := &salvage{ctx: ctx, from: damaged, to: tx}
	if err := upgrade(ctx, tx, 0, format); err != nil {
		return err
	}
	if err := s.copyTables(); err != nil {
		return err
	}
	if err := upgrade(ctx, tx, format, Format); err != nil {
		return err
	}
	if err := errors.Join(s.dropWhatIsNotWhole(result), ctx.Err()); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	_, err = fresh.ExecContext(ctx, "PRAGMA journal_mode = WAL")
	return err
}

func firstColumn(ctx context.Context, tx *sql.Tx, query string) (values []string, err error) {
	rows, err := tx.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var value string
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}
