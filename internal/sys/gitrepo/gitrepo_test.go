package gitrepo_test

import (
	"os"
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/internal/sys/gitrepo"
)

func TestTheIndexIsReadAndWrittenAsGitDoes(t *testing.T) {
	NeedPrograms(t, "git")
	const list = `git ls-files --stage -t --sparse; git status --short; git write-tree 2>&1 || true`
	for _, format := range []string{"sha1", "sha256"} {
		for _, form := range []string{
			`git update-index --index-version 2`,
			`git update-index --index-version 4; touch new; git add -N new`,
			`git config splitIndex.maxPercentChange 100; git update-index --split-index
				git rm -q many/1?; echo x | tee many/2?? >new; git add many new`,
			`git sparse-checkout set --sparse-index dir`,
			`git checkout -qb side; echo a >dir/a; git commit -qam a; git checkout -q -; echo b >dir/a; git commit -qam b
				git merge side || true`,
		} {
			root := Dir(t)
			Tree{"dir/a": "", "dir.b": "", "other": ""}.Write(t, root)
			Shell(t, root, `git init -q --object-format=$1; mkdir many; (cd many; seq 300 | xargs touch)
				git add dir dir.b many; git commit -qm first; `+form, format)
			repo, _ := gitrepo.At(root)
			index, err := repo.Index()
			Check(t, err)
			for name, want := range map[string]bool{"dir": true, "dir/a": true, "dir.b": true, "di": false, "other": false} {
				Equal(t, index.Tracks(root+"/"+name), want)
			}
			want := Shell(t, root, list)
			Check(t, os.WriteFile(root+"/.git/index", index.Encode(func(string) bool { return false }), 0o644))
			Equal(t, Shell(t, root, list), want)
			Check(t, os.WriteFile(root+"/.git/index", index.Encode(func(name string) bool { return name == "dir.b" }), 0o644))
			Equal(t, Shell(t, root, `rm dir.b; git ls-files -t dir.b`), "S dir.b\n")
		}
	}
}
