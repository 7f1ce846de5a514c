package testrun

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"understudy/internal/project/testfile"
	"understudy/internal/text/lazy"
)

var (
	cargoTarget  = lazy.Compile(`(?m)^ +(?:Running (?:unittests )?(.+) \(.*[/\\]([\w-]+)-[0-9a-f]{16}[.\w]*\)|Doc-tests (\S+))$`)
	cargoStart   = lazy.Compile(`(?m)^running \d+ tests?$`)
	cargoTest    = lazy.Compile(`(?m)^test (.+?)(?: - should panic| - compile| - compile fail)? \.\.\. (ok|ignored|FAILED)(?:, .*)?$`)
	cargoSection = lazy.Compile(`(?m)^(?:---- (.+) stdout ----|failures:|successes:)$`)
	cargoFailed  = lazy.Compile(`(?m)^failures:\n((?:    .+\n)+)\ntest result`)
	cargoTotals  = lazy.Compile(`(?m)^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored`)
	cargoWentOn  = lazy.Compile(`error: (\d+) targets? failed`)
	cargoCrash   = lazy.Compile(`process didn't exit successfully: .*(\(.*\))`)
	doctestLine  = lazy.Compile(` ?\(line (\d+)\)$`)
)

// doctests is the group of Rust's, whose names hold their file.
const doctests = "doctests"

// parseCargo reads the text of Rust's test harness, which has no stable report.
func parseCargo(printed string) (r Report) {
	// Cargo names a target on another stream than the one that its tests print to, so only their order ties them.
	targets, runs := cargoTarget.FindAllStringSubmatch(printed, -1), cargoStart.Split(printed, -1)[1:]
	failedRuns := 0
	for i, run := range runs {
		var group, file string
		if i < len(targets) {
			group = strings.TrimSpace(targets[i][2] + " " + targets[i][1])
			if len(runs) == len(targets) && testfile.IsTest(targets[i][1]) {
				file = targets[i][1]
			}
		}
		one := parseHarness(run, group, file)
		if r.add(one); one.Failed > 0 {
			failedRuns++
		}
	}
	wentOn := cargoWentOn.FindStringSubmatch(printed)
	if wentOn == nil {
		r.Stopped = r.Stopped || strings.Contains(printed, "error: test failed, to rerun")
	} else if number(wentOn[1]) > failedRuns {
		r.doubt("cargo counts %s failed targets, and %d of them named a test", wentOn[1], failedRuns)
	}
	return r
}

// parseHarness reads one run of a test program.
func parseHarness(run, group, file string) (r Report) {
	outcomes := map[string]string{}
	for _, m := range cargoTest.FindAllStringSubmatch(run, -1) {
		outcomes[m[1]] = m[2]
	}
	if list := cargoFailed.FindStringSubmatch(run); list != nil { // with -q or --nocapture, the lines above do not tell
		for name := range strings.Lines(list[1]) {
			outcomes[strings.TrimSpace(name)] = "FAILED"
		}
	}
	sections := harnessSections(run)
	for _, name := range inSourceOrder(outcomes) {
		id := ID{group, name}
		if doctestLine.MatchString(name) { // the line moves with any edit above
			id = ID{doctests, doctestLine.ReplaceAllString(name, "")}
		}
		switch said := sections[name]; outcomes[name] {
		case "ok":
			r.pass(id)
		case "ignored":
			r.skip(id)
		default:
			r.fail(Failure{ID: id, Test: name, File: file, Message: messageIn(said[max(strings.Index(said, "thread '"), 0):])}, said)
		}
	}
	totals := cargoTotals.FindStringSubmatch(run)
	if totals == nil {
		r.Stopped = true
		r.fail(Failure{ID: ID{Group: group}, File: file, Message: strings.TrimSpace("the test program ended early " + firstGroup(cargoCrash, run))}, "")
		return r
	}
	r.Passed, r.Skipped = number(totals[1]), number(totals[3])
	r.holdAgainst("cargo", number(totals[2]))
	return r
}

// harnessSections returns what each failed test printed.
func harnessSections(run string) map[string]string {
	sections, bodies := map[string]string{}, cargoSection.Split(run, -1)
	for i, m := range cargoSection.FindAllStringSubmatch(run, -1) {
		sections[m[1]] = bodies[i+1]
	}
	return sections
}

// inSourceOrder sorts tests by name, and an item's doctests by line, since they end in any order.
func inSourceOrder(outcomes map[string]string) []string {
	return slices.SortedFunc(maps.Keys(outcomes), func(a, b string) int {
		return cmp.Or(
			cmp.Compare(doctestLine.ReplaceAllString(a, ""), doctestLine.ReplaceAllString(b, "")),
			cmp.Compare(number(firstGroup(doctestLine, a)), number(firstGroup(doctestLine, b))),
		)
	})
}
