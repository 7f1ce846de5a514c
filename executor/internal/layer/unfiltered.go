package layer

import (
	"understudy/executor"
	"understudy/internal/sys/gitrepo"
)

// isUnfiltered reports a file that git checked out without its filter, as where the container lacks git-lfs or git-crypt.
// To stage that would put a pointer, or ciphertext, in the place of the user's file.
func (p place) isUnfiltered(path string, old, now side) bool {
	if old.typ != executor.File || now.typ != executor.File || p.rules.repo == nil {
		return false
	}
	if gitrepo.IsLFSPointer(now.small) {
		return !gitrepo.IsLFSPointer(old.small)
	}
	index, err := p.rules.repo.Index()
	if err != nil {
		return false
	}
	entry, isTracked := index.Entry(path)
	if !isTracked || !index.Vouches(entry, old.info) {
		return false
	}
	content, err := now.open()
	if err != nil {
		return false
	}
	defer content.Close()
	return index.Format().BlobID(now.size, content) == entry.ID && p.rules.repo.Settings().HasFilters()
}
