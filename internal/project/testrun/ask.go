package testrun

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"understudy/internal/sandbox"
	"understudy/internal/text/lazy"
)

// reportsDir is where runners write their reports, in the container.
const reportsDir = "/tmp/understudy-reports"

// asker rewrites a command so that each runner in it writes a report, and goes on after a failure.
// It only adds flags: the tests' environment and the exit code stay as they are.
type asker struct {
	session *sandbox.Session
	selection

	calls   []call
	helpers []helper
	others  bool // it also runs what is no known runner
	refusal error
}

// call is one start of a runner.
type call struct {
	runner   string
	report   string // the file that it writes, or ""
	events   bool   // go prints JSON, which its user did not ask for
	verbose  bool
	optional bool // the command may exit 0 without it
	followed bool // more is run only if it passes
}

// helper is a file that the rewritten command needs.
type helper struct{ path, content string }

// place is where a command stands.
type place struct {
	dir      string // "" if it is not known
	piped    bool   // something reads what it prints
	optional bool
	depth    int // of scripts within scripts
}

const maxScriptDepth = 8

var shellFlags = lazy.Compile(`^-[a-z]*c[a-z]*$`)

func (a *asker) command(ctx context.Context, at place, w words) words {
	if runner := w.runner(); runner != "" {
		return a.runner(runner, at, w)
	}
	if at.depth++; at.depth > maxScriptDepth {
		a.others = true
		return w
	}
	if isShell(w) && !w[2].expands {
		return slices.Concat(w[:2], literal(a.script(ctx, at, w.at(2))), w[3:])
	}
	if rewritten, ok := a.packageScript(ctx, at, w); ok {
		return rewritten
	}
	if i := w.launched(); i > 0 {
		return slices.Concat(w[:i], a.command(ctx, at, w[i:]))
	}
	a.others = true
	return w
}

func isShell(w words) bool {
	return slices.Contains([]string{"sh", "bash", "dash"}, programName(w.at(0))) && shellFlags.MatchString(w.at(1)) && len(w) > 2
}

// rerunTests has Gradle run tests that it takes for up to date, since it would write no report of them.
const rerunTests = `allprojects { tasks.withType(Test).configureEach { outputs.upToDateWhen { false }; outputs.cacheIf { false }; %s } }`

// hideFlags is a filter that lets every test through, in the forms of Jest 29 and 30. Jest loads it before
// any test, so that those which run in its own process do not find our flags among their arguments.
const hideFlags = `process.argv = process.argv.filter(arg => arg !== "--json" && !arg.includes("` + reportsDir + `/"))
module.exports = paths => ({filtered: [...paths, ...paths.map(test => ({test}))]})
`

func (a *asker) runner(runner string, at place, w words) words {
	c := call{runner: runner, optional: at.optional}
	report := fmt.Sprintf("%s/%d.report", reportsDir, len(a.calls))
	if flags := nameFlags[runner]; a.name != "" && literal(a.args...).has(flags...) {
		a.refusal = fmt.Errorf("%s in args would take the place of the filter %q; give only one of them", flags[0], a.name)
	}
	if runner == "node" { // it takes no flag after a file
		w = w.insert(slices.Index(w.values(), "--test")+1, a.args...)
	} else {
		w = w.with(a.args...)
	}
	switch {
	case runner == "go" && !at.piped && !w.has("-json"):
		w, c.events, c.verbose = w.insert(2, "-json"), true, w.has("-v")
	case runner == "vitest" && !w.has("--outputFile", "--outputFile.json"):
		w, c.report = w.ensure("--run").ensure("--reporter=default").with("--reporter=json", "--outputFile.json="+report), report
	case runner == "jest" && !w.has("--json", "--outputFile"):
		if w, c.report = w.with("--json", "--outputFile="+report), report; programName(w.at(0)) == "react-scripts" {
			w = w.ensure("--watchAll=false")
		}
		if !w.has("--filter") {
			w = w.with("--filter=" + a.help(".cjs", hideFlags))
		}
	case runner == "pytest" && !w.has("--junitxml", "--junit-xml", "no:junitxml"):
		w, c.report = w.with("--junitxml="+report, "--override-ini=junit_family=xunit1", "--continue-on-collection-errors"), report
	case runner == "node" && (!at.piped || w.has("--test-reporter")):
		w, c.report = withNodeReporter(w, report), report
	case runner == "cargo":
		w = w.ensure("--no-fail-fast")
	case runner == "maven":
		w = w.ensure("--fail-at-end", "-fae", "-ff", "--fail-fast", "-fn", "--fail-never")
	case runner == "gradle":
		lenient := ""
		if a.name != "" { // one project of several may have the test
			lenient = "filter.failOnNoMatchingTests = false"
		}
		w = w.ensure("--continue").with("--init-script", a.help(".gradle", fmt.Sprintf(rerunTests, lenient)))
	}
	a.calls = append(a.calls, c)
	w, err := a.apply(runner, w)
	if err != nil {
		a.refusal = err
	}
	return w
}

// withNodeReporter keeps what is printed, for node pairs each reporter with a destination.
func withNodeReporter(w words, report string) words {
	flags := []string{"--test-reporter=tap", "--test-reporter-destination=" + report}
	if !w.has("--test-reporter") {
		flags = append(flags, "--test-reporter=spec")
	}
	if !w.has("--test-reporter-destination") {
		flags = append(flags, "--test-reporter-destination=stdout")
	}
	return w.insert(slices.Index(w.values(), "--test"), flags...)
}

// help returns the path that a file will have.
func (a *asker) help(ending, content string) string {
	path := fmt.Sprintf("%s/%d%s", reportsDir, len(a.helpers), ending)
	a.helpers = append(a.helpers, helper{path, content})
	return path
}

// follow notes that more waits on the calls since the first so many.
func (a *asker) follow(since int) {
	for i := since; i < len(a.calls); i++ {
		a.calls[i].followed = true
	}
}

func (a *asker) runners() (names []string) {
	for _, c := range a.calls {
		if !slices.Contains(names, c.runner) {
			names = append(names, c.runner)
		}
	}
	return names
}

func (a *asker) starts(runner string) bool { return slices.Contains(a.runners(), runner) }

func mentionsReport(line []byte) bool {
	return strings.Contains(string(line), reportsDir[len("/tmp"):]+"/")
}
