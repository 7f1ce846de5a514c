package lasting

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"understudy/internal/sandbox"
	"understudy/internal/state"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

// The state's folder has these files for each sandbox, behind its name. Its process holds the lock.
const (
	folder       = "sandboxes"
	lockSuffix   = ".lock"
	recordSuffix = ".record"
	socketSuffix = ".socket"
)

// Listed is an open sandbox, as any process can see it.
type Listed struct {
	Name     string    `json:"name"`
	Source   string    `json:"source"`
	Summary  string    `json:"summary"`
	Dir      string    `json:"dir"`
	PID      int       `json:"pid"` // of the process that holds it
	OpenedAt time.Time `json:"opened_at"`
	Ports    []Port    `json:"ports,omitempty"`
}

// record adds what it takes to stage the work once that process is gone. It is stored as a gob, since paths need not be UTF-8.
type record struct {
	Listed
	Ledger  sandbox.Ledger
	Remains string
}

// claim is the right to a name.
type claim struct {
	db   *state.DB
	name string
	lock *flock.Flock
}

// ErrOpen reports a name that an open sandbox has.
var ErrOpen = errors.New("a sandbox of that name is open")

var validName = lazy.Compile(`^[\w][\w.-]{0,39}$`)

func checkName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%q cannot name a sandbox; use up to 40 letters, digits, dots, dashes and underscores", text.Shorten(name, 50))
	}
	return nil
}

// claim makes up a name for "".
func (s *Sandboxes) claim(ctx context.Context, name string) (*claim, error) {
	name = cmp.Or(name, "sb_"+state.NewID())
	if err := errors.Join(checkName(name), os.MkdirAll(s.db.Path(folder), 0o700)); err != nil {
		return nil, err
	}
	c, err := s.tryClaim(ctx, name)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(c.path(recordSuffix)); err == nil {
		return nil, errors.Join(fmt.Errorf("the work of an earlier sandbox %s is not yet staged; use another name", name), c.release())
	}
	return c, nil
}

// tryClaim takes a lock of the whole folder, since a name's own is removed with it.
func (s *Sandboxes) tryClaim(ctx context.Context, name string) (*claim, error) {
	unlock, err := s.db.Lock(ctx, folder, "the naming of a sandbox")
	if err != nil {
		return nil, err
	}
	defer unlock()
	c := &claim{db: s.db, name: name}
	c.lock = flock.New(c.path(lockSuffix))
	if isFree, err := c.lock.TryLock(); !isFree {
		return nil, cmp.Or(err, ErrOpen)
	}
	return c, nil
}

func (c *claim) path(suffix string) string { return c.db.Path(folder, c.name+suffix) }

func (c *claim) write(r record) error {
	temp, err := c.db.WriteTemp(folder, func(f *os.File) error { return gob.NewEncoder(f).Encode(r) })
	if err != nil {
		return err
	}
	return os.Rename(temp, c.path(recordSuffix))
}

func (c *claim) erase() error { return os.RemoveAll(c.path(recordSuffix)) }

func (c *claim) release() error {
	unlock, err := c.db.Lock(context.Background(), folder, "the closing of a sandbox")
	if err != nil {
		return errors.Join(err, c.lock.Close())
	}
	defer unlock()
	return errors.Join(os.RemoveAll(c.path(socketSuffix)), c.lock.Close(), os.Remove(c.path(lockSuffix)))
}

func (s *Sandboxes) read(name string) (r record, err error) {
	saved, err := os.ReadFile(s.db.Path(folder, name+recordSuffix))
	if err != nil {
		return r, err
	}
	return r, gob.NewDecoder(bytes.NewReader(saved)).Decode(&r)
}

// names returns those that have a file with a suffix.
func (s *Sandboxes) names(suffix string) (names []string) {
	entries, _ := os.ReadDir(s.db.Path(folder))
	for _, e := range entries {
		if name, has := strings.CutSuffix(e.Name(), suffix); has {
			names = append(names, name)
		}
	}
	return names
}

// List returns the sandboxes of every process that shares the state, oldest first.
func (s *Sandboxes) List() []Listed {
	all := []Listed{}
	for _, name := range s.names(socketSuffix) {
		if r, err := s.read(name); err == nil {
			all = append(all, r.Listed)
		}
	}
	slices.SortFunc(all, func(a, b Listed) int { return a.OpenedAt.Compare(b.OpenedAt) })
	return all
}

// find returns the record of an open sandbox.
func (s *Sandboxes) find(name string) (record, error) {
	if err := checkName(name); err != nil {
		return record{}, err
	}
	r, err := s.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		var names []string
		for _, listed := range s.List() {
			names = append(names, listed.Name)
		}
		return r, fault.NotFound.Errorf("no sandbox %s is open; those that are: %s", name, cmp.Or(text.Some(names, 10), "none"))
	}
	return r, err
}
