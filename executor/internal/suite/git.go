package suite

import (
	"path/filepath"
	"strings"

	. "understudy/internal/dev/testkit"
)

const makeOrigin = `git init -q origin; cd origin; echo one > a; git add .; git commit -qm first
	git config http.extraHeader TOKEN; echo TOKEN > untracked; cd ..`

func gitWorksInEveryLayout(r *rig) {
	NeedPrograms(r, "git")
	for _, layout := range []string{
		`git clone -q origin work`,
		`git -C origin worktree add -q ../work`,
		`git -C origin worktree add -q ../work; git -C work config extensions.worktreeConfig true; git -C work config --worktree a.b TOKEN; git -C work sparse-checkout set --sparse-index x`,
		`git clone -q --bare origin bare; git -C bare worktree add -q ../work`,
		`git clone -q --separate-git-dir store origin work`,
		`git clone -q --shared origin middle; git clone -q --shared middle work`,
		`git clone -q --depth 1 "file://$PWD/origin" work; git -C work update-index --split-index`,
		`git init -q super; git -C super -c protocol.file.allow=always submodule -q add ../origin sub; ln -s super/sub work`,
		`git init -q --object-format=sha256 new; cd new; echo one > a; git add .; git commit -qm first; git worktree add -q ../work`,
	} {
		dir := Dir(r)
		Shell(r, dir, makeOrigin+"\n"+layout+"\ngit -C "+dir+"/work config credential.helper TOKEN")
		before := ReadTree(r, dir)
		r.scope = Scope(r, dir+"/work")
		r.root = r.scope.Tops()[0]
		r.start(nil)
		r.Log(layout)
		Equal(r, r.sh(`cd "$1"; git log --format=%s; echo two > a; git status --short; git -c user.name=n -c user.email=e commit -qam second`, dir+"/work"), "first\n M a\n")
		r.refused(`{ git config -l; grep -rs TOKEN "$1"; } | grep TOKEN`, dir)
		Equal(r, written(r.diff()), Tree{"a": "two\n"})
		WantTree(r, dir, before)
		Equal(r, Shell(r, r.root, `git log --format=%s`), "first\n")
	}
}

func aProjectCannotNameAnotherRepository(r *rig) {
	NeedPrograms(r, "git")
	dir := filepath.Dir(r.root)
	Shell(r, dir, makeOrigin+"; git -C origin worktree add -q ../theirs")
	for _, trick := range []string{
		`echo "gitdir: $1/origin/.git" > .git; echo one > a`,
		`cp "$1/theirs/.git" .git`,
		`ln -s "$1/origin/.git" .git`,
		`git init -q; echo "$1/origin/.git/objects" > .git/objects/info/alternates; cp "$1/origin/.git/index" .git`,
		`git init -q; echo one > a; git add a; echo "$1/origin/.git/objects" > .git/objects/info/alternates; touch -d 2020-01-01 .git/objects/info/alternates`,
		`mkdir .git; cp "$1/origin/.git/HEAD" .git; echo "$1/origin/.git" > .git/commondir; echo "$PWD/.git" > .git/gitdir`,
	} {
		Shell(r, r.root, "rm -rf .git; "+trick, dir)
		r.start(nil)
		r.refused(`test -e "$1/origin"`, dir)
		WantText(r, strings.Join(r.box.Info().Warnings, "\n"), "sandbox.mounts")
	}
}

func gitFollowsTheUsersRules(r *rig) {
	NeedPrograms(r, "git")
	home := Dir(r)
	r.setHome(home)
	Tree{
		".gitconfig": "[include]\n\tpath = more\n", "more": "[core]\n\texcludesFile = ~/mine\n", "mine": "*.mine\n", "theirs-ignore": "*.[[:digit:]]\n",
		".config/git/attributes": "*.txt text eol=crlf\n",
	}.Write(r, home)
	Shell(r, r.root, `git init -q`)
	const write = `touch a.mine a.1 A.UP; git status --short; git check-attr eol a.txt`
	r.start(nil)
	Equal(r, r.sh(write), "?? A.UP\n?? a.1\na.txt: eol: crlf\n")
	Equal(r, written(r.diff()), Tree{"a.1": "", "A.UP": ""})

	Shell(r, r.root, `git config core.excludesFile '~/theirs-ignore'; git config core.ignoreCase true; echo '*.up' > .git/info/exclude`)
	r.start(nil)
	Equal(r, r.sh(write), "?? a.mine\na.txt: eol: crlf\n")
	Equal(r, written(r.diff()), Tree{"a.mine": ""})
}
