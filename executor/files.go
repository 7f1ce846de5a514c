package executor

import (
	"context"
	"io"
	"io/fs"
)

// Files reads and edits the container's view of the tree, with the rights of
// its commands. Paths are absolute. Errors wrap fs.ErrNotExist where it applies.
type Files interface {
	// Stat describes path without following a final link.
	Stat(ctx context.Context, path string) (FileInfo, error)
	// ReadDir lists a folder by name.
	ReadDir(ctx context.Context, path string) ([]DirEntry, error)
	// ReadFile returns a regular file, or an error if it is larger than limit.
	ReadFile(ctx context.Context, path string, limit int64) ([]byte, error)
	// Search finds lines in the text files that git does not ignore.
	Search(ctx context.Context, q Query) (Found, error)

	// Put replaces the entry at path, making the folders above it. The content
	// of a Symlink is its target. A folder that exists is kept, and is an error
	// unless typ is Dir. Mode zero keeps a file's mode, or takes the default.
	Put(ctx context.Context, path string, typ Type, mode fs.FileMode, content io.Reader) error
	// Remove deletes an entry and all below it.
	Remove(ctx context.Context, path string) error
	// Move renames an entry to a path that is free, making the folders above it.
	Move(ctx context.Context, from, to string) error
}

// Type is the kind of a file system entry.
type Type string

// The types of entries. A Diff never holds a Special one.
const (
	Absent  Type = ""
	File    Type = "file"
	Dir     Type = "dir"
	Symlink Type = "symlink"
	Special Type = "special"
)

// TypeOf returns the Type that a file mode describes.
func TypeOf(mode fs.FileMode) Type {
	switch mode.Type() {
	case 0:
		return File
	case fs.ModeDir:
		return Dir
	case fs.ModeSymlink:
		return Symlink
	}
	return Special
}

// FileInfo describes a path, which need not exist.
type FileInfo struct {
	Type   Type
	Path   string // with the links above it resolved
	Target string // with a final link resolved too

	Mode fs.FileMode // a file's permission bits
	Link string      // what a link says
}

// DirEntry is one name in a folder.
type DirEntry struct {
	Name string
	Type Type
}

// Query is a search for lines.
type Query struct {
	Root     string   // where ignore rules start
	Roots    []string // where links may lead
	Asked    string   // a file or folder that the caller named: ignored files in it count, but not the ignored folders
	Path     string   // the file or folder to search, in Root
	Pattern  string   // RE2
	Glob     string   // if set, only files whose path below Path matches
	AnyDepth bool     // Glob may match just the name
	Max      int
	Names    bool // find files, whatever they hold
	Ignored  bool // also search what git ignores, but for a node_modules that it does not track
	Context  int  // lines to return on each side of a match
	Count    bool // go on past Max, to count
	Entries  bool // with Names: also find empty folders, and links in place of what they lead to
	Once     bool // return only the first match of each file, and count only that

	Named     map[string]bool // if set, only files with one of these names
	NotEnding []string        // no file whose path ends with one of these
	NewerThan string          // if set, only files written since this one was
}

// Found is the outcome of a search.
type Found struct {
	Matches []Match
	More    bool // there are more than Query.Max
	Skipped int  // files too large or unreadable, and links that lead nowhere in Query.Roots
	// With Query.Count, all the lines that match, and the files that hold them.
	Total, Files int
}

// Match is one line that a search found.
type Match struct {
	Path string
	Line int
	Text string

	Before, After []string
}
