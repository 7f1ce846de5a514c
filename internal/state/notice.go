package state

import (
	"encoding/json"
	"errors"
	"os"
	"strings"

	"github.com/gofrs/flock"
)

// Notice tells other processes of something that lasts no longer than this one. It is not synced, since a crash ends it anyway.
type Notice struct {
	ID string

	db     *DB
	folder string
	lock   *flock.Flock
}

// The files of a notice, besides its lock, which has the bare id.
const (
	noticeText   = ".json"
	noticeSignal = ".signal"
)

// NewNotice starts one in a folder of the state. Others see it once it is written.
func (db *DB) NewNotice(folder string) (*Notice, error) {
	if err := os.MkdirAll(db.Path(folder), 0o700); err != nil {
		return nil, err
	}
	id := NewID()
	lock := flock.New(db.Path(folder, id))
	return &Notice{ID: id, db: db, folder: folder, lock: lock}, lock.Lock()
}

// Announce posts a notice until withdraw, unless the disk has no room for one.
func (db *DB) Announce(folder string, content any) (withdraw func()) {
	notice, err := db.NewNotice(folder)
	if err != nil {
		return func() {}
	}
	_ = notice.Write(content)
	return notice.Close
}

// Write replaces what the notice says.
func (n *Notice) Write(content any) error {
	data, err := json.Marshal(content)
	if err != nil {
		return err
	}
	path := n.lock.Path()
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path+noticeText)
}

// Signalled reports whether any process has called Signal for it.
func (n *Notice) Signalled() bool {
	_, err := os.Stat(n.lock.Path() + noticeSignal)
	return err == nil
}

// Close takes it down.
func (n *Notice) Close() { removeNotice(n.lock) }

func removeNotice(lock *flock.Flock) {
	for _, ending := range []string{noticeText, noticeSignal, ".new"} {
		_ = os.Remove(lock.Path() + ending) // most are not there
	}
	_ = lock.Close()
	_ = os.Remove(lock.Path())
}

// Signal marks a notice for its owner to see. The id must be one that Notices has given.
func (db *DB) Signal(folder, id string) error {
	return os.WriteFile(db.Path(folder, id+noticeSignal), nil, 0o600)
}

// Notices returns by id those of a folder whose processes live, and removes the others.
func Notices[T any](db *DB, folder string) (map[string]T, error) {
	entries, err := os.ReadDir(db.Path(folder))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	all := map[string]T{}
	for _, entry := range entries {
		id, isText := strings.CutSuffix(entry.Name(), noticeText)
		if !isText {
			continue
		}
		lock := flock.New(db.Path(folder, id))
		if isFree, _ := lock.TryRLock(); isFree { // it makes the lock anew if the owner has just removed that
			removeNotice(lock)
			continue
		}
		var content T
		data, readErr := os.ReadFile(lock.Path() + noticeText)
		if readErr == nil && json.Unmarshal(data, &content) == nil { // or else it has just gone
			all[id] = content
		}
	}
	return all, err
}
