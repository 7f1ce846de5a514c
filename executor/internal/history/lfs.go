package history

import (
	"io/fs"
	"path/filepath"
	"strings"

	"understudy/internal/sys/gitrepo"
	"understudy/internal/sys/nolink"
)

// addLFS lists those of the repository's large files whose pointers the container has. Any other may be a hidden file's.
// What cannot be read is left out, and git-lfs then says that it lacks it.
func (files objectFiles) addLFS(s *store, sel selection, common *gitDir, withheld func(string) bool) {
	store := filepath.Join(common.repo.GitDir, "lfs", "objects")
	root, err := nolink.Open(common.repo.GitDir, store)
	if err != nil {
		return
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || !e.Type().IsRegular() {
			return nil //nolint:nilerr // see above
		}
		info, err := e.Info()
		if err != nil {
			return nil //nolint:nilerr // it is gone
		}
		pointer := gitrepo.LFSPointer(e.Name(), info.Size())
		id, path := s.format.BlobID(int64(len(pointer)), strings.NewReader(pointer)), filepath.Join(store, name)
		if s.has(id) && !sel.omit[id] && !withheld(path) {
			files[path] = objectFile{path, common.owner}
		}
		return nil
	})
}
