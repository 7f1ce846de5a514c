package gitrepo_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "understudy/internal/dev/testkit"
	"understudy/internal/sys/gitrepo"
)

// asGitDoes fails the test unless the rules ignore just those of the files that git does not list.
func asGitDoes(t Reporter, root string, files []string) (ignored []string) {
	t.Helper()
	visible := strings.Split(Shell(t, root, `unset GIT_CONFIG_GLOBAL; git ls-files -oz --exclude-standard`), "\x00")
	repo, _ := gitrepo.At(root)
	for _, name := range files {
		got := repo.Ignores(filepath.Join(root, name))
		if got == slices.Contains(visible, name) {
			t.Fatalf("%q: ignored is %v, and git disagrees", name, got)
		}
		if got {
			ignored = append(ignored, name)
		}
	}
	return ignored
}

func newHome(t *testing.T) string {
	home := Dir(t)
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GIT_CONFIG_GLOBAL", "")
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	return home
}

func TestSlowAnyIgnoreRulesAgreeWithGit(t *testing.T) {
	NeedPrograms(t, "git")
	newHome(t)
	root, tree := Dir(t), Tree{}
	var files []string
	for _, dir := range []string{"", "d/", "d/e/", "d/e/d/", "D1/", "e/"} {
		for _, name := range []string{"a", "A", "b", "ab", "a1", "a.b", "1", "a b", "a ", "!a", "#a", "[a]", "a-", "]", "é", "*", `\`, "{a,b}"} {
			files, tree[dir+name] = append(files, dir+name), ""
		}
	}
	tree.Write(t, root)
	Shell(t, root, `git init -q`)

	piece := rapid.SampledFrom([]string{
		"a", "A", "b", "d", "D", "e", "1", ".", "é", "-", " ", `\ `, `\*`, `\\`, `\!`, `\#`, `\a`, `\`, "]", "[", "{a,b}", "*", "*", "?",
		"[ab]", "[!a]", "[^a]", "[a-d]", "[A-D]", "[]]", "[a-]", "[d-a]", `[\]]`, "[[:digit:]]", "[[:upper:]]", "[![:alpha:]]", "[[:nope:]]", "[[:a]",
	})
	name := rapid.Custom(func(t *rapid.T) string {
		joined := strings.Join(rapid.SliceOfN(piece, 1, 3).Draw(t, "pieces"), "")
		for strings.Contains(joined, "**") { // git's versions differ on stars that stand beside a name
			joined = strings.ReplaceAll(joined, "**", "*")
		}
		return joined
	})
	rule := rapid.Custom(func(t *rapid.T) string {
		names := rapid.SliceOfN(rapid.OneOf(name, name, rapid.SampledFrom([]string{"**", "*", "d", "e"})), 1, 3).Draw(t, "names")
		start := rapid.SampledFrom([]string{"", "", "", "!", "/", "!/", "#"}).Draw(t, "start")
		return start + strings.Join(names, "/") + rapid.SampledFrom([]string{"\n", "\n", "/\n", "\r\n", "  \n"}).Draw(t, "end")
	})
	Seeded(t, "400")
	rapid.Check(t, func(t *rapid.T) {
		for _, file := range []string{".gitignore", "d/.gitignore", ".git/info/exclude"} {
			rules := strings.Join(rapid.SliceOfN(rule, 0, 4).Draw(t, file), "")
			Check(t, os.WriteFile(filepath.Join(root, file), []byte(rules), 0o644))
		}
		config := fmt.Sprintf("[core]\nignoreCase = %v\n", rapid.Bool().Draw(t, "ignorecase"))
		Check(t, os.WriteFile(root+"/.git/config", []byte(config), 0o644))
		asGitDoes(t, root, files)
	})
}

func TestTheFileOfExcludesIsTheOneThatGitReads(t *testing.T) {
	NeedPrograms(t, "git")
	const names = "[core]\n\texcludesFile = ~/named\n"
	for _, c := range []struct {
		want string
		home Tree
		repo string
	}{
		{"default", nil, ""},
		{"named", Tree{".gitconfig": names}, ""},
		{"named", Tree{".config/git/config": "[CORE]\nExcludesFile = \"~/named\" # mine\n"}, ""},
		{"named", Tree{".gitconfig": "[include]\npath = more\n", "more": names}, ""},
		{"named", Tree{".gitconfig": "[includeIf \"gitdir:~/job/\"]\npath = more\n", "more": names}, ""},
		{"named", Tree{".gitconfig": "[includeIf \"gitdir/i:JOB/\"]\npath = more\n", "more": names}, ""},
		{"default", Tree{".gitconfig": "[includeIf \"gitdir:~/play/\"]\npath = more\n", "more": names}, ""},
		{"named", Tree{".gitconfig": "[includeIf \"onbranch:ma*\"]\npath = more\n", "more": names}, ""},
		{"named", Tree{".gitconfig": "[core]\nexcludesFile = ~/link\n", "link": Link + "named"}, ""},
		{"", Tree{".gitconfig": "[core]\nexcludesFile =\n"}, ""},
		{"named", nil, `git config core.excludesFile '~/named'`},
		{"named", Tree{"more": names}, `git config include.path '~/more'`},
		{"own", Tree{".gitconfig": names}, `echo own > rules; git config core.excludesFile rules`},
	} {
		home := newHome(t)
		Tree{".config/git/ignore": "default\n", "named": "named\n", "job/default": "", "job/named": "", "job/own": ""}.Write(t, home)
		c.home.Write(t, home)
		Shell(t, home+"/job", "git init -qb main; "+c.repo)
		Equal(t, strings.Join(asGitDoes(t, home+"/job", []string{"default", "named", "own"}), " "), c.want)
	}
}
