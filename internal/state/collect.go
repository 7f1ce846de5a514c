package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/docker/go-units"
)

// Retention says how long the state keeps things, and in how much room.
type Retention struct {
	TTL      time.Duration
	MaxBytes int64
}

// Every is the time between two collections.
func (r Retention) Every() time.Duration { return max(min(r.TTL, 10*time.Minute), time.Second) }

// Cutoff says what is old enough to go.
type Cutoff struct {
	Work    time.Time // outputs, jobs, transcripts and caches
	Commits time.Time
}

// Keeper holds a part of the state.
type Keeper interface {
	Collect(ctx context.Context, before Cutoff) error
}

// Collect deletes what has expired and then, while the state is past its size, the oldest of the rest.
// A commit stays for the TTL at least, and work for one interval. It does nothing if any process has lately done so.
func (db *DB) Collect(ctx context.Context, r Retention, keepers ...Keeper) error {
	now, marker := time.Now(), db.Path("collected")
	if info, err := os.Stat(marker); err == nil && now.Sub(info.ModTime()).Abs() < r.Every() {
		return nil
	}
	_ = os.WriteFile(marker, []byte{'\n'}, 0o600) // a full disk is no reason not to collect
	before := Cutoff{Work: now.Add(-r.TTL)}
	for age := 10 * 365 * 24 * time.Hour; ; age /= 2 {
		var err error
		for _, k := range keepers {
			err = errors.Join(err, k.Collect(ctx, before))
		}
		if errors.Is(err, ErrHeld) { // the rest must not go in its place
			return nil
		}
		size, sizeErr := db.Size(ctx)
		if err = errors.Join(err, sizeErr); err != nil || size <= r.MaxBytes {
			return errors.Join(err, db.shrink(ctx))
		}
		if age < r.Every() {
			return errors.Join(db.shrink(ctx), fmt.Errorf("%s holds %s, past limits.max_state_bytes, in staged changes and recent commits; discard some, or raise the limit",
				db.dir, units.BytesSize(float64(size))))
		}
		before = Cutoff{Work: now.Add(-min(age, r.TTL)), Commits: now.Add(-max(age, r.TTL))}
	}
}

// Containers starts the names of the folders that the executor uses, and collects.
const Containers = "containers"

// Size returns the bytes that the state uses, but for those folders.
func (db *DB) Size(ctx context.Context) (int64, error) {
	size, _, err := db.pages(ctx)
	return size + sizeOfFolders(db.dir), err
}

func sizeOfFolders(dir string) (size int64) {
	_ = filepath.WalkDir(dir+"/", func(path string, e fs.DirEntry, err error) error {
		if strings.HasPrefix(path, filepath.Join(dir, Containers)) && e != nil && e.IsDir() {
			return fs.SkipDir
		}
		if err == nil && e.Type().IsRegular() && filepath.Dir(path) != dir {
			if info, err := e.Info(); err == nil { // or else it has just gone
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

func (db *DB) pages(ctx context.Context) (usedBytes, freeBytes int64, err error) {
	err = db.QueryRowContext(ctx, `SELECT (page_count - freelist_count) * page_size, freelist_count * page_size
		FROM pragma_page_count, pragma_freelist_count, pragma_page_size`).Scan(&usedBytes, &freeBytes)
	return usedBytes, freeBytes, err
}

// shrink gives the database's free pages back once they are most of it. Until then, new rows reuse them.
func (db *DB) shrink(ctx context.Context) error {
	used, free, err := db.pages(ctx)
	if err == nil && free > max(used, 8<<20) {
		return db.giveBack(ctx)
	}
	return err
}

// RemoveOlder deletes the files in a folder of the state that were last written before cutoff.
func (db *DB) RemoveOlder(folder string, cutoff time.Time, spare func(name string) bool) error {
	entries, err := os.ReadDir(db.Path(folder))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, e := range entries {
		if info, statErr := e.Info(); statErr == nil && info.ModTime().Before(cutoff) && (spare == nil || !spare(e.Name())) {
			err = errors.Join(err, os.RemoveAll(db.Path(folder, e.Name())))
		}
	}
	return err
}
