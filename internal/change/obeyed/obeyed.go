// Package obeyed finds the files of a project that run on the host, or steer an agent, only because of where
// something else points: git's hooks, and whatever a protected file links to or imports.
package obeyed

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/sys/gitrepo"
	"understudy/internal/text"
	"understudy/policy"
)

// Set is what was found in one root.
type Set struct {
	scope   *policy.Scope
	root    string
	files   map[string]string // why, by path in lower case
	folders map[string]string // likewise, for all that is in them
	read    map[string]bool
}

// Why says why a change to a real path needs a review, or "". The path need not exist.
func (s *Set) Why(abs string) string {
	path := strings.ToLower(abs)
	if why := s.files[path]; why != "" {
		return why
	}
	for ; len(s.folders) > 0 && path != filepath.Dir(path); path = filepath.Dir(path) {
		if why := s.folders[path]; why != "" {
			return why
		}
	}
	return ""
}

// Find looks through a root. It passes over what it cannot read.
func Find(scope *policy.Scope, root string) *Set {
	s := &Set{scope: scope, root: root, files: map[string]string{}, folders: map[string]string{}, read: map[string]bool{}}
	var ignore gitrepo.Ignore
	if repo, ok := gitrepo.Find(root); ok {
		if above := repo.IgnoreAbove(root); !above.All() {
			ignore = above
		}
		if repo.Top != root {
			s.addRepository(repo)
		}
	}
	s.walk(root, ignore, false)
	return s
}

// settingsFolders are looked into though git ignores them.
var settingsFolders = []string{
	".claude", ".codex", ".cursor", ".gemini", ".qwen", ".agents", ".windsurf", ".vscode", ".zed", ".devcontainer", ".github", ".husky", ".githooks",
}

func (s *Set) walk(dir string, ignore gitrepo.Ignore, inSettings bool) {
	entries, _ := os.ReadDir(dir)
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".gitignore" }) {
		rules, _ := gitrepo.ReadFile(filepath.Join(dir, ".gitignore"))
		ignore = ignore.With(dir, rules)
	}
	inDotFolder := s.scope.Protected(filepath.Join(dir, "-")) != ""
	for _, e := range entries {
		name := strings.ToLower(e.Name())
		if !e.IsDir() && !inDotFolder && !policy.IsObeyed(name) {
			continue
		}
		path := filepath.Join(dir, e.Name())
		isSettings := inSettings || slices.Contains(settingsFolders, name)
		switch {
		case name == ".git":
			if repo, ok := gitrepo.At(dir); ok {
				s.addRepository(repo)
			}
		case !e.IsDir():
			s.follow(path, formOf(path, inDotFolder && !inSettings))
		case isSettings || !ignore.Match(path, true) && !policy.HoldsPackages(path):
			s.walk(path, ignore.Enter(path), isSettings)
		}
	}
}

// hookNames are those of githooks(5).
const hookNames = `applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg post-commit
	pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive post-update reference-transaction
	push-to-checkout pre-auto-gc post-rewrite sendemail-validate fsmonitor-watchman post-index-change`

func (s *Set) addRepository(repo gitrepo.Repo) {
	obeys := repo.Obeys()
	for _, file := range obeys.Configs {
		s.protect(file, "a config that git includes", none)
	}
	for _, command := range obeys.Commands {
		for _, name := range commandsIn(command) {
			s.protectNamed(name, repo.Top, repo.Top, "a program that git's config runs")
		}
	}
	const why = "a hook that git runs on the host"
	for _, dir := range obeys.HookFolders {
		if real := policy.RealPath(dir); !policy.Within(real, repo.Top) {
			s.protect(dir, why, none)
			s.folders[strings.ToLower(real)] = why
		}
		for name := range strings.FieldsSeq(hookNames) {
			s.protect(filepath.Join(dir, name), why, script)
		}
	}
}

// protect adds a path, the links on the way to it, and what it leads to.
func (s *Set) protect(path, why string, f form) {
	if s.read[path] {
		return
	}
	real := filepath.Join(policy.RealPath(filepath.Dir(path)), filepath.Base(path))
	_, hops := policy.FollowLink(path, policy.ReadlinkOnHost)
	for _, one := range append(hops, real) {
		s.files[strings.ToLower(one)] = why
	}
	s.follow(real, f)
	s.read[path] = true
}

// maxFiles bounds the work on a project whose files all import each other.
const maxFiles = 20_000

// follow adds what a protected path links to or imports.
func (s *Set) follow(path string, f form) {
	if s.read[path] || len(s.read) > maxFiles {
		return
	}
	s.read[path] = true
	shown := text.Shorten(strings.TrimPrefix(path, s.root+string(filepath.Separator)), 100)
	end, hops := policy.FollowLink(path, policy.ReadlinkOnHost)
	if len(hops) > 0 && !policy.Within(end, path) {
		why := "what " + shown + " links to"
		for _, hop := range hops {
			s.files[strings.ToLower(hop)] = why
		}
		s.folders[strings.ToLower(end)] = why
		s.followInto(end, path)
	}
	if f == none {
		return
	}
	content, _ := gitrepo.ReadFile(end)
	if text.IsBinary(content) {
		return
	}
	for _, name := range importsOf(f, end, string(content)) {
		for _, from := range slices.Compact([]string{filepath.Dir(path), filepath.Dir(end)}) {
			s.protectNamed(name, from, s.projectOf(path), "what "+shown+" runs or imports")
		}
	}
}

// followInto treats the files of a folder that a protected link leads to as if they lay at the link.
func (s *Set) followInto(dir, link string) {
	if !policy.Within(s.root, dir) || !slices.Contains(settingsFolders, strings.ToLower(filepath.Base(link))) {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			s.follow(path, formOf(policy.Rebase(path, dir, link), false))
		}
		return nil
	})
}

// projectOf returns the folder that the commands in a protected file start in.
func (s *Set) projectOf(path string) string {
	for dir := filepath.Dir(path); dir != s.root && policy.Within(s.root, dir); dir = filepath.Dir(dir) {
		if strings.HasPrefix(filepath.Base(dir), ".") {
			return filepath.Dir(dir)
		}
	}
	if repo, ok := gitrepo.Find(filepath.Dir(path)); ok {
		return repo.Top
	}
	return s.root
}

// protectNamed takes a name that may start at either of two folders.
func (s *Set) protectNamed(name, own, project, why string) {
	paths := []string{name}
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		home, _ := os.UserHomeDir()
		paths = []string{filepath.Join(home, rest)}
	} else if !filepath.IsAbs(name) {
		paths = []string{filepath.Join(own, name), filepath.Join(project, name)}
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		if isFolder := err == nil && info.IsDir(); !isFolder && policy.Within(s.root, policy.RealPath(path)) {
			s.protect(filepath.Clean(path), why, formOfImport(path))
		}
	}
}
