package gitrepo

import (
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/text"
)

// Ignore holds the ignore rules in force in one folder. It is immutable, and
// the zero Ignore ignores nothing.
type Ignore struct {
	rules []ignoreRule
	fold  bool // letter case does not count
	all   bool // the folder itself is ignored, and nothing in it can be excepted
}

type ignoreRule struct {
	dir      string // where the rule was written
	glob     string
	clue     string // that every match holds
	anchored bool   // matches the path below dir, not just the name
	dirOnly  bool
	except   bool
}

// IgnoreAbove returns the rules that hold in dir before its own .gitignore is
// read: the user's, the repository's, and those of the folders above.
func (r Repo) IgnoreAbove(dir string) Ignore { return r.ignoreAbove(dir, nil) }

func (r Repo) ignoreAbove(dir string, instead map[string][]byte) Ignore {
	if dir == r.Top {
		settings := r.Settings()
		local := readThroughLinks(filepath.Join(r.CommonDir, "info", "exclude"))
		return Ignore{fold: settings.isOn("core", "ignorecase")}.With(dir, settings.Excludes().Read()).With(dir, local)
	}
	return r.ignoreIn(filepath.Dir(dir), instead).Enter(dir)
}

func (r Repo) ignoreIn(dir string, instead map[string][]byte) Ignore {
	file := filepath.Join(dir, ".gitignore")
	rules, replaced := instead[file]
	if !replaced {
		rules, _ = ReadFile(file)
	}
	return r.ignoreAbove(dir, instead).With(dir, rules)
}

// Ignores reports whether the rules cover a file of the work tree, tracked or not.
func (r Repo) Ignores(abs string) bool { return r.IgnoresWith(abs, nil) }

// IgnoresWith is Ignores with other content for some files of rules, by their paths.
func (r Repo) IgnoresWith(abs string, instead map[string][]byte) bool {
	return r.ignoreIn(filepath.Dir(abs), instead).Match(abs, false)
}

// With adds the rules of a .gitignore that lies in dir.
func (g Ignore) With(dir string, content []byte) Ignore {
	g.rules = slices.Clip(g.rules)
	for line := range strings.Lines(strings.TrimPrefix(string(content), text.BOM)) {
		line = trimRule(line)
		if line == "" || line[0] == '#' {
			continue
		}
		rule := ignoreRule{dir: dir}
		line, rule.except = strings.CutPrefix(line, "!")
		line, rule.dirOnly = strings.CutSuffix(line, "/")
		rule.anchored = strings.Contains(line, "/")
		rule.glob = strings.TrimPrefix(line, "/")
		if rule.clue = clueIn(rule.glob); g.fold {
			rule.clue = lowerASCII(rule.clue)
		}
		g.rules = append(g.rules, rule)
	}
	return g
}

// trimRule drops a line's end, and the spaces before it that no backslash keeps.
func trimRule(line string) string {
	line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && len(trimmed) < len(line) {
		return trimmed + " "
	}
	return trimmed
}

// Enter returns the rules for a folder that lies directly in g's.
func (g Ignore) Enter(dir string) Ignore {
	g.all = g.Match(dir, true)
	return g
}

// Match reports whether abs, which lies directly in g's folder, is ignored.
func (g Ignore) Match(abs string, isDir bool) bool {
	if g.all {
		return true
	}
	if abs = filepath.ToSlash(abs); g.fold {
		abs = lowerASCII(abs)
	}
	name := abs[strings.LastIndexByte(abs, '/')+1:]
	for i := len(g.rules) - 1; i >= 0; i-- {
		rule, subject := &g.rules[i], name
		if rule.anchored {
			subject = abs[len(rule.dir)+1:]
		}
		if (isDir || !rule.dirOnly) && strings.Contains(subject, rule.clue) && wildmatch(rule.glob, subject, g.fold) {
			return !rule.except
		}
	}
	return false
}

// All reports whether g's folder is itself ignored.
func (g Ignore) All() bool { return g.all }
