package testrun

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"understudy/executor/embedded"
	. "understudy/internal/dev/testkit"
	"understudy/internal/sandbox"
	"understudy/internal/sandbox/sandboxtest"
	"understudy/policy"
)

func TestMain(m *testing.M) {
	embedded.Init()
	m.Run()
}

type rig struct {
	*testing.T
	*sandboxtest.Project
	tester *Tester
}

func newRig(t *testing.T, yaml string, files Tree) rig {
	p := sandboxtest.New(t, yaml, files)
	return rig{t, p, New(p.Outputs, p.DB)}
}

func (r rig) try(on string, req Request) (*Result, error) {
	session, err := r.Sandbox.OpenOn(r.Context(), r.Scope, "", on)
	Check(r, err)
	defer session.End()
	run, err := req.Observe(r.Context(), session)
	if err != nil {
		return nil, err
	}
	return r.tester.Conclude(req, session.Dir, run, run.Failures)
}

// run wants "status passed/failed/skipped", or only its start.
func (r rig) run(on string, req Request, want string) *Result {
	r.Helper()
	result, err := r.try(on, req)
	Check(r, err)
	if got := fmt.Sprintf("%s %d/%d/%d", result.Status, result.Passed, result.Failed, result.Skipped); !strings.HasPrefix(got, want) || result.Success != (result.Status == Passed) {
		r.Fatalf("got %s, want %s: %+v", got, want, *result)
	}
	return result
}

// stage returns the change that a script makes.
func (r rig) stage(script string) string {
	result, err := r.Sandbox.Run(r.Context(), r.Scope, "test", sandbox.Command{Argv: []string{"sh", "-c", script}, By: policy.Person()})
	Check(r, err)
	return result.ChangeID
}

// fixture describes a project in testdata. In each, one test passes, one is skipped, one
// finds a wrong sum, and two fail in the source for the same reason.
type fixture struct {
	Needs          []string
	Prepare, Plain string // how its owner installs, and runs the tests
	Source, Tests  string
	Name           string // of the test of the sum
	Line           int    // where that fails
}

// argsFor returns the runner's own way to choose the test of the sum.
func (f fixture) argsFor(runner string) []string {
	command := literal("test", "--test")
	return slices.DeleteFunc(filter{name: f.Name}.byName(runner, command).values(), func(arg string) bool { return command.has(arg) })
}

func TestSlowRealRunners(t *testing.T) {
	archives, err := filepath.Glob("testdata/*.txtar")
	Check(t, err)
	for _, file := range archives {
		runner := strings.TrimSuffix(filepath.Base(file), ".txtar")
		t.Run(runner, func(t *testing.T) {
			archive, err := txtar.ParseFile(file)
			Check(t, err)
			var f fixture
			Check(t, json.Unmarshal(archive.Comment, &f))
			if NeedPrograms(t, f.Needs...); f.Prepare != "" && os.Getenv("TEST_FETCH") == "" {
				Absent(t, "this installs packages into your caches; TEST_FETCH=1 allows that")
			}
			files := Tree{}
			for _, one := range archive.Files {
				files[one.Name] = string(one.Data)
			}
			r := newRig(t, "", files)
			Shell(t, r.Root, f.Prepare)

			result := r.run("", Request{}, "failed 1/3/1")
			Equal(t, result.Runner, strings.Replace(runner, "mocha", "npm", 1))
			Equal(t, result.Structured, runner != "cargo" && runner != "mocha")
			summary, err := r.tester.Summarize(r.Scope, result.RunID, 0)
			Check(t, err)
			f.want(t, summary.Failures)
			f.want(t, r.plain(f.Plain).Failures)

			if runner == "mocha" { // only its text is known
				return
			}
			r.run("", Request{Filters: []string{f.Name}}, "failed 0/1/")
			r.run("", Request{Filters: []string{"NoSuchTest"}}, "none_ran 0/0/")
			r.run("", Request{Filters: []string{"NoSuchTest", f.Name}}, "failed 0/1/")
			r.run("", Request{Args: f.argsFor(runner)}, "failed 0/1/")
			if runner != "maven" {
				r.run("", Request{Filters: []string{f.Tests}}, "failed 1/3/1")
			}
			r.run(r.stage("sed -i 's/a - b/a + b/' "+f.Source), Request{Filters: []string{f.Name}}, "passed 1/0/")
			if runner == "jest" {
				r.run(r.stage(`echo 'test("a", () => expect(process.argv.slice(2).sort()).toEqual(["--runInBand", "argv.test.js"]))' >argv.test.js`),
					Request{Filters: []string{"argv.test.js"}, Args: []string{"--runInBand"}}, "passed 1/0/0")
			}
			if runner == "pytest" {
				r.run(r.stage(`sed -i 's/assert add.*/pytest.exit("bye", returncode=0)/' `+f.Tests), Request{}, "failed 1/")
				r.run(r.stage(`echo '{"scripts": {"test": "node --test"}}' >package.json; echo 'require("node:test")("a", () => {})' >a.test.js`), Request{}, "failed 2/3/1")
			}
			broken := r.run(r.stage("echo 'func (' >>"+f.Source), Request{}, "none_ran 0/")
			if len(broken.Groups) == 0 || strings.Contains(broken.Groups[0].Sample, "no message") {
				t.Fatalf("no cause is given: %+v", *broken)
			}
		})
	}
}

// plain hides a command in a script, where no flag can be added, so that only its text for people can be read.
func (r rig) plain(command string) Report {
	session, err := r.Sandbox.Open(r.Context(), r.Scope, "")
	Check(r, err)
	defer session.End()
	o, err := Observe(r.Context(), session, sandbox.Command{Argv: []string{"sh"}, Stdin: strings.NewReader(command + " </dev/null"), By: policy.Person()})
	Check(r, err)
	WantText(r, o.Brief(600), "(and 1 alike): ", "no rate for")
	return o.Report
}

func (f fixture) want(t *testing.T, failures []Failure) {
	t.Helper()
	groups := Groups(failures)
	if len(groups) != 2 || len(failures) != 3 {
		t.Fatalf("want 3 failures in 2 groups: %+v", failures)
	}
	rate, sum := groups[0].First, groups[1].First
	WantText(t, groups[0].Signature, "no rate for <str>")
	Equal(t, []string{rate.File, rate.Hint, sum.File, sum.Hint}, []string{f.Tests, "stack", f.Tests, "naming"})
	Equal(t, slices.Concat(rate.Sources, sum.Sources), []string{f.Source, f.Source})
	Equal(t, []int{len(groups[0].Tests), sum.Line}, []int{2, f.Line})
	WantText(t, f.Name, sum.Test)
	WantText(t, sum.Message, "5")
}

func TestGoTestsThatEndTheirPackage(t *testing.T) {
	NeedPrograms(t, "go")
	const head = "package p\n\nimport \"testing\"\n\n"
	r := newRig(t, "", Tree{
		"go.mod":      "module m\n\ngo 1.22\n",
		"a/p_test.go": head + `func TestA(t *testing.T) { t.Run("in", func(*testing.T) { var m map[int]int; m[0] = 1 }) }`,
		"b/p_test.go": head + `func TestB(t *testing.T) { select {} }`,
	})
	result := r.run("", Request{Command: []string{"go", "test", "-timeout=5s", "./..."}}, "failed 0/2/0")
	for i, want := range []string{"TestA/in a/p_test.go panic: assignment to entry in nil map", "TestB b/p_test.go panic: test timed out"} {
		f := result.Groups[i].First
		WantText(t, fmt.Sprintln(f.Test, f.File, f.Message), want)
	}
}

func TestGoWorkspacesAndFilters(t *testing.T) {
	NeedPrograms(t, "go")
	r := newRig(t, "", Tree{
		"go.work": "go 1.22\n\nuse ./a\n", "a/go.mod": "module a\n\ngo 1.22\n",
		"a/a_test.go": "package a\n\nimport (\n\"os\"\n\"testing\"\n)\n\n" + `func TestA(t *testing.T) { t.Run("in", func(t *testing.T) { t.Fail() }) }; func TestExits(*testing.T) { os.Exit(3) }`,
	})
	WantText(t, r.run("", Request{}, "failed 0/2/0").Warnings[0], "ended early")
	r.run("", Request{Filters: []string{"TestA/nosuch"}}, "none_ran 0/0/0")
	_, err := r.try("", Request{Filters: []string{"TestA"}, Args: []string{"-run=TestB"}})
	WantError(t, err, "-run in args would take the place")
}

func TestNodeScripts(t *testing.T) {
	NeedPrograms(t, "npm")
	files := Tree{
		"package.json": `{"scripts": {"test": "node --test --require ./setup.js checks/*.js"}}`, "setup.js": "globalThis.ready = true",
		"checks/a.js": `require("node:test")("adds", () => ready)`, "checks/b.js": `require("node:test")("index.js", () => { throw Error("no") })`,
	}
	r := newRig(t, "", files)
	Equal(t, r.run("", Request{}, "failed 1/1/0").Groups[0].Tests, []string{"index.js"})
	r.run("", Request{Filters: []string{"checks/a.js"}}, "passed 1/0/0")
	r.run("", Request{Filters: []string{"adds"}}, "passed 1/0/")
	files["package.json"] = `{"scripts": {"pretest": "cp checks/b.js checks/a.js", "test": "node --test checks/a.js"}}`
	newRig(t, "", files).run("", Request{}, "failed 0/1/0")
}

func TestOtherCommands(t *testing.T) {
	NeedPrograms(t, "python3", "node")
	const report = `<?xml version="1.0" encoding="ISO-8859-1"?>` + "\n<testsuites><testsuite><testcase name='a'/><testcase name='caf\xe9'><error message='no'/></testcase></testsuite></testsuites>"
	r := newRig(t, "tests: {timeout_ms: 60000}", Tree{
		"old/report.xml": report, "empty.test.js": "",
		"test_a.py": "import unittest\n\nclass A(unittest.TestCase):\n    def test_a(self) -> None: self.assertEqual(1, 2)\n    def test_b(self) -> None: pass\n",
	})
	Shell(t, r.Root, "touch -d yesterday old/report.xml")
	sh := func(script string) Request { return Request{Command: []string{"sh", "-c", script}} }
	Equal(t, r.run("", sh("cp old/report.xml new.xml"), "failed 1/1/0").Groups[0].Tests, []string{"café"})
	WantText(t, r.run("", sh("python3 -m unittest"), "failed 1/1/0").Groups[0].Sample, "AssertionError: 1 != 2")
	r.run("", sh(`printf '<testsuite><testcase name="a"><failure>\033[31mno</failure></testcase></testsuite>' >a.xml`), "failed 0/1/0")
	r.run("", sh(`echo '<testsuite><testcase name="a"/></testsuite>' >a.xml; echo '<testsuite><testc' >b.xml`), "failed 1/0/0")
	r.run("", sh("echo all is well"), "none_ran 0/0/0")
	r.run("", Request{Runner: "node"}, "none_ran 0/0/0")
	WantText(t, r.run("", Request{Command: []string{"no-such-runner"}}, "none_ran").Hints[0], "no-such-runner")
	for filter, why := range map[string]string{"--config=x": "flag", " -k": "flag", "../a": "..", "/etc": "relative", "@args": "letters", "a;b": "letters", "a\n-b": "letters"} {
		_, err := r.try("", Request{Filters: []string{filter}})
		WantError(t, err, why)
	}
	_, err := r.tester.Summarize(r.Scope, "../state.db", 0)
	WantError(t, err, "unknown run id")
	_, err = r.tester.Summarize(Scope(t, Dir(t)), r.run("", sh("true"), "none_ran").RunID, 0)
	WantError(t, err, "unknown run id")

	slow := newRig(t, "tests: {timeout_ms: 100}", nil)
	Equal(t, slow.run("", sh("sleep 60"), "timed_out").ExitCode, nil)
	_, err = slow.try("", Request{})
	WantError(t, err, "no tests were recognised", "TEST_COMMAND")
}

func FuzzReports(f *testing.F) {
	for _, seed := range []string{
		"--- FAIL: A/b (0s)\n    a_test.go:1: x\nFAIL\tm\t1s\n", `{"Action":"fail","Package":"m","Test":"A"}`, "a.go:1:2: x\nerror: y\n --> a.rs:1:1\n",
		"TAP version 13\n    not ok 1 - b\n      ---\n      error: 'x'\n      ...\nnot ok 1 - a\n", "___ a ___\nE  x\na.py:1: X\n1 failed in 1s\n",
		"<testsuite><testcase name='a'><failure/></testcase></testsuite>", `{"testResults":[{"status":"failed","name":"a.js"}]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, printed string) {
		junit, _ := parseJUnit([]byte(printed))
		jest, _ := parseJest([]byte(printed))
		reports := []Report{junit, jest, new(Report).besides(printed)}
		for _, p := range partsIn(printed) {
			reports = append(reports, p.Report)
		}
		for _, r := range reports {
			r.Relativize("/p")
			grouped := 0
			for _, g := range Groups(r.Failures) {
				grouped += g.Count
			}
			Equal(t, []int{grouped, min(r.Passed, r.Skipped, 0)}, []int{r.Failed, 0})
		}
	})
}

func TestSlowNoSuccessWhileATestFails(t *testing.T) {
	NeedPrograms(t, "npm", "go", "cargo", "python3")
	const (
		passing = `require("node:test")("adds", () => require("assert").equal(process.env.NO_COLOR ?? process.env.CI, undefined))`
		crate   = "[package]\nversion = \"0.1.0\"\nedition = \"2021\"\nname = "
	)
	scripts := func(s string) Tree { return Tree{"package.json": `{"scripts": {` + s + `}}`, "a.test.js": passing} }
	with := func(a, b Tree) Tree { maps.Copy(a, b); return a }
	goTest := func(body string) Tree {
		return Tree{"go.mod": "module m\n\ngo 1.22\n", "a_test.go": "package m\nimport (\"testing\"; \"runtime\")\nfunc TestA(t *testing.T) { _ = runtime.GOOS; " + body + " }"}
	}
	client := func(dir string) Tree {
		return Tree{dir + "/package.json": `{"scripts": {"test": "node --test b.js"}}`, dir + "/ok.js": passing, dir + "/b.js": `require("node:test")("fails", () => { throw 1 })`}
	}
	const node = `"test": "node --test"`
	for name, c := range map[string]struct {
		files Tree
		req   Request
		want  string
	}{
		"a clean environment":                  {scripts(node), Request{}, "passed 1/0/0"},
		"Node beside Go":                       {with(scripts(node), goTest("t.Fail()")), Request{}, "failed 1/1/0"},
		"Go in a folder":                       {with(scripts(node), Tree{"api/go.mod": goTest("")["go.mod"], "api/a_test.go": goTest("t.Fail()")["a_test.go"]}), Request{}, "failed 1/1/0"},
		"a package that the script only names": {with(scripts(`"test": "node -r assert --test a.test.js client/ok.js"`), client("client")), Request{}, "failed 2/1/0"},
		"a package named like samples":         {with(scripts(`"test": "node --test a.test.js"`), client("packages/templates")), Request{}, "failed 1/1/0"},
		"a script that runs a part":            {with(scripts(`"test": "go test -run None ./..."`), goTest("t.Fail()")), Request{}, "failed 0/1/0"},
		"a Makefile's own":                     {with(scripts(node), Tree{"Makefile": "test:\n\tfalse\n"}), Request{}, "failed 1/"},
		"tests with no runner":                 {with(scripts(node), Tree{"Gemfile": "", "spec/a_spec.rb": ""}), Request{}, "failed 1/0/0"},
		"an excluded crate": {Tree{
			"Cargo.toml": crate + "\"top\"\n[workspace]\nexclude = [\"m\"]\n", "src/lib.rs": "#[test] fn a() {}",
			"m/Cargo.toml": crate + "\"m\"\n", "m/src/lib.rs": "#[test] fn b() { panic!() }",
		}, Request{}, "failed 1/1/0"},
		"a posttest": {scripts(node + `, "posttest": "false"`), Request{}, "failed 1/"},
		"a chain, filtered": {
			with(scripts(`"test": "node --test && npm run check", "check": "true"`), Tree{"b.test.js": `require("node:test")("fails", () => { throw 1 })`}),
			Request{Filters: []string{"a.test.js"}}, "passed 1/0/0",
		},
		"a workspace with a root package": {Tree{
			"Cargo.toml": crate + "\"top\"\n[workspace]\nmembers = [\"m\"]\n", "src/lib.rs": "#[test] fn a() {}",
			"m/Cargo.toml": crate + "\"m\"\n", "m/src/lib.rs": "#[test] fn b() { panic!() }",
		}, Request{}, "failed 1/1/0"},
		"a failure on one CPU": {goTest("if runtime.GOMAXPROCS(0) == 1 { t.Fail() }"), Request{Command: strings.Fields("go test -cpu 1,2 ./...")}, "failed 0/1/0"},
		"a report of failures only": {nil, Request{Command: []string{"sh", "-c",
			`echo '<testsuite tests="40" failures="1"><testcase name="a"><failure message="#x1B[91mno"/></testcase></testsuite>' >r.xml`}}, "failed 39/1/0"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, g := range newRig(t, "", c.files).run("", c.req, c.want).Groups {
				Equal(t, strings.Contains(g.Sample, "91m"), false)
			}
		})
	}
}
