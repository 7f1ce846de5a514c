package suite

import (
	"os"
	"path/filepath"

	"understudy/executor"
	. "understudy/internal/dev/testkit"
)

func diffHoldsEveryKind(r *rig) {
	r.start(Tree{
		"edit": "a", "gone": "a", "run": "a", "link": Link + "edit", "dangling": Link + "nowhere", "file": "a",
		"dir/a": "a", "again/same": "a", "again/lost": "a", "again/deep/lost": "a",
	})
	r.sh(`printf 'b\0' > edit; rm gone dangling; chmod +x run; ln -sf run link; mkdir empty
		rm file; mkdir file; printf b > file/in; rm -r dir; printf b > dir
		rm -r again; mkdir -p again/deep; printf a > again/same
		printf b > setuid; chmod 4777 setuid; mkdir shut; printf b > shut/in; chmod 0 shut/in shut`)
	diff := r.diff()
	Equal(r, written(diff), Tree{
		"edit": "b\x00", "gone": gone, "dangling": gone, "run": Executable + "a", "link": Link + "run", "empty": Folder,
		"file": Folder, "file/in": "b", "dir": "b", "dir/a": gone, "again/lost": gone, "again/deep/lost": gone,
		"setuid": Executable + "b", "shut": Folder, "shut/in": "b",
	})
	for _, e := range diff.Entries {
		if e.Conflict != "" || e.New.Mode&^0o775 != 0 {
			r.Errorf("%s has conflict %q and mode %v", e.Path, e.Conflict, e.New.Mode)
		}
	}
}

func diffComparesBytes(r *rig) {
	r.start(Tree{"touched": "same", "rewritten": "same", "sly": "aaaa"})
	r.sh(`touch touched; printf same > rewritten; cp -p sly /tmp/time; printf bbbb > sly; touch -r /tmp/time sly; touch brief; rm brief`)
	diff := r.diff()
	Equal(r, written(diff), Tree{"sly": "bbbb"})
	Equal(r, diff.LeftOut, nil)
}

func diffReportsWhatItOmits(r *rig) {
	NeedPrograms(r, "git")
	Tree{".gitignore": "*.log\nbuild/\n", "build/tracked": "a", "old.log": "a", "private": "a", ".env": "a"}.Write(r, r.root)
	Shell(r, r.root, `git init -q; git add -f build/tracked`)
	r.start(nil)
	r.sh(`printf b | tee build/tracked build/out old.log new.log wanted.log .env .git/hook >/dev/null
		mkdir -p logs py/__pycache__; touch logs/only.log py/__pycache__/x; mkfifo pipe; chmod 600 private; truncate -s 1T huge`)
	diff := r.diff(r.root + "/wanted.log")
	Equal(r, written(diff), Tree{"build/tracked": "b", "wanted.log": "b"})
	Equal(r, diff.LeftOut, []executor.LeftOut{
		{Reason: "denied by deny_globs", Count: 1, Examples: []string{".env"}},
		{Reason: "git's own files", Count: 1, Examples: []string{".git"}},
		{Reason: "ignored by git", Count: 4, Examples: []string{"build/out", "logs/only.log", "new.log"}},
		{Reason: "larger than limits.max_read_bytes", Count: 1, Examples: []string{"huge"}},
		{Reason: "a device, pipe or socket", Count: 1, Examples: []string{"pipe"}},
		{Reason: "a change of permissions other than a file's executable bit", Count: 1, Examples: []string{"private"}},
		{Reason: "a tool's cache", Count: 1, Examples: []string{"py/__pycache__"}},
	})
}

func diffSparesHiddenFiles(r *rig) {
	r.start(Tree{"app/main": "a", "app/deep/.env": "SECRET", "other/secrets/key": "SECRET"})
	r.sh(`rm -r app other; mkdir other`)
	diff := r.diff()
	Equal(r, written(diff), Tree{"app/main": gone})
	Equal(r, diff.LeftOut[0].Examples[0], "app/deep/.env")
}

func hostEditsAreConflicts(r *rig) {
	r.start(Tree{"edited": "a", "saved": "a", "removed": "a", "calm": "a", "theirs": "a", "dir/swapped": "a", "spare/swapped": "z"})
	r.sh(`printf b | tee edited saved removed calm made dir/swapped >/dev/null`)
	Shell(r, r.root, `cp -p edited ../time; printf c > edited; touch -r ../time edited
		printf c > new; mv new saved; rm removed; printf c > made; printf c > theirs; mv dir old; mv spare dir`)
	conflicts := map[string]string{}
	for _, e := range r.diff().Entries {
		conflicts[e.Path] = e.Conflict
	}
	const changed = "was changed on the host during the run"
	Equal(r, conflicts, map[string]string{
		"calm": "", "edited": changed, "saved": changed, "dir/swapped": changed,
		"removed": "was removed on the host during the run", "made": "was created on the host during the run",
	})
}

func theVersionsThatItSawAreKept(r *rig) {
	NeedPrograms(r, "git")
	Tree{"clean": "a", "dirty": "x", "turned": "a\r\n", "mixed": "a\r\n\n", "early": "a", ".gitattributes": "turned text\nmixed text"}.Write(r, r.root)
	Shell(r, r.root, `git init -q; sleep 0.1; git add . 2>/dev/null; printf a | tee dirty read > untracked`)
	r.start(nil)
	_, err := r.box.ReadFile(r.Context(), r.root+"/read", 10)
	Check(r, err)
	Shell(r, r.root, `printf b > read; sleep 1`)
	r.sh(`printf own > early`)
	Shell(r, r.root, `sleep 0.3; printf b | tee clean dirty turned mixed early >/dev/null; printf b > new; mv new untracked; sleep 0.3; printf c > clean; sleep 0.3`)
	r.sh(`printf own | tee clean dirty turned mixed read untracked >/dev/null`)
	seen := map[string]string{}
	for path, versions := range r.diff().Seen {
		for _, v := range versions {
			seen[filepath.Base(path)] += string(v.Content)
		}
	}
	want := map[string]string{"clean": "abc", "dirty": "ab", "read": "ab", "untracked": "ab", "early": "a", "turned": "a\r\nb"}
	if r.kind.Staging == executor.Copy {
		want = map[string]string{"clean": "a", "dirty": "a", "read": "a", "untracked": "a", "early": "a", "turned": "a\r\n"}
	}
	Equal(r, seen, want)
}

func severalAndNestedRoots(r *rig) {
	other, link := Dir(r), filepath.Dir(r.root)+"/link"
	Tree{"nested/a": "a"}.Write(r, r.root)
	Tree{".env": "SECRET"}.Write(r, other)
	Check(r, os.Symlink(other, link))
	r.scope = Scope(r, r.root+"/nested", r.root, link)
	r.start(nil)
	r.sh(`printf b > nested/a; cd "$1"; printf b > b; ! test -e .env`, other)
	var paths []string
	for _, e := range r.diff().Entries {
		paths = append(paths, e.Root+" "+e.Path)
	}
	Equal(r, paths, []string{r.root + " nested/a", other + " b"})
}

func diffKeepsToWhatMayChange(r *rig) {
	r.only = func(path string) bool { return filepath.Ext(path) == ".ok" }
	r.start(Tree{"a.ok": "a", "no": "a", "same": "a", "old/b.ok": "a", "old/no": "a", "all/c.ok": "a", "file": "a"})
	r.sh(`echo b | tee a.ok no; touch same; rm -r old all file; mkdir -p empty new/deep file; touch new/deep/d.ok new/no file/e.ok`)
	diff := r.diff()
	Equal(r, written(diff), Tree{"a.ok": "b\n", "old/b.ok": gone, "all": gone, "all/c.ok": gone, "new": Folder, "new/deep": Folder, "new/deep/d.ok": ""})
	Equal(r, diff.LeftOut, []executor.LeftOut{{Reason: "outside write_globs", Count: 5, Examples: []string{"empty", "file", "new/no"}}})
}

func aMovedFileIsNeverLost(r *rig) {
	const lines = "one line\nanother line\na third line\n"
	r.start(Tree{
		".gitignore": "build\n*.gz\n", "notes.txt": "notes", "edited": lines, "zipped": "z", "docs/a": "a in docs", "deleted": "d",
		"to-denied": "1", "to-git": "22", "to-tmp": "333", "to-home": "4444",
	})
	r.sh(`mkdir build .git; echo output >build/out; mv notes.txt docs build/; mv edited build/renamed; echo more >>build/renamed
		printf packed >zipped.gz; rm zipped deleted; mv to-denied a.key; mv to-git .git/; mv to-tmp /tmp/x; mv to-home ~/`)
	diff := r.diff()
	Equal(r, written(diff), Tree{
		"build": Folder, "build/notes.txt": "notes", "build/docs": Folder, "build/docs/a": "a in docs", "build/renamed": lines + "more\n", "zipped.gz": "packed",
		"notes.txt": gone, "docs": gone, "docs/a": gone, "edited": gone, "zipped": gone, "deleted": gone,
	})
	Equal(r, diff.LeftOut[len(diff.LeftOut)-1], executor.LeftOut{
		Reason: "the deletion of a file that was moved to where nothing is staged", Count: 4, Examples: []string{"to-denied", "to-git", "to-home"},
	})
}

func aPackedFileIsNeverLost(r *rig) {
	r.start(Tree{".gitignore": "dist\n", "docs/a": "a in docs"})
	r.sh(`mkdir dist; printf archive >dist/all.tgz; echo output >dist/out; rm -r docs`)
	Equal(r, written(r.diff()), Tree{"dist": Folder, "dist/all.tgz": "archive", "docs": gone, "docs/a": gone})

	r.start(Tree{"settings": "A=1"})
	r.sh(`echo converted >.env; rm settings`)
	Equal(r, written(r.diff()), Tree{})
}

func theDiffFollowsARenamedRoot(r *rig) {
	r.start(Tree{"a": "old", ".gitignore": "*.log", ".env": "SECRET", "theirs": "old"})
	r.sh(`printf new | tee a a.log kept.log .env theirs`)
	moved := r.root + "-renamed"
	Check(r, os.Rename(r.root, moved))
	Tree{"theirs": "edited"}.Write(r, moved)
	diff := r.diff(r.root + "/kept.log")
	Equal(r, written(diff), Tree{"a": "new", "kept.log": "new", "theirs": "new"})
	Equal(r, diff.Renamed, []executor.Renamed{{From: r.root, To: moved}})
	Equal(r, []string{diff.Entries[0].Root, diff.Entries[0].Conflict, diff.Entries[2].Conflict}, []string{moved, "", "was changed on the host during the run"})
}
