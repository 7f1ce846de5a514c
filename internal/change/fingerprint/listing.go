package fingerprint

import (
	"cmp"
	"encoding/binary"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"understudy/policy"
)

// Files returns the files of a folder that count for a Print, by their paths below it, with slashes. It reads none of them.
func Files(scope *policy.Scope, top string) (files []string) {
	w := newWalk(scope, []string{top})
	w.visit = func(in place, entries []fs.DirEntry) {
		dir := filepath.ToSlash(strings.TrimPrefix(in.path, top))
		var found []string
		for _, e := range entries {
			path := in.path + string(filepath.Separator) + e.Name()
			if e.Type().IsRegular() && (in.index != nil && in.index.HasFile(path) || !in.ignore.Match(path, false)) {
				found = append(found, strings.TrimPrefix(dir+"/"+e.Name(), "/"))
			}
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		files = append(files, found...)
	}
	w.run([]string{top})
	return files
}

// Listing is a set of paths, of which it keeps only hashes. It may seem to have one that it was not given.
type Listing []listed

// listed has the hashes of a path, of its last name, and of its last two.
type listed struct{ Path, Name, Tail uint32 }

// MaxTail is the most names that HasAlike goes by.
const MaxTail = 2

// Tail returns the last so many names of a path.
func Tail(path string, names int) string {
	parts := strings.Split(path, "/")
	return strings.Join(parts[max(len(parts)-names, 0):], "/")
}

func hashOf(text string) uint32 { return uint32(xxhash.Sum64String(text)) }

// NewListing returns that of some paths.
func NewListing(paths []string) (l Listing) {
	for _, path := range paths {
		l = append(l, listed{hashOf(path), hashOf(Tail(path, 1)), hashOf(Tail(path, MaxTail))})
	}
	slices.SortFunc(l, func(a, b listed) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Tail, b.Tail)) })
	return l
}

// Has reports whether it has a path.
func (l Listing) Has(path string) bool { return l.has(hashOf(path)) }

func (l Listing) has(hash uint32) bool {
	_, found := slices.BinarySearchFunc(l, hash, func(file listed, hash uint32) int { return cmp.Compare(file.Path, hash) })
	return found
}

// Without returns the paths that another lacks.
func (l Listing) Without(other Listing) Listing {
	return slices.DeleteFunc(slices.Clone(l), func(file listed) bool { return other.has(file.Path) })
}

// HasAlike reports whether it has another path that ends in the same so many names.
func (l Listing) HasAlike(path string, names int) bool {
	own, tail := hashOf(path), hashOf(Tail(path, names))
	return slices.ContainsFunc(l, func(file listed) bool {
		return file.Path != own && (names == 0 || names == 1 && file.Name == tail || names == MaxTail && file.Tail == tail)
	})
}

// Encode returns it as it is stored: the low halves of each path's three XXH64s, in order and little-endian.
func (l Listing) Encode() (data []byte) {
	for _, file := range l {
		for _, hash := range []uint32{file.Path, file.Name, file.Tail} {
			data = binary.LittleEndian.AppendUint32(data, hash)
		}
	}
	return data
}

// DecodeListing is the reverse of Encode.
func DecodeListing(data []byte) (Listing, error) {
	l := make([]listed, len(data)/binary.Size(listed{}))
	_, err := binary.Decode(data, binary.LittleEndian, l)
	return l, err
}
