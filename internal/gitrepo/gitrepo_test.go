package gitrepo

import (
	"path/filepath"
	"strings"
	"testing"

	. "understudy/internal/testkit"
)

func TestIgnoreAgreesWithGit(t *testing.T) {
	NeedPrograms(t, "git")
	t.Setenv("HOME", Dir(t))
	t.Setenv("XDG_CONFIG_HOME", "")
	root := Dir(t)
	files := Tree{
		".gitignore":     "\ufeff*.log\r\n!keep.log\n[!a]x\nd/\n!d/k\n/top\na/**/z\n{b,c}\n\\#hash\n# note\nspace \nall/**\n!all/k\n",
		"sub/.gitignore": "!*.log\n/own\n",
	}
	for name := range strings.FieldsSeq("a.log keep.log ax bx d/k sub/d top sub/top a/z a/z1/b/z b {b,c} #hash space all/k all/x sub/b.log sub/own own local") {
		files[name] = ""
	}
	files.Write(t, root)
	visible := Shell(t, root, `git init -q; echo local > .git/info/exclude; git ls-files -o --exclude-standard`)
	repo, _ := Find(root + "/sub")
	for name := range files {
		dir := filepath.Dir(root + "/" + name)
		own, _ := ReadFile(dir + "/.gitignore")
		if got := repo.IgnoreAbove(dir).With(dir, own).Match(root+"/"+name, false); got == strings.Contains("\n"+visible, "\n"+name+"\n") {
			t.Errorf("%s: ignored is %v, and git disagrees", name, got)
		}
	}
}

func TestIndex(t *testing.T) {
	NeedPrograms(t, "git")
	root := Dir(t)
	Tree{"dir/a": "", "dir.b": "", "other": ""}.Write(t, root)
	var indexes Indexes
	for _, version := range []string{"2", "4"} {
		Shell(t, root, `git init -q; git add dir dir.b; git update-index --index-version "$1"`, version)
		repo, _ := At(root)
		index, err := indexes.Of(repo)
		Check(t, err)
		for name, want := range map[string]bool{"dir": true, "dir/a": true, "dir.b": true, "di": false, "other": false} {
			Equal(t, index.Tracks(root+"/"+name), want)
		}
	}
}
