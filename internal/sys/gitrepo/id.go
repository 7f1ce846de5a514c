package gitrepo

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"path/filepath"
	"strings"
)

// ID names an object, by the bytes of its hash.
type ID string

func (id ID) String() string { return hex.EncodeToString([]byte(id)) }

// Format is the hash that a repository names its objects by.
type Format bool

// The formats.
const (
	SHA1   Format = false
	SHA256 Format = true
)

// New returns the hash.
func (f Format) New() hash.Hash {
	if f == SHA256 {
		return sha256.New()
	}
	return sha1.New()
}

// Size returns the length of an ID.
func (f Format) Size() int {
	if f == SHA256 {
		return sha256.Size
	}
	return sha1.Size
}

// Format returns the repository's.
func (r Repo) Format() Format {
	cfg := readConfig(filepath.Join(r.CommonDir, "config"))
	return Format(strings.EqualFold(cfg.value("extensions", "objectformat"), "sha256"))
}

// Mode is the kind of an entry in a tree or an index.
type Mode uint32

const modeKind = 0o170000

// IsTree reports whether the entry is a folder.
func (m Mode) IsTree() bool { return m&modeKind == 0o040000 }

// IsLink reports whether it is a symlink.
func (m Mode) IsLink() bool { return m&modeKind == 0o120000 }

// IsSubmodule reports whether it names a commit of another repository.
func (m Mode) IsSubmodule() bool { return m&modeKind == 0o160000 }

// BlobID returns git's name for some content. One that cannot be read whole gets another.
func (f Format) BlobID(size int64, content io.Reader) ID {
	hash := f.New()
	fmt.Fprintf(hash, "blob %d\x00", size)
	_, _ = io.CopyN(hash, content, size)
	return ID(hash.Sum(nil))
}
