package layer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"understudy/executor"
	"understudy/executor/internal/guest"
	"understudy/executor/internal/shelf"
)

// A Freezer has a folder for each tree, with a slot for each copy. A slot holds these.
const (
	frozenTree   = "tree"
	frozenIndex  = "index"  // what tree holds; it is absent while that changes
	frozenDigest = "digest" // of the index
	frozenPins   = "pins"   // the path of the scratch folder of each container that has it, which outlasts a crash
)

// Freezer is a private folder that keeps copies of trees for lasting containers. A copy has nothing that its
// tree's mask hides, and never changes while a container has it. One that none has is brought up to date for the next.
type Freezer struct {
	Dir      string
	UID, GID int // of the workload
}

// frozenEntry is one path of a copy.
type frozenEntry struct {
	_       struct{} `cbor:",toarray"`
	Type    executor.Type
	Mode    fs.FileMode
	Version uint64
}

type frozenList map[string]frozenEntry

// frozenIndexFile is the content of frozenIndex.
type frozenIndexFile struct {
	Boot  string
	Paths frozenList
}

// bootID tells a copy from one that a power cut may have torn, since none is synced.
var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // only Linux has it
	return string(id)
})

// Freeze returns a tree that is read from a copy of t as it is now. The copy stays so for as long as the folder scratch exists.
func (f Freezer) Freeze(ctx context.Context, t *Tree, scratch string) (_ *Tree, warnings []string, err error) {
	bare := *t
	bare.Mask.Layers = nil // those never change
	m, err := NewManifest([]*Tree{&bare}, nil, f.UID, f.GID)
	if err != nil {
		return nil, nil, err
	}
	defer m.Close()
	items := withStandIns(m.Items, t)
	slots := filepath.Join(f.Dir, shelf.Key(t.Root, strconv.Itoa(f.UID)))
	if err := os.MkdirAll(slots, 0o700); err != nil {
		return nil, nil, err
	}
	lock := flock.New(slots + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, nil, err
	}
	defer lock.Close()
	s, err := f.slotWith(ctx, slots, t.Root, items)
	if err == nil {
		err = s.pin(scratch)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("copy %s, so that the sandbox keeps it as it is now: %w", t.Root, err)
	}
	frozen := *t
	frozen.frozen, frozen.Mask.Shared = s.path(frozenTree), nil
	return &frozen, m.Warnings, nil
}

// withStandIns adds an empty entry for each that the mask covers, so that a diff knows which folders hold more than the container sees.
func withStandIns(items []guest.Item, t *Tree) []guest.Item {
	folders := pathSet{}
	for i, item := range items {
		if folders[item.Path] = item.Type == executor.Dir; item.Version == 0 && item.Type != executor.Dir {
			items[i].Version = rand.Uint64() // it may change again with the same times
		}
	}
	for _, path := range slices.Concat(t.Mask.Hide, t.Mask.Blank) {
		switch {
		case !folders[filepath.Dir(path)]:
		case t.find(path) != nil:
			items = append(items, guest.Item{Path: path, Type: executor.Dir, Mode: 0o700})
		default:
			items = append(items, guest.Item{Path: path, Type: executor.File, Mode: 0o600, Open: opener(nil, 0, 0)})
		}
	}
	return items
}

func digestOf(items []guest.Item) string {
	parts := append(make([]byte, 0, 100*len(items)), bootID()...)
	for _, item := range items {
		parts = append(append(parts, item.Path...), 0)
		parts = append(strconv.AppendUint(append(parts, item.Type...), uint64(item.Mode), 8), 0)
		parts = append(strconv.AppendUint(parts, item.Version, 16), 0)
	}
	return fmt.Sprintf("%x", sha256.Sum256(parts))
}

// slotWith returns one that holds the items, and removes the others that no container has. The caller holds the lock.
func (f Freezer) slotWith(ctx context.Context, dir, root string, items []guest.Item) (chosen slot, err error) {
	digest, all := digestOf(items), slotsIn(dir)
	free := slices.DeleteFunc(slices.Clone(all), slot.isPinned)
	holdsThem := func(s slot) bool {
		saved, _ := os.ReadFile(s.path(frozenDigest))
		return string(saved) == digest
	}
	u := update{Freezer: f, root: root}
	switch i := slices.IndexFunc(all, holdsThem); {
	case i >= 0:
		chosen = all[i]
	case len(free) > 0:
		chosen, u.slot = free[0], free[0]
	default:
		made, err := os.MkdirTemp(dir, "")
		if chosen, u.slot = slot(made), slot(made); err != nil {
			return "", err
		}
		if len(all) > 0 {
			u.twin, u.inTwin = all[0], all[0].list()
		}
	}
	for _, s := range free {
		if s != chosen {
			_ = RemoveAll(string(s)) // or else the next start tries again
		}
	}
	if u.slot == "" {
		return chosen, nil
	}
	if err := u.run(ctx, items, digest); err != nil {
		return "", errors.Join(err, RemoveAll(string(chosen)))
	}
	return chosen, nil
}

// Collect removes the copies that no container has had for so long.
func (f Freezer) Collect(idle time.Duration) {
	for _, tree := range slotsIn(f.Dir) {
		lock := flock.New(string(tree) + ".lock")
		if isFree, _ := lock.TryLock(); !isFree {
			continue
		}
		for _, s := range slotsIn(string(tree)) {
			if info, err := os.Stat(s.path(frozenPins)); (err != nil || time.Since(info.ModTime()) > idle) && !s.isPinned() {
				_ = RemoveAll(string(s)) // or else the next collection tries again
			}
		}
		_ = lock.Close()
	}
}

type slot string

func slotsIn(dir string) (all []slot) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if e.IsDir() {
			all = append(all, slot(filepath.Join(dir, e.Name())))
		}
	}
	return all
}

func (s slot) path(name string) string { return filepath.Join(string(s), name) }

func (s slot) pin(scratch string) error {
	if err := os.MkdirAll(s.path(frozenPins), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.path(frozenPins), filepath.Base(scratch)), []byte(scratch), 0o600)
}

func (s slot) isPinned() (is bool) {
	entries, _ := os.ReadDir(s.path(frozenPins))
	for _, e := range entries {
		pin := filepath.Join(s.path(frozenPins), e.Name())
		scratch, _ := os.ReadFile(pin)
		if _, err := os.Lstat(string(scratch)); errors.Is(err, fs.ErrNotExist) {
			_ = os.Remove(pin)
		} else {
			is = true
		}
	}
	return is
}

// list returns nil for a slot that is not whole.
func (s slot) list() frozenList {
	var index frozenIndexFile
	if saved, err := os.ReadFile(s.path(frozenIndex)); err != nil || guest.Decode(saved, &index) != nil || index.Boot != bootID() {
		return nil
	}
	return index.Paths
}

// update brings one slot in line with a tree.
type update struct {
	Freezer
	root       string
	slot, twin slot // the twin, if set, is another copy, whose files are shared where they are the same
	inTwin     frozenList
}

func (u update) in(s slot, path string) string { return s.path(frozenTree) + path[len(u.root):] }

func (u update) run(ctx context.Context, items []guest.Item, digest string) error {
	had, wanted := u.slot.list(), make(frozenList, len(items))
	for _, item := range items {
		wanted[item.Path] = frozenEntry{Type: item.Type, Mode: item.Mode, Version: item.Version}
	}
	err := errors.Join(os.RemoveAll(u.slot.path(frozenDigest)), os.RemoveAll(u.slot.path(frozenIndex)))
	if had == nil {
		err = errors.Join(err, RemoveAll(u.slot.path(frozenTree)))
	}
	for _, path := range slices.Sorted(maps.Keys(had)) {
		isStillAFolder := had[path].Type == executor.Dir && wanted[path].Type == executor.Dir
		if had[path] != wanted[path] && !isStillAFolder && err == nil {
			err = os.RemoveAll(u.in(u.slot, path))
		}
	}
	for _, item := range items {
		if err = cmp.Or(err, ctx.Err()); err != nil || had[item.Path] == wanted[item.Path] {
			continue
		}
		if err = u.write(item, u.inTwin[item.Path] == wanted[item.Path]); errors.Is(err, fs.ErrNotExist) { // the host has removed it since it was listed
			delete(wanted, item.Path)
			err, digest = nil, ""
		}
	}
	if err != nil {
		return err
	}
	index, err := guest.Encode(frozenIndexFile{bootID(), wanted})
	if err = errors.Join(err, os.WriteFile(u.slot.path(frozenIndex), index, 0o600)); err != nil {
		return err
	}
	return os.WriteFile(u.slot.path(frozenDigest), []byte(digest), 0o600)
}

func (u update) write(item guest.Item, isInTwin bool) (err error) {
	path := u.in(u.slot, item.Path)
	switch {
	case item.Type == executor.Dir:
		err = errors.Join(os.MkdirAll(path, 0o700), os.Chmod(path, item.Mode|0o700))
	case item.Type == executor.File && isInTwin && os.Link(u.in(u.twin, item.Path), path) == nil:
		return nil
	default:
		err = copyItem(item, path)
	}
	if err == nil && os.Geteuid() == 0 && u.UID > 0 {
		err = os.Lchown(path, u.UID, u.GID)
	}
	return err
}

func copyItem(item guest.Item, to string) error {
	from, _, err := item.Open()
	if err != nil {
		return err
	}
	defer from.Close()
	if item.Type == executor.Symlink {
		target, err := io.ReadAll(from)
		return errors.Join(err, os.Symlink(string(target), to))
	}
	f, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, from)                 // a file system that can share blocks does so
	ownersShare := item.Mode&0o060<<3 | 0o400 // the copy's owner stands for the file's group too
	return errors.Join(err, f.Chmod(item.Mode|ownersShare), f.Close(), os.Chtimes(to, time.Time{}, time.Unix(0, item.Time)))
}
