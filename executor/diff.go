package executor

import (
	"io"
	"io/fs"
	"time"
)

// DiffOptions says where a Diff's content goes, and what it may hold.
type DiffOptions struct {
	// Save stores content and returns its digest. Equal content must give equal digests.
	Save func(content io.Reader) (digest string, err error)
	// Keep lists paths that were written on purpose: they stay even if git ignores them.
	Keep []string
	// MaxFileBytes is the size past which a file is left out.
	MaxFileBytes int64
	// MaxTotalBytes, if set, bounds the sum of the new files' sizes, which holes and hard links make larger than the room that they took.
	MaxTotalBytes int64
	// Roots, if set, are the folders whose files may change, and that the entries start at. Otherwise all of Scope.Shown may.
	Roots []string
	// Only, if set, says which paths may change. The others are left out.
	Only func(path string) bool
	// Since, if set, is when the work began, in an earlier container. An edit on the host since then is a conflict.
	Since time.Time
	// Unpaused lets a Lasting container's processes go on, so that a file may be caught half written.
	Unpaused bool
	// RescueIn, if set, is a folder of the host's that is removed. It is made anew if anything is Stranded, with bare repositories that hold that.
	RescueIn string
}

// Diff is what a container changed in its roots.
type Diff struct {
	Entries []Entry // by root, each folder before what it holds
	LeftOut []LeftOut
	Renamed []Renamed
	// Overflows says that files were left out for MaxTotalBytes.
	Overflows bool
	// Stranded lists git's refs, such as refs/stash, to which work was taken out of the work tree. No entry holds that work.
	Stranded []string
	// Seen has, for the path of a file with a Conflict, the host's versions that the container may have made its own from.
	// The first is that at the start. A file is missing if any of them is not known.
	Seen map[string][]Version
}

// Version is a file as it once was.
type Version struct {
	Mode    fs.FileMode
	Content []byte
}

// Renamed is a root that the host moved while the container ran. The entries have its new path.
type Renamed struct{ From, To string }

// Entry is one path that differs between the host and the container.
type Entry struct {
	Root string
	Path string // below Root, with slashes
	Old  State  // on the host, when the diff was taken
	New  State
	// Conflict says what happened to the path on the host after the container
	// started, if anything did. Old is then not what the container saw.
	Conflict string
}

// State is the content of one path. The zero State is an absent one.
type State struct {
	Type   Type
	Mode   fs.FileMode // permission bits
	Digest string      // of a file's bytes or a link's target
	Size   int64
}

// Executable reports whether s is a file that its owner may run.
func (s State) Executable() bool { return s.Type == File && s.Mode&0o100 != 0 }

// WithExecutable lets all who may read a file run it, or no one, as git does.
func WithExecutable(mode fs.FileMode, executable bool) fs.FileMode {
	switch {
	case executable == (mode&0o100 != 0):
		return mode
	case executable:
		return mode | 0o100 | mode&0o044>>2
	}
	return mode &^ 0o111
}

// Same reports whether two states agree in type, content and executable bit.
func (s State) Same(o State) bool {
	return s.Type == o.Type && s.Digest == o.Digest && s.Executable() == o.Executable()
}

// Ignored is the Reason for what git ignores.
const Ignored = "ignored by git"

// LeftOut counts the paths that a Diff omits for one reason. A folder counts once.
type LeftOut struct {
	Reason   string   `json:"reason"`
	Count    int      `json:"count"`
	Examples []string `json:"examples"`
}
