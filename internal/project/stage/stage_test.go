//go:build linux

package stage

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"understudy/executor/embedded"
	"understudy/internal/change"
	. "understudy/internal/dev/testkit"
	"understudy/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) {
	embedded.Init()
	m.Run()
}

type rig struct {
	*testing.T
	*sandboxtest.Project
}

func newRig(t *testing.T, yaml string, files Tree) rig {
	return rig{t, sandboxtest.New(t, yaml, files)}
}

func (r rig) try(req Request) (*Staged, error) {
	return Stage(r.Context(), r.Sandbox, r.Changes, r.Scope, req)
}

func (r rig) commit(req Request) {
	r.Helper()
	staged, err := r.try(req)
	Check(r, err)
	_, err = r.Changes.Commit(r.Context(), r.Scope, change.CommitRequest{ID: staged.ChangeID, AllowProtected: true})
	Check(r, err)
}

func TestEachKindOfEdit(t *testing.T) {
	r := newRig(t, "", Tree{
		"crlf": "\ufeffone\r\ntwo\r\n", "run": Executable + "a\n", "link": Link + "run", "gone/a": "a", "twice": "x\ny\nx\nz\nlast", "a:1": "named\n",
		"whole": "a\r\n", "open": "a\r\nb", "moved": "0\n0\none\ntwo\n", ".gitignore": "out\n",
	})
	r.commit(Request{
		Writes: []Write{{"out/new", "made"}, {"whole", "b\nc\n"}, {"twice:1-2", "1"}, {"twice:5", "end"}, {"open:2", "x\ny"}},
		Patch:  "--- a/moved\n+++ b/moved\n@@ -1,2 +1,2 @@\n one\n-two\n+2",
		Edits: []Edit{
			{"crlf", "two\n", "2\n3\n"}, {"link", "a", "b"}, {"twice:3-4", "x", "3"}, {"twice:3-4", "z", "4"}, {"out/new", "made", "mended"}, {"a:1", "named", "kept"},
		},
		Deletes: []string{"gone"},
	})
	WantTree(t, r.Root, Tree{
		"crlf": "\ufeffone\r\n2\r\n3\r\n", "run": Executable + "b\n", "link": Link + "run", "twice": "1\n3\n4\nend", "a:1": "kept\n",
		"whole": "b\r\nc\r\n", "open": "a\r\nx\r\ny", "moved": "0\n0\none\n2\n", ".gitignore": "out\n", "out/new": "mended",
	})
}

func TestBadInputStagesNothing(t *testing.T) {
	r := newRig(t, "limits: {max_read_bytes: 1000}", Tree{"a": "one\ntwo\none\n", ".env": "KEY", "out": Link + "..", "dir/b": "b", "bin": "\x00"})
	const head = "--- a/a\n+++ b/a\n"
	for want, req := range map[string]Request{
		"edit 1, of a: the search text is not in the file; copy the text exactly. The nearest lines are:\none\ntwo": {Edits: []Edit{{"a", "twa", ""}}},
		"at line 1 and again at line 3":               {Edits: []Edit{{"a", "one", ""}}},
		"a:3-4 is past the end: the file has 3 lines": {Writes: []Write{{"a:3-4", ""}}},
		"is no range":                      {Writes: []Write{{"a:2-1", ""}}},
		"a:1-2 and a:2-3 overlap":          {Writes: []Write{{"a:1-2", ""}, {"a:2-3", ""}}},
		"stands for text that is left out": {Writes: []Write{{"a", "one\n// rest unchanged\n"}}},
		"nosuch does not exist":            {Deletes: []string{"nosuch"}},
		"both changed and deleted":         {Deletes: []string{"first"}},
		"is denied":                        {Writes: []Write{{".env", ""}}},
		"outside the roots":                {Writes: []Write{{"out/x", ""}}},
		"git's own files":                  {Writes: []Write{{".git/config", ""}}},
		"not a regular file":               {Writes: []Write{{"dir", ""}}},
		"folder itself":                    {Deletes: []string{"."}},
		"past the limit of 1000":           {Writes: []Write{{"big", strings.Repeat("x", 1001)}}},
		"binary":                           {Edits: []Edit{{"bin", "", "x"}}},
		"names no file":                    {Patch: "Please fix it"},
		"a: hunk 1 does not match the file. The nearest": {Patch: head + "@@ -2 +2 @@\n-twa\n+2\n"},
		"fits both at line 1 and at line 3":              {Patch: head + "@@ -2 +2 @@\n-one\n+1\n"},
		"the 1 old and 1 new lines":                      {Patch: head + "@@ -2 +2 @@\n-two\n+2\n+lost\n"},
		"the 2 old and 2 new lines":                      {Patch: head + "@@ -2,2 +2,2 @@\n-two\n+2\n"},
		"must count its hunk's lines":                    {Patch: head + "@@\n-two\n+2\n"},
		"it makes a, which exists":                       {Patch: "--- /dev/null\n+++ b/a\n@@ -0,0 +1 @@\n+new\n"},
		"which deletes it":                               {Patch: "--- a/a\n+++ /dev/null\n@@ -1 +0,0 @@\n-one\n"},
		"is in the file already":                         {Patch: head + "@@ -1,2 +1,3 @@\n one\n two\n+one\n"},
		"hunk 1 is in the file":                          {Patch: head + "@@ -1,2 +1,3 @@\n+one\n two\n one\n"},
		"no a/ and b/":                                   {Patch: "diff --git dir/a dir/a\n--- dir/a\n+++ dir/a\n@@ -2 +2 @@\n-two\n+2\n"},
		"does not hold all that differs":                 {Patch: "Binary files a/bin and b/bin differ\n" + head + "@@ -2 +2 @@\n-two\n+2\n"},
		"git diff --binary":                              {Patch: "diff --git a/bin b/bin\nindex 1234567..7654321 100644\nBinary files a/bin and b/bin differ\n"},
	} {
		req.Writes = append([]Write{{"first", "x"}}, req.Writes...)
		_, err := r.try(req)
		WantError(t, err, want)
	}
	staged, err := r.Changes.List(t.Context(), r.Scope)
	Check(t, err)
	Equal(t, len(staged), 0)
}

func TestAPatchAppliesHoweverItWasSaved(t *testing.T) {
	const patch = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1,3 +1,3 @@\n one\n\n-two\n+2\n"
	for _, saved := range []string{
		"\ufeff" + strings.ReplaceAll(patch, "\n", "\r\n"), strings.TrimSuffix(patch, "\n"), "Subject: x\n\n- a list\n---\n" + patch + "-- \n2.39.5\n", "```diff\n" + patch + "```\n",
	} {
		for _, end := range []string{"\n", "\r\n"} {
			r := newRig(t, "", Tree{"a": strings.ReplaceAll("one\n\ntwo\n", "\n", end)})
			r.commit(Request{Patch: saved})
			WantTree(t, r.Root, Tree{"a": strings.ReplaceAll("one\n\n2\n", "\n", end)})
		}
	}
}

func TestPatchesAsPeopleMakeThem(t *testing.T) {
	NeedPrograms(t, "git", "diff")
	const series = `git init -q; git add .; git commit -qm 0; sed -i s/1/one/ "d/a b"; git commit -qam 1; git mv "d/a b" c; git commit -qm 2; git mv c e; git commit -qm 3; `
	for script, want := range map[string]Tree{
		`sed s/1/one/ "d/a b" | diff -u "d/a b" -`:                                                             {"d/a b": "one\n"},
		`echo one >new; diff -u "d/a b" new; rm new`:                                                           {"d/a b": "one\n"},
		`echo one >"d/a b.new"; diff -u "d/a b" "d/a b.new"; rm d/*.new`:                                       {"d/a b": "one\n"},
		`mkdir old new; cp -r d old; echo n >new/n; TZ=UTC diff -ruN old new; rm -r old new`:                   {"n": "n\n"},
		series + `git format-patch -3 --stdout; git reset -q --hard HEAD~3; rm -rf .git`:                       {"e": "one\n"},
		series + `for n in 2 1 0; do git diff HEAD~$n~ HEAD~$n; done; git reset -q --hard HEAD~3; rm -rf .git`: {"e": "one\n"},
	} {
		r := newRig(t, "", Tree{"d/a b": "1\n"})
		r.commit(Request{Patch: Shell(t, r.Root, "set +e; "+script+"; true")})
		WantTree(t, r.Root, want)
	}
}

// TestGitsPatchGivesGitsTree has git make a patch between two random trees.
func TestGitsPatchGivesGitsTree(t *testing.T) {
	NeedPrograms(t, "git")
	Seeded(t, "25")
	r := newRig(t, "", nil)
	long := strings.Repeat("the same\n", 20)
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a\n", "b\n", "c\r\n", "\n", "-- x\n", "++ y\n", "z", long}), 0, 8), func(lines []string) string { return strings.Join(lines, "") })
	content := rapid.OneOf(text, text, rapid.Map(text, func(s string) string { return Executable + s }), rapid.SampledFrom([]string{Link + "a", Link + "../b", "\x00\x01", "\x00\x02"}))
	tree := rapid.MapOf(rapid.SampledFrom([]string{"a", "b", "d/a", "d/e/f", "with space", "é"}), content)
	rapid.Check(t, func(t *rapid.T) {
		before, after := tree.Draw(t, "before"), tree.Draw(t, "after")
		const empty = `find . -mindepth 1 -maxdepth 1 ! -name .git -exec rm -rf {} +`
		Shell(t, r.Root, `rm -rf .git; git init -q; `+empty)
		Tree(before).Write(t, r.Root)
		Shell(t, r.Root, `git add -A; git commit -q --allow-empty -m before; `+empty)
		Tree(after).Write(t, r.Root)
		flags := rapid.SampledFrom([]string{"-M", "-C -C", "-U0", "--no-renames"}).Draw(t, "flags")
		patch := Shell(t, r.Root, fmt.Sprintf(`git add -A; git diff --cached --binary %s; git reset -q --hard`, flags))
		if patch == "" {
			return
		}
		staged, err := r.try(Request{Patch: patch})
		Check(t, err)
		_, err = r.Changes.Commit(r.Context(), r.Scope, change.CommitRequest{ID: staged.ChangeID, AllowProtected: true})
		Check(t, err)
		Shell(t, r.Root, `rm -rf .git`)
		WantTree(t, r.Root, after)
	})
}
