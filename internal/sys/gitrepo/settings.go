package gitrepo

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Settings is git's config files, read in git's order and with what they include.
type Settings struct {
	repo    Repo // zero outside a repository
	options config
	files   int
}

type origin struct{ ofRepo, included bool }

// UserSettings returns those that hold outside any repository.
func UserSettings() *Settings { return Repo{}.Settings() }

// Settings returns those that hold in the repository.
func (r Repo) Settings() *Settings {
	s := &Settings{repo: r}
	for _, path := range configsAboveRepos() {
		s.read(path, origin{})
	}
	if r.CommonDir != "" {
		s.read(filepath.Join(r.CommonDir, "config"), origin{ofRepo: true})
	}
	if s.isOn("extensions", "worktreeconfig") {
		s.read(filepath.Join(r.GitDir, "config.worktree"), origin{ofRepo: true})
	}
	return s
}

func configsAboveRepos() (paths []string) {
	if !isTrue(os.Getenv("GIT_CONFIG_NOSYSTEM")) {
		paths = append(paths, cmp.Or(os.Getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig"))
	}
	if global := os.Getenv("GIT_CONFIG_GLOBAL"); global != "" {
		return append(paths, global)
	}
	return append(paths, userConfigs()...)
}

func userConfigs() []string { return []string{inUsersFolder("config"), pathIn("", "~/.gitconfig")} }

func inUsersFolder(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), pathIn("", "~/.config")), "git", name)
}

// read takes what a file says before its first fault, if it has one.
func (s *Settings) read(path string, from origin) {
	if s.files++; s.files > maxIncludes {
		return
	}
	options, _ := parseConfig(readThroughLinks(path))
	for _, o := range options {
		o.origin = from
		s.options = append(s.options, o)
		if o.key == "path" && (o.section == "include" || o.section == "includeif" && s.meets(o.subsection, path)) {
			s.read(pathIn(filepath.Dir(path), o.value), origin{ofRepo: from.ofRepo, included: true})
		}
	}
}

// readThroughLinks gives nothing for a file that cannot be read, as git does.
func readThroughLinks(path string) []byte {
	real, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil
	}
	content, _ := ReadFile(real)
	return content
}

// meets judges the condition of an includeIf that stands in file.
func (s *Settings) meets(condition, file string) bool {
	kind, pattern, _ := strings.Cut(condition, ":")
	if s.repo.GitDir == "" {
		return false
	}
	if strings.HasSuffix(pattern, "/") && kind != "hasconfig" {
		pattern += "**"
	}
	switch kind {
	case "gitdir", "gitdir/i":
		return s.repo.isAt(gitDirPattern(pattern, file), kind == "gitdir/i")
	case "onbranch":
		head, _ := ReadFile(filepath.Join(s.repo.GitDir, "HEAD"))
		branch, onOne := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: refs/heads/")
		return onOne && wildmatch(pattern, branch, false)
	case "hasconfig":
		pattern, isURL := strings.CutPrefix(pattern, "remote.*.url:")
		return isURL && slices.ContainsFunc(readConfig(filepath.Join(s.repo.CommonDir, "config")), func(o option) bool {
			return o.section == "remote" && o.key == "url" && wildmatch(pattern, o.value, false)
		})
	}
	return false
}

func gitDirPattern(pattern, file string) string {
	switch {
	case strings.HasPrefix(pattern, "~/"):
		home, _ := filepath.EvalSymlinks(pathIn("", "~/"))
		return filepath.ToSlash(home) + pattern[1:]
	case strings.HasPrefix(pattern, "./"):
		real, _ := filepath.EvalSymlinks(file)
		return filepath.ToSlash(filepath.Dir(real)) + pattern[1:]
	case filepath.IsAbs(pattern):
		return pattern
	}
	return "**/" + pattern
}

func (r Repo) isAt(pattern string, fold bool) bool {
	path := filepath.ToSlash(r.GitDir)
	if fold {
		path = lowerASCII(path)
	}
	return wildmatch(pattern, path, fold)
}

func (s *Settings) isOn(section, key string) bool { return isTrue(s.options.value(section, key)) }

func isTrue(value string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
}

// Scrubbed returns them as one config, with only the harmless keys.
func (s *Settings) Scrubbed() []byte { return encodeHarmless(s.options) }

// Included is Scrubbed for just the values that an included file has the last word on.
func (s *Settings) Included() []byte {
	type name struct{ section, subsection, key string }
	isIncluded := map[name]bool{}
	for _, o := range s.options {
		isIncluded[name{o.section, o.subsection, o.key}] = o.included
	}
	return encodeHarmless(slices.DeleteFunc(slices.Clone(s.options), func(o option) bool {
		isOfFormat := o.section == "extensions" || slices.Contains([]string{"repositoryformatversion", "bare", "worktree"}, o.key) // git takes those from no include
		return isOfFormat || !o.included || !isIncluded[name{o.section, o.subsection, o.key}]
	}))
}

// RuleFile is a file of rules that the settings name.
type RuleFile struct {
	Key    string // in the section "core"
	Path   string // empty if they name none
	OfRepo bool   // the repository's config names it, which need not be the user's word
}

// Read gives nothing for a file that cannot be read.
func (f RuleFile) Read() []byte { return readThroughLinks(f.Path) }

// Excludes returns the file of ignore rules.
func (s *Settings) Excludes() RuleFile { return s.ruleFile("excludesfile", "ignore") }

// Attributes returns the file of attributes.
func (s *Settings) Attributes() RuleFile { return s.ruleFile("attributesfile", "attributes") }

func (s *Settings) ruleFile(key, byDefault string) RuleFile {
	o, isSet := s.options.last("core", "", key)
	f := RuleFile{Key: key, OfRepo: o.ofRepo}
	if !isSet {
		f.Path = inUsersFolder(byDefault)
	} else if path := pathIn(s.repo.Top, o.value); o.value != "" && filepath.IsAbs(path) {
		f.Path = path
	}
	return f
}
