package layer

import (
	"understudy/executor"
	"understudy/internal/sys/gitrepo"
)

// isUnfiltered reports a file that git checked out without its filter, as where the container lacks git-lfs or git-crypt.
// To stage that would put a stand-in in the place of the user's file.
func isUnfiltered(old, now side) bool {
	becamePointer := old.typ == executor.File && gitrepo.IsLFSPointer(now.small) && !gitrepo.IsLFSPointer(old.small)
	return now.typ == executor.File && (becamePointer || string(now.small) == gitrepo.Unfiltered)
}
