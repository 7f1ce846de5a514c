package fingerprint

import (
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

// Listing is a set of paths, in four bytes each. It may seem to have one that it was not given.
type Listing []uint32

// NewListing returns that of some paths.
func NewListing(paths []string) (l Listing) {
	for _, path := range paths {
		l = append(l, uint32(xxhash.Sum64String(path)))
	}
	slices.Sort(l)
	return l
}

// Has reports whether it has a path.
func (l Listing) Has(path string) bool {
	_, found := slices.BinarySearch(l, uint32(xxhash.Sum64String(path)))
	return found
}

// Encode returns it as it is stored: the low half of each path's XXH64, in order and little-endian.
func (l Listing) Encode() []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, []uint32(l)) // it takes any such slice
	return data
}

// DecodeListing is the reverse of Encode.
func DecodeListing(data []byte) (Listing, error) {
	l := make([]uint32, len(data)/4)
	_, err := binary.Decode(data, binary.LittleEndian, l)
	return l, err
}
