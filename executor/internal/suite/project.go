package suite

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"understudy/executor"
	. "understudy/internal/dev/testkit"
	"understudy/policy"
)

func aFolderCanBeRenamed(r *rig) {
	NeedPrograms(r, "git", "perl")
	Tree{"d/a": "a", "d/sub/b": Executable + "b", "d/link": Link + "a", "e/c": "c", "full/x": "x", "empty": Folder, "ro/kept/y": "y"}.Write(r, r.root)
	Shell(r, r.root, `touch -d 2020-01-01 d/a; git init -q; git add .; chmod 555 ro/kept`)
	r.Cleanup(func() { Shell(r, r.root, `chmod 755 ro/kept`) })
	r.start(nil)
	const rename = `perl -e 'rename($ARGV[0], $ARGV[1]) or die "$!\n"' "$@"`
	Equal(r, r.sh(`git mv d f; date -r f/a +%Y; git status --short f/sub`), "2020\nA  f/sub/b\n")
	for _, refusal := range [][]string{{"e", "full", "not empty"}, {"e", "e/in", "Invalid"}, {"e", "/dev/shm/e", "cross-device"}, {"absent", "g", "No such"}} {
		_, said := r.try(rename, refusal[:2]...)
		WantText(r, said, refusal[2])
	}
	r.sh(rename, "e/", r.root+"/empty")
	r.sh("cd full; "+rename, "../ro", "moved")
	Equal(r, r.sh(`ls -A; find full/moved/kept -prune -printf "%m\n"`), ".git\nempty\nf\nfull\n555\n")
	Equal(r, written(r.diff()), Tree{
		"d": gone, "d/a": gone, "d/link": gone, "d/sub": gone, "d/sub/b": gone, "e": gone, "e/c": gone, "ro": gone, "ro/kept": gone, "ro/kept/y": gone,
		"f": Folder, "f/a": "a", "f/link": Link + "a", "f/sub": Folder, "f/sub/b": Executable + "b", "empty/c": "c",
		"full/moved": Folder, "full/moved/kept": Folder, "full/moved/kept/y": "y",
	})
}

func aSubfolderSeesItsRepository(r *rig) {
	NeedPrograms(r, "git")
	top := r.root
	Tree{"lib/shared": "shared\n", ".env": "SECRET", "lib/id_rsa": "SECRET", "services/api/main": "main\n", "services/api/gone": "precious\n"}.Write(r, top)
	Shell(r, top, `git init -q; git add -f .; git commit -qm first`)
	r.root = top + "/services/api"
	r.scope = policy.NewScope(policy.Rules{
		Roots: []policy.Root{{Path: r.root, Source: policy.FromCwd}}, Home: "/nowhere", ShowsRepository: func(string) bool { return true },
	})
	r.start(nil)
	Equal(r, r.sh(`git log --format=%s; cat ../../lib/shared`), "first\nshared\n")
	r.refused(`{ grep -Rs SECRET ../..; git log -p; } | grep SECRET`)
	r.sh(`echo edited | tee main ../../lib/shared ../new; mv gone ../../lib`)
	diff := r.diff()
	Equal(r, written(diff), Tree{"main": "edited\n"})
	Equal(r, diff.Entries[0].Root, r.root)
	Equal(r, diff.LeftOut[0], executor.LeftOut{Reason: "outside the roots, in the repository around them", Count: 3, Examples: []string{"../../lib/gone", "../../lib/shared", "../new"}})
	Equal(r, diff.LeftOut[1].Examples, []string{"gone"})
}

func aProjectsEnvironmentIsActive(r *rig) {
	const tool = Executable + "#!/bin/sh\necho $0 $VIRTUAL_ENV"
	r.start(Tree{
		"node_modules/.bin/jest": tool, ".venv/bin/pytest": tool, ".venv/bin/python": tool, ".venv/pyvenv.cfg": "",
		"mac/.venv/bin/pytest": tool, "mac/.venv/bin/python": Link + "/opt/homebrew/bin/python3", "mac/.venv/pyvenv.cfg": "",
	})
	places := []string{r.root + "/mac/.venv", r.root + "/mac/node_modules/.bin", r.root + "/.venv", r.root + "/node_modules/.bin"}
	var out bytes.Buffer
	for _, argv := range [][]string{{"jest"}, {"sh", "-c", "pytest"}} {
		_, err := r.box.Run(r.Context(), executor.Command{Argv: argv, Dir: r.root + "/mac", Environments: places, Stdout: &out, Stderr: &out})
		Check(r, err)
	}
	Equal(r, strings.ReplaceAll(out.String(), r.root, ""), "/node_modules/.bin/jest /.venv\n/.venv/bin/pytest /.venv\n")
}

func gitsConfigIsReadAsGitDoes(r *rig) {
	NeedPrograms(r, "git")
	Shell(r, r.root, `git init -q -b main; git commit -q --allow-empty -m first
		printf '[include]\npath = more\n[branch.main]\nremote = origin\nmerge = refs/heads/main\n[alias]\nx = "!a\\\\b \\\nc"\n' >>.git/config
		printf '[remote "origin"]\nurl = https://me:TOKEN@host.invalid/r\nfetch = +refs/heads/*:refs/remotes/origin/*\n' >.git/more
		git update-ref refs/remotes/origin/main HEAD`)
	r.start(nil)
	Equal(r, r.sh(`git rev-parse --abbrev-ref '@{upstream}'; git remote get-url origin`), "origin/main\nhttps://host.invalid/r\n")
}

func largeFilesComeFromTheLocalStore(r *rig) {
	NeedPrograms(r, "git", "git-lfs")
	Shell(r, r.root, `git init -q; git lfs install --local --skip-repo; git lfs track '*.bin' '*.pem'
		echo one >x.bin; echo SECRET-1 >key.pem; git add .; git commit -qm first; echo two >x.bin; git commit -qam second
		echo SECRET-2 >unstaged.bin; git add unstaged.bin; git rm -qf unstaged.bin`)
	r.start(nil)
	r.refused(`grep -Rs SECRET .`)
	if code, _ := r.try(`command -v git-lfs`); code != 0 { // as in an image that lacks it
		r.refused(`rm x.bin; git checkout -- x.bin`)
		r.sh(`git show HEAD:x.bin >x.bin`)
		Equal(r, written(r.diff()), Tree{})
		return
	}
	Equal(r, r.sh(`echo edited >x.bin; git checkout -- x.bin; git status --short; cat x.bin; git checkout -q HEAD~ -- x.bin`), "two\n")
	Equal(r, written(r.diff()), Tree{"x.bin": "one\n"})
}

func whatAFilterWouldHaveTurnedIsNotStaged(r *rig) {
	NeedPrograms(r, "git")
	Shell(r, r.root, `git init -q; git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'
		echo 'a filter=rot' >.gitattributes; echo plain >a; git add .; git commit -qm first; echo edited >a`)
	r.start(nil)
	r.sh(`git checkout -- a`)
	diff := r.diff()
	Equal(r, written(diff), Tree{})
	WantText(r, diff.LeftOut[len(diff.LeftOut)-1].Reason, "needs a filter")
}

func aFileOfASecondGroupCanBeWritten(r *rig) {
	groups, _ := os.Getgroups()
	second := os.Getegid()
	for _, group := range groups {
		if group != os.Getegid() {
			second = group
		}
	}
	if os.Geteuid() == 0 {
		second = 12345
	} else if second == os.Getegid() {
		Absent(r, "this user has no second group")
	}
	Tree{"a": "a", "team/b": "b", "team/c": "c", "edited": "1"}.Write(r, r.root)
	r.start(nil) // so that the change of group is news to a running server
	for _, name := range []string{"a", "team", "team/b", "edited"} {
		Check(r, os.Chown(r.root+"/"+name, -1, second))
	}
	r.start(nil)
	Tree{"edited": "2"}.Write(r, r.root)
	r.sh(`for f in a team/b team/c team/new edited; do printf + >>$f; done`)
	diff := r.diff()
	Equal(r, diff.Entries[1].Conflict, "was changed on the host during the run")
	diff.Entries = slices.Delete(diff.Entries, 1, 2)
	Equal(r, written(diff), Tree{"a": "a+", "team/b": "b+", "team/c": "c+", "team/new": "+"})
}
