package layer

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"understudy/executor/internal/shelf"
	"understudy/internal/sys/gitrepo"
	"understudy/internal/sys/inode"
	"understudy/internal/text"
	"understudy/policy"
)

// vetted is what was found in the files of a folder whose names say nothing. It is immutable.
type vetted struct {
	index     *gitrepo.Index
	untracked []string
	version   uint64 // the watcher's, from before they were looked at
	settled   bool

	secrets []string // those of untracked that are
	clean   []uint64 // the versions of the others, sorted
}

// vet looks at a folder's untracked files, unless the watcher shows that none has been written.
func (w *walker) vet(path string, c *contents, old *folder, index *gitrepo.Index) *vetted {
	if len(c.plain) == 0 {
		return nil
	}
	last := &vetted{}
	if old != nil && old.vetted != nil {
		last = old.vetted
	}
	if w.opts.Programs { // a repository of dotfiles tracks scripts with tokens too
		index = nil
	}
	v := &vetted{index: index, untracked: last.untracked, settled: true}
	sameFiles := old != nil && c == old.contents && old.vetted != nil && index == last.index
	if !sameFiles {
		v.untracked = slices.DeleteFunc(slices.Clone(c.plain), func(name string) bool { return index != nil && index.HasFile(path+sep+name) })
	} else if len(last.untracked) == 0 {
		return last
	}
	if c.watch > 0 {
		v.version = w.watcher.Version(c.watch)
		if sameFiles && last.settled && v.version == last.version {
			return last
		}
	}
	for _, name := range v.untracked {
		w.vetter.look(path, name, last, v)
	}
	slices.Sort(v.clean)
	return v
}

// vetter reads each version of a file once.
type vetter struct {
	root     string
	programs bool
	began    time.Time
	shelf    func() (shelf.Shelf, error)

	asked int
	noted []uint64 // by another process, sorted
	reads int
}

// worthNoting is the number of reads that take longer than to keep a note of them.
const worthNoting = 200

func (r *vetter) look(dir, name string, last, v *vetted) {
	path := dir + sep + name
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	version := versionOf(info)
	if _, known := slices.BinarySearch(last.clean, version); known || r.wasNoted(version) {
		v.clean = append(v.clean, version)
		return
	}
	r.reads++
	switch {
	case holdsSecret(path, info, r.programs, 0):
		v.secrets = append(v.secrets, name)
	case settled(inode.Of(info).Changed, r.began):
		v.clean = append(v.clean, version)
	default:
		v.settled = false
	}
}

func versionOf(info fs.FileInfo) uint64 {
	st := inode.Of(info)
	hash := fnv.New64a()
	var fields [4 * 8]byte
	for i, field := range []uint64{st.Dev, st.Ino, uint64(st.Changed.UnixNano()), uint64(info.Size())} {
		binary.LittleEndian.PutUint64(fields[8*i:], field)
	}
	hash.Write(fields[:])
	return hash.Sum64()
}

// holdsSecret reads a file from an offset on. Among programs, a script that only its owner may read is taken for one too.
func holdsSecret(path string, info fs.FileInfo, programs bool, from int64) bool {
	if info.Size() == 0 {
		return false
	}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil { // a container could give itself the right to read its user's own file
		return errors.Is(err, fs.ErrPermission) && inode.Of(info).UID == os.Geteuid()
	}
	defer f.Close()
	if opened, err := f.Stat(); err != nil || !opened.Mode().IsRegular() {
		return false
	}
	content, holds := io.Reader(io.NewSectionReader(f, from, policy.MaxScanBytes)), policy.HoldsPrivateKey
	if programs {
		buffered := bufio.NewReader(content)
		if head, _ := buffered.Peek(1024); info.Mode()&0o044 == 0 && !text.IsBinary(head) {
			return true
		}
		content, holds = buffered, policy.HoldsCredential
	}
	found, err := holds(content)
	return found || err != nil
}

func (r *vetter) noteName() string {
	if r.programs {
		return "clean-" + shelf.Key(r.root, policy.RulesVersion, "programs")
	}
	return "clean-" + shelf.Key(r.root, policy.RulesVersion)
}

// wasNoted does not look for the note until many files have been asked about.
func (r *vetter) wasNoted(version uint64) bool {
	if r.asked++; r.asked == worthNoting/2 && r.shelf != nil {
		if on, err := r.shelf(); err == nil && shelf.Touch(on.Path(r.noteName())) {
			note, _ := os.ReadFile(filepath.Join(on.Path(r.noteName()), "versions")) // or else they are read again
			r.noted = make([]uint64, len(note)/8)
			_, _ = binary.Decode(note, binary.LittleEndian, r.noted)
		}
	}
	_, found := slices.BinarySearch(r.noted, version)
	return found
}

// remember spares the next process the reading. If it fails, that is all that it costs.
func (r *vetter) remember(top *folder) {
	if r.reads < worthNoting || r.shelf == nil {
		return
	}
	var all []uint64
	top.each(r.root, func(_ string, f *folder) {
		if f.vetted != nil {
			all = append(all, f.vetted.clean...)
		}
	})
	slices.Sort(all)
	on, err := r.shelf()
	if err != nil {
		return
	}
	if dir, err := on.Make(r.noteName(), func(string) error { return nil }); err == nil {
		_ = shelf.WriteWhole(filepath.Join(dir, "versions"), 0o600, func(w io.Writer) error { return binary.Write(w, binary.LittleEndian, all) })
	}
}
