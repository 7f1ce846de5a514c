package app

import (
	"path/filepath"

	"understudy/internal/sys/fault"
	"understudy/internal/sys/gitrepo"
	"understudy/policy"
)

// CheckOutFolder refuses a folder that a link of the repository's leads out of the roots, since
// whoever wrote the repository chose that place. A link that git does not track is the user's own.
func (c *Call) CheckOutFolder(folder string) error {
	dir, err := filepath.Abs(folder)
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		parent, target := policy.RealPath(filepath.Dir(dir)), policy.RealPath(dir)
		if !c.Scope.Contains(parent) || c.Scope.Contains(target) {
			continue
		}
		if repo, ok := gitrepo.Find(parent); ok {
			link := filepath.Join(parent, filepath.Base(dir))
			if index, err := repo.Index(); err != nil || index.Tracks(link) {
				return fault.Denied.Errorf("%s is the repository's link to %s, outside the roots; to write there, give that path", link, target)
			}
		}
	}
	return err
}
