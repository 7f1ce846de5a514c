package change

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"understudy/executor"
	. "understudy/internal/dev/testkit"
	"understudy/internal/sys/fault"
	"understudy/internal/text/advice"
)

// lines returns a file of 30 numbered lines, in which each of some has been edited.
func lines(edited ...int) string {
	var b strings.Builder
	for n := 1; n <= 30; n++ {
		fmt.Fprintf(&b, "%s %d\n", map[bool]string{false: "line", true: "edited"}[slices.Contains(edited, n)], n)
	}
	return b.String()
}

// edit is a script that edits those lines of a file.
func edit(file string, at ...int) (script string) {
	for _, n := range at {
		script += fmt.Sprintf("sed -i %ds/line/edited/ %s;", n, file)
	}
	return script
}

// stageScript stages what a script does to a copy of the project.
func (p *project) stageScript(script string) *Change {
	dir := Dir(p)
	ReadTree(p, p.root).Write(p, dir)
	Shell(p, dir, script)
	return p.stageTree(ReadTree(p, dir))
}

func (p *project) rework(req Rework) *Change {
	p.Helper()
	c, err := p.Rework(p.Context(), p.scope, req)
	Check(p, err)
	return c
}

func (p *project) staged() []*Change {
	p.Helper()
	changes, err := p.List(p.Context(), p.scope)
	Check(p, err)
	return changes
}

func TestEditsMergeWithTheProjectsAndWithEachOther(t *testing.T) {
	start := Tree{"a": lines(), "dir/b": "b\n", "link": Link + "a"}
	with := func(edits Tree) Tree {
		all := maps.Clone(start)
		maps.Copy(all, edits)
		maps.DeleteFunc(all, func(_, content string) bool { return content == "" })
		return all
	}
	for _, c := range []struct {
		one, other string
		want       Tree
	}{
		{edit("a", 2), edit("a", 4), with(Tree{"a": lines(2, 4)})},
		{edit("a", 2, 9), edit("a", 2, 20), with(Tree{"a": lines(2, 9, 20)})},
		{"chmod +x a", edit("a", 2), with(Tree{"a": Executable + lines(2)})},
		{"mv a c", edit("a", 2), with(Tree{"a": "", "c": lines(2)})},
		{edit("a", 9) + "mkdir new; mv a new/c", edit("a", 2) + "chmod +x a", with(Tree{"a": "", "new/c": Executable + lines(2, 9)})},
		{edit("a", 9) + "mv a c", edit("a", 2) + "mv a c", with(Tree{"a": "", "c": lines(2, 9)})},
		{"mv dir moved", "echo more >>dir/b", with(Tree{"dir/b": "", "moved/b": "b\nmore\n"})},
		{"rm -r dir", "echo c >dir/c", with(Tree{"dir/b": "", "dir/c": "c\n"})},
		{"mkdir new; echo c >new/c; rm link", "mkdir new; echo d >new/d; rm link", with(Tree{"new/c": "c\n", "new/d": "d\n", "link": ""})},
	} {
		for _, scripts := range [][2]string{{c.one, c.other}, {c.other, c.one}} {
			t.Log(scripts)
			p := newProject(t, start)
			first := p.stageScript(scripts[0])
			p.commit(CommitRequest{ID: p.rework(Rework{IDs: []string{first.ID, p.stageScript(scripts[1]).ID}}).ID})
			WantTree(t, p.root, c.want)

			p = newProject(t, start)
			first = p.stageScript(scripts[0])
			Shell(t, p.root, scripts[1])
			mine := ReadTree(t, p.root)
			p.commit(CommitRequest{ID: first.ID, Merge: true})
			WantTree(t, p.root, c.want)
			Equal(t, len(p.staged()), 0)
			_, err := p.Undo(t.Context(), p.scope, "", false)
			Check(t, err)
			WantTree(t, p.root, mine)
		}
	}
}

func TestWhatCannotBeMergedIsNamed(t *testing.T) {
	for _, c := range []struct{ one, other, why string }{
		{edit("a", 2, 20), edit("a", 3), "/a: the edits overlap at lines 2-3"},
		{"sed -i 5d a", edit("a", 5), "/a: the edits overlap at line"},
		{"rm a", edit("a", 5), "/a: one side deletes it, and the other edits it"},
		{"rm a", "chmod +x a", "/a: one side deletes it"},
		{"rm a", "mv a c", "/a: one side"},
		{"mv a c", "mv a d", "/a: one side moves it"},
		{"sed -i s/1/x/ binary", "sed -i s/3/x/ binary", "/binary: both sides change it, and it is binary"},
		{"echo 1 >new", "echo 2 >new", "/new: both sides create it"},
		{"echo 1 >new", "mkdir new; echo 2 >new/a", "/new: "},
		{"ln -sf dir link", "ln -sf binary link", "/link: both sides change it"},
		{"rm -r dir; echo 1 >dir", "echo c >dir/c", "/dir: one side"},
		{edit("a", 2), "rm a;" + edit("twin", 20), "/a: one side deletes it"}, // the twin was always there
	} {
		for _, scripts := range [][2]string{{c.one, c.other}, {c.other, c.one}} {
			t.Log(scripts)
			p := newProject(t, Tree{"a": lines(), "twin": lines(), "binary": "1\n\x00\n3\n", "link": Link + "a", "dir/b": "b"})
			first, second := p.stageScript(scripts[0]), p.stageScript(scripts[1])
			_, err := p.Rework(t.Context(), p.scope, Rework{IDs: []string{first.ID, second.ID}})
			WantError(t, err, "nothing was staged", c.why)
			Shell(t, p.root, scripts[1])
			p.refuse(CommitRequest{ID: first.ID, Merge: true}, "nothing was written", c.why, Advised(advice.Resolve))
			Equal(t, len(p.staged()), 2)
		}
	}
}

func TestANewFileIsNotLeftBehindByItsFolder(t *testing.T) {
	p := newProject(t, Tree{"dir/b": "b"})
	c := p.stageScript("echo c >dir/c")
	Shell(t, p.root, "mv dir moved")
	p.refuse(CommitRequest{ID: c.ID, Merge: true}, "dir/c: one side creates it, and the other moves its folder to moved")
}

func TestAMergeReadsNoSecret(t *testing.T) {
	for _, script := range []string{edit("a", 9) + "ln -s a .env", edit("a", 9) + "ln a .env", "mv a .env"} {
		p := newProject(t, Tree{"a": lines()})
		c := p.stageScript(edit("a", 2))
		Shell(t, p.root, script)
		_, err := p.Rework(t.Context(), p.scope, Rework{IDs: []string{c.ID}})
		WantError(t, err, "nothing was staged")
	}
}

func TestChangesOfDifferentRootsDoNotMerge(t *testing.T) {
	p := newProject(t, Tree{"a": "1"})
	first, root := p.stageScript("echo 2 >a"), p.root
	p.root = Dir(t)
	p.scope = Scope(t, root, p.root)
	_, err := p.Rework(t.Context(), p.scope, Rework{IDs: []string{first.ID, p.stageScript("echo 1 >b").ID}})
	WantError(t, err, "different roots", root+"/a", p.root+"/b")
}

// stageOn is stageScript for work on another change.
func (p *project) stageOn(base *Change, baseScript, script string) *Change {
	c := p.stageScript(baseScript + script)
	_, err := p.Discard(p.Context(), p.scope, c.ID)
	Check(p, err)
	c.Bases, c.applied = Origin{On: base}.bases(), c.Ops.stillApplied(base.Ops)
	Check(p, p.keep(p.Context(), p.scope, c))
	return c
}

func TestWhatWasCommittedAndTakenBackStaysOut(t *testing.T) {
	first := edit("a", 2, 9) + "echo junk >junk;"
	for name, land := range map[string]func(p *project, id string) string{
		"itself":     func(_ *project, id string) string { return id },
		"its rebase": func(p *project, id string) string { return p.rework(Rework{IDs: []string{id}}).ID },
	} {
		for mine, want := range map[string]string{"sed -i 2s/edited/line/ a": lines(9, 20), "sed -i s/edited/line/ a": lines(20)} {
			t.Log(name, mine)
			p := newProject(t, Tree{"a": lines()})
			base := p.stageScript(first)
			next := p.stageOn(base, first, edit("a", 20))
			p.commit(CommitRequest{ID: land(p, base.ID)})
			Shell(t, p.root, "rm junk;"+mine)
			p.refuse(CommitRequest{ID: next.ID}, "junk no longer has an edit that was committed", Advised(advice.Merge))
			WantText(t, p.commit(CommitRequest{ID: next.ID, Merge: true}).Note, "Left out", "/junk")
			WantTree(t, p.root, Tree{"a": want})
		}
	}
}

func TestWhatARunTookBackFromItsBaseStaysOut(t *testing.T) {
	first := edit("a", 2) + "mkdir new; echo junk >new/junk;"
	const second = "sed -i 2s/edited/line/ a; rm -r new; echo b >b"
	p := newProject(t, Tree{"a": lines()})
	base := p.stageScript(first)
	next, other := p.stageOn(base, first, second), p.stageOn(base, first, "echo c >c")
	for _, ids := range [][]string{{next.ID, other.ID}, {other.ID, next.ID, base.ID}} {
		Equal(t, p.rework(Rework{IDs: ids}).Ops.Paths(), []string{p.root + "/b", p.root + "/c"})
	}
	p.commit(CommitRequest{ID: base.ID})
	p.refuse(CommitRequest{ID: next.ID}, "new/junk", Advised(advice.Merge))
	p.commit(CommitRequest{ID: next.ID, Merge: true})
	WantTree(t, p.root, Tree{"a": lines(), "b": "b\n"})
}

func TestAFileThatAChangeLacksIsNotTakenBack(t *testing.T) {
	first := edit("a", 2)
	for name, lose := range map[string]func(p *project, c *Change) *Change{
		"picked": func(p *project, c *Change) *Change {
			return p.rework(Rework{IDs: []string{c.ID}, Part: Choice{Paths: []string{"c"}}})
		},
		"committed": func(p *project, c *Change) *Change {
			p.commit(CommitRequest{ID: c.ID, Part: Choice{Paths: []string{"a"}}})
			return c
		},
		"discarded": func(p *project, c *Change) *Change {
			_, err := p.Discard(t.Context(), p.scope, c.Ops[0].ID)
			Check(t, err)
			return c
		},
		"made by the user": func(p *project, _ *Change) *Change {
			Shell(t, p.root, first)
			return p.stageOn(p.staged()[2], first, "echo c >c")
		},
	} {
		t.Log(name)
		p := newProject(t, Tree{"a": lines()})
		base := p.stageScript(first)
		one := p.stageOn(base, first, "echo b >b")
		other := lose(p, p.stageOn(base, first, "echo c >c"))
		p.commit(CommitRequest{ID: p.rework(Rework{IDs: []string{one.ID, other.ID, base.ID}}).ID})
		WantTree(t, p.root, Tree{"a": lines(2), "b": "b\n", "c": "c\n"})
	}
}

func TestAnEditFollowsOnlyItsOwnFile(t *testing.T) {
	start := Tree{"dev/conf": lines() + "dev\n", "prod/conf": lines() + "prod\n"}
	p := newProject(t, start)
	c := p.stageScript(edit("dev/conf", 2))
	Shell(t, p.root, "rm -r dev; mv prod production")
	p.refuse(CommitRequest{ID: c.ID, Merge: true}, "dev/conf: one side deletes it")

	p = newProject(t, start)
	c = p.stageScript(edit("dev/conf", 2))
	Shell(t, p.root, edit("dev/conf", 20)+"mkdir env; mv dev prod env")
	WantText(t, p.commit(CommitRequest{ID: c.ID, Merge: true}).Note, "dev/conf to env/dev/conf")
	WantTree(t, p.root, Tree{"env/dev/conf": lines(2, 20) + "dev\n", "env/prod/conf": start["prod/conf"]})
}

func TestAMoveKeepsWhatTheUserDidToItsFile(t *testing.T) {
	p := newProject(t, Tree{"a": lines()})
	c := p.stageScript("mv a b")
	Shell(t, p.root, "chmod 600 a; mv a c")
	p.refuse(CommitRequest{ID: c.ID}, "/b is made of a file that was removed meanwhile")
	Shell(t, p.root, "mv c a")
	p.commit(CommitRequest{ID: c.ID, Merge: true})
	Equal(t, Shell(t, p.root, "ls -l b")[:10], "-rw-------")
}

func TestAHunkThatWasEditedIsNotWrittenOverByTheRest(t *testing.T) {
	p := newProject(t, Tree{"a": lines()})
	c := p.stageScript(edit("a", 2, 20))
	pieces, err := p.Pieces(t.Context(), c.Ops[0], AnyText)
	Check(t, err)
	mine, err := pieces[0].Edited([]byte(strings.Replace(pieces[0].Text(), "edited", "mine", 1)))
	Check(t, err)
	p.commit(CommitRequest{ID: c.ID, Part: Choice{Pieces: []Piece{mine}}})
	p.commit(CommitRequest{ID: c.ID})
	WantTree(t, p.root, Tree{"a": strings.Replace(lines(2, 20), "edited", "mine", 1)})
}

func TestWorkOnAnotherChangeMergesOnThat(t *testing.T) {
	const create = "printf '1\\n2\\n3\\n' >new;"
	p := newProject(t, nil)
	base := p.stageScript(create)
	first, second := p.stageOn(base, create, "sed -i s/1/one/ new"), p.stageOn(base, create, "sed -i s/3/three/ new")
	all := p.rework(Rework{IDs: []string{base.ID, first.ID, second.ID}})
	for _, c := range []*Change{base, first, second} {
		p.commit(CommitRequest{ID: c.ID, Merge: true})
	}
	WantTree(t, p.root, Tree{"new": "one\n2\nthree\n"})
	WantText(t, p.commit(CommitRequest{ID: all.ID}).Note, "Nothing was left to write")
}

func TestAPartIsPickedOrCommitted(t *testing.T) {
	start := Tree{"a": lines(), "b": lines(), "gone/x": "x"}
	for _, c := range []struct {
		choice Choice
		want   Tree
	}{
		{Choice{Hunks: []int{2}}, Tree{"a": lines(20), "b": lines(), "gone/x": "x"}},
		{Choice{Hunks: []int{3, 1, 1}}, Tree{"a": lines(2, 4), "b": Executable + lines(9), "gone/x": "x"}},
		{Choice{Hunks: []int{4, 5}}, Tree{"a": lines(), "b": lines(), "new/c": "c\n"}},
		{Choice{Paths: []string{"a", "new"}, Hunks: []int{1}}, Tree{"a": lines(2, 4), "b": lines(), "gone/x": "x", "new/c": "c\n", "new/d": "d\n"}},
		{Choice{Paths: []string{"a:4-20", "*/d"}}, Tree{"a": lines(4, 20), "b": lines(), "gone/x": "x", "new/d": "d\n"}},
	} {
		p := newProject(t, start)
		whole := p.stageScript(edit("a", 2, 4, 20) + edit("b", 9) + "chmod +x b; rm -r gone; mkdir new; echo c >new/c; echo d >new/d")
		p.commit(CommitRequest{ID: p.rework(Rework{IDs: []string{whole.ID}, Part: c.choice}).ID})
		WantTree(t, p.root, c.want)
		_, err := p.Undo(t.Context(), p.scope, "", false)
		Check(t, err)

		p.commit(CommitRequest{ID: whole.ID, Part: c.choice})
		WantTree(t, p.root, c.want)
		p.commit(CommitRequest{ID: whole.ID})
		WantTree(t, p.root, Tree{"a": lines(2, 4, 20), "b": Executable + lines(9), "new/c": "c\n", "new/d": "d\n"})
	}
	p := newProject(t, start)
	id := p.stageScript(edit("a", 2, 20) + edit("b", 9)).ID
	p.refuse(CommitRequest{ID: id, Part: Choice{Hunks: []int{1, 4}}}, "there is no hunk 4: a has 1-2, b has 3")
	p.refuse(CommitRequest{ID: id, Part: Choice{Hunks: []int{0}}}, "there is no hunk 0")
	p.refuse(CommitRequest{ID: id, Part: Choice{Paths: []string{"a:9-10"}}}, "no edit at "+p.root+"/a:9-10")
	p.refuse(CommitRequest{ID: id, Part: Choice{Paths: []string{"c"}}}, "no file at")
}

// checking is a check that passes unless the change has some text. It calls meanwhile as it runs.
func (p *project) checking(failsOn string, meanwhile func()) Recheck {
	return func(ctx context.Context, draft *Change) ([]Verdict, error) {
		v := Verdict{Checking: Checking{Argv: []string{"test"}}, Digest: draft.Ops.Digest(), Tops: []string{p.root}}
		v.Project = NewReferee(p.scope).Project(v.Tops)
		content, err := p.Content(ctx, draft.Ops[0].New)
		if meanwhile(); string(content) == failsOn {
			v.ExitCode = 1
		}
		return []Verdict{v}, err
	}
}

func TestOnlyWhatPassesAgainIsWritten(t *testing.T) {
	p := newProject(t, Tree{"a": lines()})
	c := p.stageScript(edit("a", 2, 20))
	Check(t, p.Record(t.Context(), c, Verdict{Checking: Checking{Argv: []string{"test"}}}))
	Shell(t, p.root, edit("a", 10))
	idle := func() {}
	p.refuse(CommitRequest{ID: c.ID, Merge: true, Check: p.checking(lines(2, 10, 20), idle)}, "failed the check `test`", Advised(advice.StageToMend))
	p.refuse(CommitRequest{ID: c.ID, Merge: true, Part: Choice{Hunks: []int{1}}, Check: p.checking(lines(2, 10), idle)}, "failed the check")
	broken := p.rework(Rework{IDs: []string{c.ID}, Check: p.checking(lines(2, 10, 20), idle)})
	p.refuse(CommitRequest{ID: broken.ID}, "failed the check")

	runs := 0
	editing := func(times int) func() {
		runs = 0
		return func() {
			if runs++; runs <= times {
				Shell(t, p.root, `echo >>notes`)
			}
		}
	}
	_, err := p.Commit(t.Context(), p.scope, CommitRequest{ID: c.ID, Merge: true, Check: p.checking("", editing(9))})
	WantError(t, err, "kept changing")
	done := p.commit(CommitRequest{ID: c.ID, Merge: true, Check: p.checking("", editing(1))})
	Equal(t, []any{runs, done.Verdicts[0].OK, ReadTree(t, p.root)["a"]}, []any{2, true, lines(2, 10, 20)})
}

func TestWhatTheProjectHasAlreadyIsNoConflict(t *testing.T) {
	p := newProject(t, Tree{"a": "1", "b": "1"})
	p.commit(CommitRequest{ID: p.stageScript("printf 2 >b").ID})
	for _, req := range []CommitRequest{{}, {Force: true}, {Merge: true}} {
		req.ID = p.stageScript("echo more >>a").ID
		Shell(t, p.root, "echo more >>a")
		done := p.commit(req)
		Equal(t, []any{done.Files, done.Drifted, len(p.staged())}, []any{0, false, 0})
		WantText(t, done.Note, "Nothing was left to write")
	}
	_, err := p.Undo(t.Context(), p.scope, "", false)
	Check(t, err)
	Equal(t, ReadTree(t, p.root)["b"], "1")
}

func TestProgressTellsWhereTheWorkIs(t *testing.T) {
	p := newProject(t, Tree{"a": lines(), "b": lines()})
	first, second := p.stageScript(edit("a", 2)), p.stageScript(edit("a", 20))
	p.stageScript(edit("b", 2))
	p.stageScript(edit("b", 20))
	both := p.rework(Rework{IDs: []string{first.ID, second.ID}})
	Shell(t, p.root, edit("b", 2, 9))
	Equal(t, p.Progress(t.Context(), p.staged()), []Progress{{}, {NeedsMerge: true}, {InProject: true}, {HeldBy: both.ID}, {HeldBy: both.ID}})
}

func TestTheBaseIsTheVersionThatTheContainerSaw(t *testing.T) {
	version := func(content string) executor.Version { return executor.Version{Mode: 0o644, Content: []byte(content)} }
	for _, c := range []struct {
		host      []string
		own, want string
	}{
		{[]string{lines(), lines(9)}, lines(2), lines()},
		{[]string{lines(), lines(9)}, lines(2, 9), lines(9)},
		{[]string{lines(), lines(9), lines(9, 20)}, lines(2, 9), lines(9)},
		{[]string{lines(), lines(9), lines()}, lines(2, 9), lines(9)}, // the user took an edit back
		{[]string{lines(), lines(9), lines()}, lines(9, 10), "not known"},
		{[]string{lines(), lines(9)}, lines(10), "overlap at lines 9-10"},
	} {
		var seen []executor.Version
		for _, content := range c.host {
			seen = append(seen, version(content))
		}
		if base, err := likeliestBase(seen, seen[len(seen)-1], version(c.own)); strings.HasPrefix(c.want, "line") {
			Check(t, err)
			Equal(t, string(base.Content), c.want)
		} else {
			WantError(t, err, c.want)
		}
	}
}

func TestAVeryLargeEditIsSummarisedOnlyForReading(t *testing.T) {
	NeedPrograms(t, "git")
	long := strings.Repeat("\n", maxShownBytes)
	want := Tree{"new": long + "x", "old": "x" + long + "x", "binary": "\x00" + long}
	p := newProject(t, Tree{"old": long})
	patches := p.patches(p.stageTree(want), false)
	toRead := Shell(t, p.root, `cat "$1"; if git apply "$1" 2>/dev/null; then exit 1; fi`, patches.Whole)
	Equal(t, []int{strings.Count(toRead, "Summarised"), len(toRead) / 1000}, []int{2, 0})
	Shell(t, p.root, `git apply --whitespace=nowarn "$1"`, patches.Applicable)
	Equal(t, maps.Equal(ReadTree(t, p.root), want), true)
}

func TestMergeAndForceExcludeEachOther(t *testing.T) {
	p := newProject(t, nil)
	_, err := p.Commit(t.Context(), p.scope, CommitRequest{ID: p.stageScript("echo >a").ID, Merge: true, Force: true})
	WantError(t, fault.Advise(StepWords(), err), "give one")
}

func TestAHunkThatWasEditedIsNotWrittenOverByWorkOnItsChange(t *testing.T) {
	p := newProject(t, Tree{"a": lines()})
	base := p.stageScript(edit("a", 2))
	next := p.stageOn(base, edit("a", 2), edit("a", 20))
	pieces, err := p.Pieces(t.Context(), base.Ops[0], AnyText)
	Check(t, err)
	mine, err := pieces[0].Edited([]byte(strings.Replace(pieces[0].Text(), "edited", "mine", 1)))
	Check(t, err)
	p.commit(CommitRequest{ID: base.ID, Part: Choice{Pieces: []Piece{mine}}})
	p.refuse(CommitRequest{ID: next.ID, Merge: true}, "the edits overlap at line 2")
}
