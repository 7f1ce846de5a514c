// Package gitrepo reads what understudy must know of a git repository from its
// files. It never runs git, which would obey the repository's own config.
package gitrepo

import (
	"os"
	"path/filepath"
	"strings"
)

// Repo locates a repository's parts, by absolute path.
type Repo struct {
	Top       string // the work tree
	GitDir    string // holds the index
	CommonDir string // holds the objects and the config; GitDir, except in a linked work tree
}

// At returns the repository whose work tree starts at dir.
func At(dir string) (Repo, bool) {
	gitDir := filepath.Join(dir, ".git")
	if target, ok := pointer(gitDir, "gitdir:"); ok {
		gitDir = target
	}
	if _, err := os.Lstat(filepath.Join(gitDir, "HEAD")); err != nil {
		return Repo{}, false
	}
	return In(gitDir, dir), true
}

// In returns the repository that a git folder stands for, with its work tree at top.
func In(gitDir, top string) Repo {
	repo := Repo{Top: top, GitDir: gitDir, CommonDir: gitDir}
	if target, ok := pointer(filepath.Join(gitDir, "commondir"), ""); ok {
		repo.CommonDir = target
	}
	return repo
}

// Find returns the innermost repository whose work tree holds dir.
func Find(dir string) (Repo, bool) {
	for {
		repo, ok := At(dir)
		if ok || filepath.Dir(dir) == dir {
			return repo, ok
		}
		dir = filepath.Dir(dir)
	}
}

// pointer reads a file in which git keeps the path of a folder.
func pointer(file, prefix string) (string, bool) {
	data, err := ReadFile(file)
	if err != nil {
		return "", false
	}
	target, ok := strings.CutPrefix(string(data), prefix)
	if target = strings.Trim(target, " \r\n"); !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	return filepath.Clean(target), ok
}
