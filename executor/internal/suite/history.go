package suite

import (
	"path/filepath"
	"strings"

	. "understudy/internal/dev/testkit"
)

// everyObject prints all that git can be made to.
const everyObject = `git cat-file --batch-all-objects --batch; git log --all --reflog -p; git diff; git diff --cached; grep -rs . "$(git rev-parse --git-common-dir)"`

// makeHistory puts a secret in a repository by many ways. Each differs, so that no two share a blob.
const makeHistory = `git init -q $2
	commit() { git add -A; git commit -qm "$1"; }
	seq 100 >code; echo SECRET-1 >.env; : >empty; : >blank.key; echo alike | tee .env.example >.env.test; commit first
	{ seq 100; echo SECRET-2; } >old.pem; mkdir env; echo SECRET-3 >env/dev; ln -s env/dev prod.env; echo SECRET-4 >.envrc
	printf 'fund=false\n_authToken=SECRET-5\n' >.npmrc; commit second
	git rm -qr old.pem env prod.env .envrc; echo 101 >>code; echo SECRET-6 >.env; echo own >.env.example; commit third
	git checkout -qb side HEAD~; echo SECRET-7 >.env; commit side; git checkout -q -
	echo SECRET-8 >.env; commit amended; git reset -q --hard HEAD~
	echo SECRET-9 >new.key; git add new.key; git rm -qf new.key
	printf %s "$1" >deploy; echo SECRET-10 >.env; git stash -qu
	mkdir -p .git/lfs/objects .git/rr-cache; echo SECRET-11 | tee .git/lfs/objects/a .git/rr-cache/a >.git/COMMIT_EDITMSG`

func deniedFilesAreNotInGitsHistory(r *rig) {
	NeedPrograms(r, "git")
	for _, c := range []struct{ init, then string }{
		{"", ""},
		{"--object-format=sha256", `git repack -qadk --depth=50; git prune-packed; git update-index --split-index`},
		{"", `git gc -q; git worktree add -q ../tree; cd ../tree`},
		{"", `git clone -q --shared . ../borrower; cd ../borrower`},
		{"", `git init -q ../super; cd ../super; git -c protocol.file.allow=always submodule -q add ../repo sub; git commit -qm sub`},
	} {
		dir := Dir(r)
		Tree{"repo": Folder}.Write(r, dir)
		r.Log(c)
		r.scope = Scope(r, strings.TrimSpace(Shell(r, dir+"/repo", makeHistory+"\n"+c.then+"\npwd", pem, c.init)))
		r.root = r.scope.Tops()[0]
		const enter = `if [ -d sub ]; then cd sub; fi; export GIT_COMMITTER_NAME=n GIT_COMMITTER_EMAIL=e GIT_AUTHOR_NAME=n GIT_AUTHOR_EMAIL=e` + "\n"
		const asOnTheHost = enter + `git log --all --format='%H %s'; git blame -s code; git log -p -- code .env.example empty; git status --short`
		r.start(nil)
		Equal(r, r.sh(enter+`{ `+everyObject+`; } 2>&1 | grep -a SECRET || true`), "")
		Equal(r, r.sh(asOnTheHost), Shell(r, r.root, asOnTheHost))
		Equal(r, r.sh(enter+`at=$(git rev-parse HEAD); echo x >>code; git stash -q; git stash pop -q; git commit -qam more; git gc -q
			git checkout -q $at~; git log -p >/dev/null; git status --short; ls -A | grep -v '^.git$'; git reset -q --hard $at`),
			".env.example\n.npmrc\ncode\nempty\n")
		Equal(r, written(r.diff()), Tree{})
	}
}

func gitIsAsItWasWhenTheContainerStarted(r *rig) {
	NeedPrograms(r, "git")
	Tree{"a": "one\n", ".env": "SECRET-1"}.Write(r, r.root)
	Shell(r, r.root, `git init -q; git add a; git commit -qm first; echo two >a; git add a; git reset -q`)
	r.start(nil)
	Shell(r, r.root, `git add .env; git commit -qm second; git gc -q`)
	const look = `{ ` + everyObject + `; } 2>&1 | grep -a SECRET || true; git log --format=%s`
	Equal(r, r.sh(look), "first\n")
	Equal(r, r.sh(`git -c user.name=n -c user.email=e stash -q; git stash pop -q; cat a`), "two\n") // the host had that blob, under no name

	Shell(r, r.root, `git commit -qam third; git mv a .env.local; git commit -qm fourth`)
	r.start(nil)
	Equal(r, r.sh(look), "fourth\nthird\nsecond\nfirst\n")
	WantText(r, r.sh(`git checkout -q HEAD~ -- a; cat a`), "understudy keeps this file out")
	Equal(r, written(r.diff()), Tree{})
}

func aHistoryThatIsGoneVouchesForNothing(r *rig) {
	NeedPrograms(r, "git")
	Shell(r, r.root, `git init -q; echo SECRET >dev; ln -s dev .env; git add -f .; git commit -qm linked`)
	r.start(nil)
	r.refused(`{ ` + everyObject + `; } 2>&1 | grep -a SECRET`)

	Shell(r, r.root, `rm -rf .git dev .env; git init -q; echo a >a; git add a; git commit -qm anew; echo SECRET >.env; git add -f .env; git rm -qf .env`)
	r.start(nil)
	r.refused(`{ ` + everyObject + `; } 2>&1 | grep -a SECRET`)
}

func aCommitThatCameBeforeItsTreeIsReadAgain(r *rig) {
	NeedPrograms(r, "git")
	const tree = `tree=$(git rev-parse HEAD~: | sed 's,..,.git/objects/&/,'); `
	aside := Shell(r, r.root, `git init -q; echo one >a; git add a; git commit -qm one; echo two >a; git commit -qam two; `+tree+`mv $tree .git/aside; printf %s $tree`)
	r.start(nil)
	Shell(r, r.root, `mv .git/aside "$1"`, aside)
	r.start(nil)
	Equal(r, r.sh(`git show HEAD~:a`), "one\n")
}

func workThatIsLeftInGitIsReported(r *rig) {
	NeedPrograms(r, "git")
	Tree{"a": "one\n"}.Write(r, r.root)
	Shell(r, r.root, `git init -q -b main; git add a; git commit -qm first; echo old >a; git stash -q; git worktree add -q ../linked
		echo mine | tee a >../linked/a`)
	const git = `git() { command git -c user.name=n -c user.email=e "$@"; }; `
	for script, want := range map[string][]string{
		`git stash -q`: {"refs/stash"},
		`git checkout -qb fix/a; git commit -qam fix; git checkout -q main`:                           {"refs/heads/fix/a"},
		`git stash -q; git stash pop -q; git branch other; git commit -qam second; git branch backup`: nil,
	} {
		r.start(nil)
		r.sh(git + script)
		Equal(r, r.diff().Stranded, want)
	}
	r.root = filepath.Dir(r.root) + "/linked"
	r.scope = Scope(r, r.root)
	r.start(nil)
	r.sh(git + `git stash -q`)
	Equal(r, r.diff().Stranded, []string{"refs/stash"})
}
