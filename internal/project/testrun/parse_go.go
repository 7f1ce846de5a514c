package testrun

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

// goEvent is a line of `go test -json`; see `go doc test2json`.
type goEvent struct {
	Action, Package, Test, Output string
	ImportPath, FailedBuild       string
}

var (
	goFraming = lazy.Compile(`^(?:=== (?:RUN|CONT|NAME|PAUSE) +(\S*)|\s*--- (PASS|FAIL|SKIP): (\S+) \(.*|PASS|FAIL)\s*$`)
	goPackage = lazy.Compile(`^(ok  |FAIL|\?   )\t(\S+)(.*)`)
)

// parseGo reads the output of go test, with -json, with -v or with neither.
func parseGo(printed string) Report {
	var events, pending []goEvent // the plain form names a package last
	var loose strings.Builder     // what the compiler said
	current, rough := "", false
	for line := range strings.Lines(printed) {
		var e goEvent
		if strings.HasPrefix(line, `{"`) && json.Unmarshal([]byte(line), &e) == nil && e.Action != "" {
			events = append(events, e)
		} else if m := goFraming.FindStringSubmatch(line); m != nil {
			if current = m[1] + m[3]; current != "" {
				pending = append(pending, goEvent{Action: strings.ToLower(cmp.Or(m[2], strings.Fields(line)[1])), Test: current})
			} else {
				pending = append(pending, goEvent{Action: "output", Output: line})
			}
		} else if m := goPackage.FindStringSubmatch(line); m != nil {
			if m[1] == "FAIL" {
				pending = append(pending, goEvent{Action: "fail"})
			} else if m[1] == "ok  " && !strings.Contains(m[3], "[no tests to run]") && !slices.ContainsFunc(pending, func(e goEvent) bool { return e.Test != "" }) {
				pending = append(pending, goEvent{Action: "pass", Test: m[2]}) // its tests are not listed, so it counts as one
			}
			rough = rough || m[1] != "?   " && !slices.ContainsFunc(pending, func(e goEvent) bool { return e.Action == "run" })
			pending = append(pending, goEvent{Action: "output", Output: line})
			for _, e := range pending {
				e.Package = m[2]
				events = append(events, e)
			}
			pending, current = nil, ""
		} else if pending = append(pending, goEvent{Action: "output", Test: current, Output: line}); current == "" {
			loose.WriteString(line)
		}
	}
	r := goReport(events, loose.String())
	r.Rough = rough
	return r
}

// goTest is a test, or with no name its package.
type goTest struct {
	pkg, name, outcome string
	printed            strings.Builder
	isParent           bool
	lastFailed         *goTest // among those below it
	failedBuild        string
	paused             bool
	finished, ranNone  bool // of a package: it printed its verdict; its filter matched nothing
}

func goReport(events []goEvent, loose string) (r Report) {
	var order []*goTest
	tests := map[[2]string]*goTest{}
	for _, e := range events {
		key := [2]string{e.Package + e.ImportPath, e.Test}
		if tests[key] == nil {
			tests[key] = &goTest{pkg: e.Package, name: e.Test}
			order = append(order, tests[key])
		}
		switch t := tests[key]; e.Action {
		case "pass", "fail", "skip":
			if t.outcome != "fail" { // with -count or -cpu a test runs again
				t.outcome, t.failedBuild = e.Action, e.FailedBuild
			}
		case "run":
			if t.outcome != "fail" {
				t.outcome = ""
			}
		case "pause", "cont":
			t.paused = e.Action == "pause"
		case "output", "build-output":
			t.finished, t.ranNone = t.finished || strings.TrimSpace(e.Output) == "FAIL", t.ranNone || strings.Contains(e.Output, "[no tests to run]")
			if t.printed.Len() < maxTraceBytes && !goFraming.MatchString(e.Output) && !goPackage.MatchString(e.Output) {
				t.printed.WriteString(e.Output)
			}
		}
	}
	slices.SortStableFunc(order, func(a, b *goTest) int { return cmp.Compare(a.pkg, b.pkg) }) // packages run side by side
	for _, t := range order {
		if pkg := tests[[2]string{t.pkg, ""}]; t.name != "" && t.outcome == "" && !t.paused && (pkg == nil || pkg.outcome == "fail" && !pkg.finished || pkg.outcome == "") {
			t.outcome = "fail" // a panic, an exit or a timeout ended it
		}
		for name := text.Head(t.name, 1000); name != ""; {
			name = name[:max(strings.LastIndexByte(name, '/'), 0)]
			if above := tests[[2]string{t.pkg, name}]; above != nil {
				if above.isParent = true; t.outcome == "fail" {
					above.lastFailed = t
				}
			}
		}
	}
	for _, t := range order {
		r.Stopped = r.Stopped || t.name == "" && t.outcome == "fail" && !t.finished
		switch printed, pkg := t.printed.String(), tests[[2]string{t.pkg, ""}]; {
		case t.lastFailed != nil: // a panic is printed after the failure of all that is above the test
			if t.name != "" || t.lastFailed.printed.Len() == 0 {
				t.lastFailed.printed.WriteString(printed)
			}
		case t.outcome == "fail" && t.name == "":
			if built := tests[[2]string{t.failedBuild, ""}]; built != nil && t.failedBuild != "" {
				printed = built.printed.String()
			}
			r.fail(Failure{Test: t.pkg, Suite: t.pkg, NotRun: true}, cmp.Or(printed, loose))
		case t.outcome == "fail":
			r.fail(Failure{Test: t.name, Suite: t.pkg, Message: goPanic.FindString(printed)}, printed)
		case t.isParent || t.name == "" || pkg != nil && pkg.ranNone:
		case t.outcome == "pass":
			r.pass(ID{t.pkg, t.name})
		case t.outcome == "skip":
			r.skip(ID{t.pkg, t.name})
		}
		if t.isParent {
			r.noteParent(ID{t.pkg, t.name})
		}
	}
	return r
}

var goPanic = lazy.Compile(`(?m)^(panic|fatal error): .*|^WARNING: DATA RACE`)
