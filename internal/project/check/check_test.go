package check

import (
	"strings"
	"testing"

	"understudy/executor/embedded"
	"understudy/internal/change"
	. "understudy/internal/dev/testkit"
	"understudy/internal/project/testrun"
	"understudy/internal/sandbox"
	"understudy/internal/sandbox/sandboxtest"
	"understudy/internal/state/output"
	"understudy/policy"
)

func TestMain(m *testing.M) {
	embedded.Init()
	m.Run()
}

type rig struct {
	*testing.T
	*sandboxtest.Project
	checker *Checker
}

func newRig(t *testing.T, yaml string, files Tree) rig {
	p := sandboxtest.New(t, yaml, files)
	return rig{t, p, New(p.Sandbox, p.Changes)}
}

func sh(script string) Spec {
	return Spec{Command: sandbox.Command{Argv: []string{"sh", "-ec", script}, By: policy.Person()}}
}

func (r rig) stageOn(on, script string) change.Receipt {
	r.Helper()
	cmd := sh(script).Command
	cmd.On = on
	result, err := r.Sandbox.Run(r.Context(), r.Scope, "test", cmd)
	Check(r, err)
	Equal(r, result.Stderr, "")
	return result.Receipt
}

func (r rig) stage(script string) string { return r.stageOn("", script).ChangeID }

func (r rig) verify(id string, check Spec) *Result {
	r.Helper()
	result, err := r.checker.Verify(r.Context(), r.Scope, id, check)
	Check(r, err)
	return result
}

func (r rig) find(id string) change.Selection {
	r.Helper()
	sel, err := r.Changes.Find(r.Context(), r.Scope, id)
	Check(r, err)
	return sel
}

func (r rig) verdict(id string) change.Verdict {
	return *change.NewReferee(r.Scope).Standing(r.find(id)).Verdict
}

// want takes a part of the reason, or "" for a pass.
func (r rig) want(name string, result *Result, reason string) {
	r.Helper()
	if result.OK != (reason == "") || !strings.Contains(result.Reason, reason) {
		r.Errorf("%s: ok is %t, the exit code %d, and the reason %q; want %q\n%s", name, result.OK, result.ExitCode, result.Reason, reason, result.Outcome.Printed)
	}
}

func TestVerdictIsTheExitCodeOnTheStagedBytes(t *testing.T) {
	r := newRig(t, "", Tree{".gitignore": "built\n", "a": "old\n", "gone": "x", "b.c": "", "stamp.c": "", "b.o": ""})
	id := r.stage(`echo new > a; rm gone; touch b built /tmp/built`)
	Equal(t, r.verify(id, sh(`echo PASS; exit 3`)).OK, false)
	Equal(t, r.verify(id, sh(`test -e built || test -e /tmp/built`)).OK, false) // nothing of the first container is left
	Equal(t, r.verify(id, sh(`echo old > a; echo x >> b; touch c built`)).Rewrote, []string{r.Root + "/a", r.Root + "/b", r.Root + "/c"})
	for script, reason := range map[string]string{
		`grep -qx new a; test ! -e gone; test ! -e c`: "",
		`touch c; echo x >b.o; date +%N >stamp.c`:     "",
		`echo repaired >a`:                            "itself changed a,",
		`echo x >gone`:                                "itself changed gone,",
		`rm b`:                                        "itself changed b,",
		`if grep new a; then echo repaired >b.c; fi`:  "itself changed b.c,",
	} {
		r.want(script, r.verify(id, sh(script)), reason)
	}
	slow := sh(`sleep 600`)
	slow.Timeout = 0.1
	result := r.verify(id, slow)
	Equal(t, result.TimedOut && !result.OK, true)
}

func TestEachCheckKeepsItsVerdict(t *testing.T) {
	r := newRig(t, "", Tree{"a": "old\n"})
	id := r.stage(`echo new >a`)
	_, err := r.checker.Verify(t.Context(), r.Scope, id, Spec{})
	WantError(t, err, "no check")
	r.verify(id, sh(`test -e ready`))
	r.verify(id, sh(`mistyped`))
	passed := r.verify(id, sh(`true`))
	Equal(t, []bool{passed.OK, passed.Verdict.OK, len(passed.Verdicts) == 3}, []bool{true, false, true})
	_, err = r.Changes.Forget(t.Context(), r.find(id).Change, nil)
	Check(t, err)
	_, err = r.Changes.Forget(t.Context(), r.find(id).Change, nil)
	WantError(t, err, "nothing was forgotten", "test -e ready")

	for _, failed := range []string{id, r.stageOn(id, `true`).ChangeID} {
		_, err = r.Changes.Commit(t.Context(), r.Scope, change.CommitRequest{ID: failed})
		WantError(t, err, "test -e ready")
	}
	Equal(t, r.verify(id, Spec{}).OK, false)
	Tree{"ready": ""}.Write(t, r.Root)
	again := r.verify(id, Spec{})
	Equal(t, again.OK && len(again.Verdicts) == 2 && r.verdict(id).OK, true)
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestAVerdictGoesStale(t *testing.T) {
	NeedPrograms(t, "git")
	r := newRig(t, "", Tree{".gitignore": "*.log\n", "a": "old\n", "other": "1\n"})
	Shell(t, r.Root, `git init -qb main && git add -A && git commit -qm 1 && git checkout -qb side && echo 2 >other && git commit -qam 2 && git checkout -q main`)
	staged := r.stageOn("", `echo new >a; echo b >b`)
	id := staged.ChangeID
	r.want("at first", r.verify(id, sh(`true`)), "")
	for _, c := range []struct {
		script string
		ok     bool
	}{{`touch other; echo x >a.log; echo S=1 >.env`, true}, {`echo 3 >other`, false}, {`git checkout -q other`, true}, {`git checkout -q side`, false}, {`git checkout -q main`, true}} {
		Shell(t, r.Root, c.script)
		v := r.verdict(id)
		Equal(t, []any{c.script, v.OK, v.Stale}, []any{c.script, c.ok, !c.ok})
	}
	WantText(t, r.verdict(staged.StagedOps[0].ID).StaleBecause, "only with the rest")

	switching := sh(`echo now`)
	switching.Stdout = onWrite(func() { Shell(t, r.Root, `git checkout -q side; git checkout -q main`) })
	r.want("a switch", r.verify(id, switching), change.ChangedMeanwhile)
	Equal(t, r.verdict(id).OK, false)
	r.want("again", r.verify(id, Spec{}), "")

	_, err := r.Changes.Discard(t.Context(), r.Scope, staged.StagedOps[0].ID)
	Check(t, err)
	WantText(t, r.verdict(id).StaleBecause, "discarded")
}

func TestVerifyNamesTheFiles(t *testing.T) {
	r := newRig(t, "", Tree{"sub/a": "", "gone": ""})
	staged := r.stageOn("", `echo x > sub/a; echo x > z; rm gone`)
	for _, c := range []struct{ id, args, want string }{
		{staged.ChangeID, "", "/ "},
		{staged.ChangeID, "-f={file}", "/ -f=/sub/a -f=/z"},
		{staged.StagedOps[1].ID, "-v", "/sub/ -v /sub/a"},
		{staged.StagedOps[1].ID, "{file} -v", "/sub/ /sub/a -v"},
	} {
		cmd := sh(`printf '%s/ %s' "$PWD" "$*"`)
		cmd.Argv = append(append(cmd.Argv, "sh"), strings.Fields(c.args)...)
		Equal(t, strings.ReplaceAll(r.verify(c.id, cmd).Stdout, r.Root, ""), c.want)
	}
}

func TestOneChangeOnAnother(t *testing.T) {
	r := newRig(t, "", Tree{"a": "1\n2\n"})
	first := r.stage(`sed -i s/1/one/ a`)
	both := sh(`grep one a; grep -r two .`)
	both.On = first
	r.want("apart", r.verify(r.stage(`mkdir d; echo two >d/b`), both), "")
	r.want("made on it", r.verify(r.stageOn(first, `sed -i s/2/two/ a`).ChangeID, both), "")
	_, err := r.checker.Verify(t.Context(), r.Scope, r.stage(`sed -i s/2/two/ a`), both)
	WantError(t, err, "/a: the edits overlap at lines 1-2")
}

func TestALockfileNeedsItsInstall(t *testing.T) {
	r := newRig(t, `sandbox: {setup: [{argv: [sh, -c, "cat *.lock >dep"], key_files: [a.lock]}]}`, Tree{"a.lock": "one\n", "web/package.json": `{"version":"1"}`})
	id, usesIt := r.stage(`echo two >a.lock`), sh(`cat dep`)
	r.want("a key file", r.verify(id, usesIt), "verify --install")
	usesIt.Install = true
	installed := r.verify(id, usesIt)
	r.want("installed", installed, "")
	Equal(t, []string{installed.Stdout, r.verify(id, Spec{}).Stdout, r.verify(r.stage(`touch x`), usesIt).Stdout}, []string{"two\n", "two\n", "one\n"})

	r.want("a version", r.verify(r.stage(`echo '{"version":"2"}' >web/package.json`), usesIt), "")
	r.want("a package", r.verify(r.stage(`echo '{"dependencies":{"a":"2"}}' >web/package.json`), usesIt), "name the install in sandbox.setup")
	r.want("a new lockfile", r.verify(r.stage(`echo a==2 >requirements.txt`), usesIt), "edits requirements.txt")
}

func TestRunTestsOnAChangeIsACheck(t *testing.T) {
	NeedPrograms(t, "node")
	r := newRig(t, "", Tree{"a.js": "module.exports = 1", "a.test.js": `require("node:test")("two", () => require("assert").equal(require("./a"), 2))`})
	run := func(id, filter string) *testrun.Result {
		result, err := r.checker.RunTests(t.Context(), r.Scope, testrun.New(output.NewStore(r.DB, 1<<20), r.DB), "", id, testrun.Request{Runner: "node", Filters: []string{filter}})
		Check(t, err)
		return result
	}
	fixed, cheated := r.stage(`sed -i s/1/2/ a.js`), r.stage(`sed -i s/2/1/ a.test.js`)
	Equal(t, []bool{run(fixed, "").Success, run(fixed, "nosuch").Success, r.verdict(fixed).OK, r.verify(fixed, Spec{}).OK}, []bool{true, false, true, true})
	Equal(t, []bool{run(cheated, "").Success, r.verdict(cheated).OK}, []bool{false, false})
}
