package lasting

import (
	"os"
	"path/filepath"

	"understudy/internal/state"
	"understudy/internal/text"
)

// rescuedFolder has, for each sandbox that left work on another branch or in a stash, repositories that hold it.
const rescuedFolder = state.Containers + "-commits"

// howToFetch has a line for each repository in a sandbox's part of rescuedFolder.
func howToFetch(dir string) (lines []string) {
	repos, _ := os.ReadDir(dir) // mostly there is none
	for _, repo := range repos {
		fetch := text.JoinCommand([]string{"git", "fetch", filepath.Join(dir, repo.Name()), "+refs/heads/*:refs/remotes/sandbox/*"})
		lines = append(lines, "work that the sandbox left on another branch or in a stash is not staged; to get that: "+fetch)
	}
	return lines
}
