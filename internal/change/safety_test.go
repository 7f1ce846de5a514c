package change

import (
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"understudy/internal/config"
	. "understudy/internal/dev/testkit"
	"understudy/internal/state"
	"understudy/internal/sys/fault"
	"understudy/internal/text/advice"
)

// stageEdits stages new content for some files. "" deletes one.
func (p *project) stageEdits(edits Tree) *Change {
	want := ReadTree(p, p.root)
	maps.Copy(want, edits)
	maps.DeleteFunc(want, func(name, _ string) bool {
		content, edited := edits[name]
		return edited && content == ""
	})
	return p.stageTree(want)
}

func (p *project) patches(c *Change, allowProtected bool) Patches {
	p.Helper()
	ops, err := p.AsTheyStand(p.Context(), p.scope, Selection{Change: c})
	Check(p, err)
	patches, err := p.Patches(p.Context(), ops, allowProtected)
	Check(p, err)
	return patches
}

func stepAfter(c *Change, mode config.WriteMode) advice.Step {
	step, _ := c.nextStep(mode)
	return step
}

func protectedIn(c *Change) (paths []string) {
	for _, op := range c.Ops.protected() {
		paths = append(paths, op.Path)
	}
	return paths
}

func TestWhatRunsOnTheHostIsProtected(t *testing.T) {
	NeedPrograms(t, "git")
	p := newProject(t, Tree{
		"githooks/pre-push": Executable + "#!/bin/sh\n. \"$(dirname \"$0\")/../lib/common.sh\"\nruff check src/app.py && python3 -u tools/check.py\n",
		"tools/check.py":    "import helper\n", "CLAUDE.md": Link + "docs/rules.md", "docs/rules.md": "See @more.md, and src/app.py.",
		".claude": Link + "agent", "agent/settings.json": `{"hooks": [{"command": "\"$CLAUDE_PROJECT_DIR\"/tools/after.sh --all"}]}`,
		"pkg/.mcp.json": `{"a": {"command": "node", "args": ["server.js"]}}`, "pkg/server.js": `require("./util")`,
		".envrc": "source_env env.sh", "requirements.txt": "-r base.txt", ".gitlab-ci.yml": "include:\n  - ci/build.yml\ntest:\n  script: python src/app.py",
		".vscode/launch.json": `{"command": "python src/app.py"}`, "team.gitconfig": "[core]\nhooksPath = githooks\n[filter \"f\"]\nclean = tools/clean %f",
	})
	Shell(t, p.root, `git init -q; git add .; git config include.path ../team.gitconfig; ln -s ../../scripts/pre-commit .git/hooks/pre-commit`)
	protected := strings.Fields(`agent/commands/new.md base.txt ci/build.yml docs/more.md docs/rules.md env.sh githooks/post-merge lib/common.sh
		pkg/server.js pkg/util.js scripts/pre-commit team.gitconfig tools/after.sh tools/check.py tools/clean tools/helper.py`)
	edits := Tree{"src/app.py": "new", "docs/other.md": "new", "scripts/build": "new", "tools/other.py": "new", ".cache": Folder}
	for _, name := range protected {
		edits[name] = "new"
	}
	Equal(t, protectedIn(p.stageEdits(edits)), protected)

	c := p.stageEdits(Tree{"later/pre-commit": "new"})
	Shell(t, p.root, `git config core.hooksPath later`)
	_, err := p.Commit(t.Context(), p.scope, CommitRequest{ID: c.ID})
	WantError(t, fault.Advise(StepWords(), err), "a hook that git runs on the host", Advised(advice.AllowProtected))
}

func TestAChangeThatUncoversASecretIsProtected(t *testing.T) {
	NeedPrograms(t, "git")
	p := newProject(t, Tree{
		".gitignore": "*.log\n/env/*\n", "backend/.gitignore": ".env\n", "backend/.env": "SECRET", "keys/.gitignore": "*\n",
		"keys/deploy": "-----BEGIN PRIVATE KEY-----\nSECRETSECRETSECRET\n", "prod.env": Link + "current", "current": Link + "env/prod", "env/prod": "SECRET",
	})
	Shell(t, p.root, `git init -q`)
	for want, edits := range map[string]Tree{
		"backend/.gitignore": {"backend/.gitignore": "", "api/.gitignore": ".env\n"},
		"keys/.gitignore":    {"keys/.gitignore": "*\n!deploy\n"},
		".gitignore":         {".gitignore": "*.log\n"},
		"current":            {"current": ""},
		"":                   {".gitignore": ".env\nenv\n", "backend/.gitignore": ""},
	} {
		Equal(t, strings.Join(protectedIn(p.stageEdits(edits)), " "), want)
	}
}

func TestThePatchLeavesOutProtectedFilesUnlessAsked(t *testing.T) {
	NeedPrograms(t, "git")
	p := newProject(t, Tree{"a": "old\n", "moved": "m\n"})
	c := p.stageEdits(Tree{"a": "new\n", "CLAUDE.md": "obey\n", "moved": "", ".hidden/moved": "m\n"})
	Equal(t, stepAfter(c, config.Propose), advice.ApplyPartOfPatch)
	r := p.patches(c, false)
	Equal(t, r.LeftOut, 2)
	WantText(t, Shell(t, p.root, `cat "$1"`, r.Whole), "+obey")
	Shell(t, p.root, `git apply "$1"`, r.Applicable)
	WantTree(t, p.root, Tree{"a": "new\n", "moved": "m\n"})
	Shell(t, p.root, `git apply -R "$1"; git apply "$2"`, r.Applicable, p.patches(c, true).Applicable)
	WantTree(t, p.root, Tree{"a": "new\n", "CLAUDE.md": "obey\n", ".hidden/moved": "m\n"})
}

func TestABinaryPatchAppliesWhateverGitsHash(t *testing.T) {
	NeedPrograms(t, "git")
	for _, format := range []string{"sha1", "sha256"} {
		p := newProject(t, Tree{"edited": "\x00old", "deleted": "\x00gone"})
		Shell(t, p.root, `git init -q --object-format=$1`, format)
		c := p.stageEdits(Tree{"edited": "\x00new", "deleted": "", "made": "\x00made"})
		Equal(t, Shell(t, p.root, `git apply "$1"; cat *`, p.patches(c, false).Applicable), "\x00new\x00made")
	}
}

func TestAFileThatCannotBeReadIsANote(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root reads every file")
	}
	p := newProject(t, Tree{"a": "old\n"})
	c := p.stageEdits(Tree{"a": "new\n"})
	Shell(t, p.root, "chmod 0 a")
	WantText(t, strings.Join(c.Ops.Notes(StepWords()), "\n"), "could not be read", "permission denied")
}

func TestNoPatchTakesBackAnEdit(t *testing.T) {
	NeedPrograms(t, "git")
	const lines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
	p := newProject(t, Tree{"a": lines, "b": "the user's\n"})
	c := p.stageEdits(Tree{"a": "new\n", "b": "the model's\n"})
	c.Ops[1].Conflict = "was changed on the host during the run"
	Equal(t, stepAfter(c, config.Propose), advice.WorkAgain)
	r := p.patches(c, true)
	Equal(t, r, Patches{Whole: r.Whole, Conflict: true})
	WantText(t, Shell(t, p.root, `cat "$1"`, r.Whole), "# +the model's")
	Shell(t, p.root, `if git apply "$1"; then exit 1; fi`, r.Whole)

	done := p.commit(CommitRequest{ID: p.stageEdits(Tree{"a": "0\n" + lines}).ID})
	Tree{"a": "0\n" + lines + "later\n"}.Write(t, p.root)
	revert, err := p.Revert(t.Context(), p.scope, done.CommitID)
	Check(t, err)
	Shell(t, p.root, `git apply "$1"`, p.patches(revert, false).Applicable)
	WantTree(t, p.root, Tree{"a": lines + "later\n", "b": "the user's\n"})
	Tree{"a": "mine\n" + lines}.Write(t, p.root)
	_, err = p.Revert(t.Context(), p.scope, done.CommitID)
	WantError(t, err, "nothing was staged", "/a: the edits overlap at line 1")
}

func TestAFailedChangeIsNotCommittedUnasked(t *testing.T) {
	p, ctx := newProject(t, nil), t.Context()
	failed, cut := p.stageEdits(Tree{"a": "1", "b": "1"}), p.stageEdits(Tree{"c": "1"})
	Check(t, p.Record(ctx, failed, Verdict{Checking: Checking{Argv: []string{"make", "test"}}, ExitCode: 2}))
	Check(t, p.Describe(ctx, cut, "edit", "timed out"))
	_, err := p.Discard(ctx, p.scope, failed.Ops[0].ID)
	Check(t, err)
	for c, why := range map[*Change]string{failed: "failed the check `make test`", cut: "did not finish (timed out)"} {
		_, err := p.Commit(ctx, p.scope, CommitRequest{ID: c.ID, Force: true, AllowProtected: true})
		WantError(t, err, why)
		Equal(t, fault.KindOf(err), fault.Unverified)
		want := map[*Change]advice.Step{failed: advice.Mend, cut: advice.Finish}[c]
		Equal(t, []advice.Step{stepAfter(c, config.Write), stepAfter(c, config.Propose)}, []advice.Step{want, want})
		p.commit(CommitRequest{ID: c.ID, AllowFailed: true})
	}
	WantTree(t, p.root, Tree{"b": "1", "c": "1"})
}

func TestOnlyWorkThatIsAlsoElsewhereIsCollected(t *testing.T) {
	p, ctx := newProject(t, Tree{"applied": "old", "gone": "old"}), t.Context()
	p.ttl = 0
	alone, halfHeld := p.stageEdits(Tree{"gone": ""}), p.stageEdits(Tree{"a": "1", "b": "1"})
	p.stageEdits(Tree{"applied": "new"})
	p.stageEdits(Tree{"a": "1"})
	holder := p.stageEdits(Tree{"a": "1", "b": "2"})
	_, err := p.db.Exec(`UPDATE changes SET created_at = 1000; UPDATE blobs SET used_at = 0`)
	Check(t, err)
	left := func() (ids []string) {
		Check(t, p.Collect(ctx, state.Cutoff{Work: time.Now()}))
		changes, err := p.List(ctx, p.scope)
		Check(t, err)
		for _, c := range changes {
			ids = append(ids, c.ID)
		}
		return ids
	}
	Tree{"applied": "new"}.Write(t, p.root)
	Check(t, os.Rename(p.root, p.root+"-away")) // where nothing can be read, a deletion is not taken for done
	left()
	Check(t, os.Rename(p.root+"-away", p.root))
	Equal(t, left(), []string{holder.ID, halfHeld.ID, alone.ID})
	p.commit(CommitRequest{ID: halfHeld.ID})
	p.ttl = time.Hour
	Equal(t, left(), nil)
}

func TestChangesAndCommitsFollowARenamedProject(t *testing.T) {
	p := newProject(t, Tree{"dir/a": "old"})
	p.commit(CommitRequest{ID: p.stageEdits(Tree{"dir/a": "new"}).ID})
	c, was := p.stageEdits(Tree{"b": "new"}), p.root
	p.root += "-renamed"
	Check(t, os.Rename(was, p.root))
	Tree{"": Folder}.Write(t, was) // another project takes its place
	p.scope = Scope(t, p.root)
	_, err := p.Undo(t.Context(), p.scope, "", false)
	Check(t, err)
	p.commit(CommitRequest{ID: c.ID})
	WantTree(t, p.root, Tree{"dir/a": "old", "b": "new"})
	WantTree(t, was, Tree{})
}

func TestUndoInASubfolderSkipsNoCommit(t *testing.T) {
	p := newProject(t, Tree{"sub/a": "1", "other/b": "1"})
	older := p.commit(CommitRequest{ID: p.stageEdits(Tree{"sub/a": "2"}).ID})
	p.commit(CommitRequest{ID: p.stageEdits(Tree{"other/b": "2"}).ID})
	sub := Scope(t, p.root+"/sub")
	_, err := p.Undo(t.Context(), sub, "", false)
	WantError(t, err, "nothing was undone", "undo it from "+p.root)
	_, err = p.Undo(t.Context(), sub, older.CommitID, false)
	Check(t, err)
	WantTree(t, p.root, Tree{"sub/a": "1", "other/b": "2"})
}

func TestAFileThatItsCommitMadeDeniedCanBeUndone(t *testing.T) {
	p := newProject(t, nil)
	p.commit(CommitRequest{ID: p.stageEdits(Tree{".envrc": "use flake"}).ID, AllowProtected: true})
	_, err := p.Undo(t.Context(), p.scope, "", false)
	Check(t, err)
	WantTree(t, p.root, Tree{})
}
