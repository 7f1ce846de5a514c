package cli

import (
	"fmt"
	"path/filepath"

	"understudy/internal/sys/gitrepo"
	"understudy/policy"
)

// checkOutFolder refuses a folder that a link of the repository's leads out of the roots, since
// whoever wrote the repository chose that place. A link that git does not track is the user's own.
func (a *app) checkOutFolder(folder string) error {
	dir, err := filepath.Abs(folder)
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		parent, target := policy.RealPath(filepath.Dir(dir)), policy.RealPath(dir)
		if !a.scope.Contains(parent) || a.scope.Contains(target) {
			continue
		}
		if repo, ok := gitrepo.Find(parent); ok {
			link := filepath.Join(parent, filepath.Base(dir))
			if index, err := repo.Index(); err != nil || index.Tracks(link) {
				return fmt.Errorf("%s is the repository's link to %s, outside the roots; to write there, give that path", link, target)
			}
		}
	}
	return err
}
