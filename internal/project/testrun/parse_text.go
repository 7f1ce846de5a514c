package testrun

import (
	"slices"
	"strings"

	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

// printers are the runners whose text is known. Each prints its marker once for a run.
var printers = []struct {
	runner string
	marker *lazy.Regexp
	parse  func(printed string) Report
}{
	{"go", lazy.Compile(`ok  \t|FAIL\t|"Action":"`), parseGo},
	{"node", lazy.Compile(`TAP version `), parseTAP},
	{"node", lazy.Compile(`ℹ tests \d`), parseSpec},
	{"cargo", cargoStart, parseCargo},
	{"vitest", lazy.Compile(` Test Files  `), parseVitest},
	{"pytest", pytestForm.totals, parsePytest},
	{"unittest", unittestForm.totals, unittestForm.parse},
	{"jest", jestForm.totals, jestForm.parse},
	{"mocha", lazy.Compile(` passing \(`), mochaForm.parse},
	{"maven", surefireForm.totals, parseSurefire},
	// Gradle reports the tests that a crash kept from running as skipped.
	{"gradle", lazy.Compile(`Process 'Gradle Test Executor \d+' finished with non-zero`), func(string) Report { return Report{Stopped: true} }},
}

// partsIn returns what each known runner printed.
func partsIn(printed string) (parts []part) {
	printed = strings.ReplaceAll(text.StripEscapes(printed), "\r\n", "\n")
	for _, p := range printers {
		if runs := len(p.marker.FindAllStringIndex(printed, -1)); runs > 0 {
			structured := p.runner == "go" && strings.Contains(printed, `"Action":"`)
			parts = merge(parts, part{Report: p.parse(printed), runner: p.runner, runs: runs, structured: structured})
		}
	}
	return parts
}

// textForm is how a runner prints for people: a section on each failure, and totals.
type textForm struct {
	runner  string
	heading *lazy.Regexp // starts a section; its groups are test, file and suite
	end     *lazy.Regexp // ends one, as the next heading does; its group, if it has one, is the file of those that follow
	totals  *lazy.Regexp // a line with counts before their words, or with the groups ran, failures, errors and skipped
	message func(section string) string
	// tidy, if set, first brings the output to a form that the rest can read.
	tidy func(printed string) string
}

var (
	pytestForm = textForm{
		runner:  "pytest",
		heading: lazy.Compile(`^_+ (?:ERROR collecting (?P<file>.+?)|(?:ERROR at \w+ of )?(?P<test>[^_ ].*?)) _+$`),
		end:     lazy.Compile(`^(?:=+|-+) .* (?:=+|-+)$`),
		totals:  lazy.Compile(`(?m)^(?:=+ )?(?:\d+ [a-z]+(?: [a-z]+)?(?:, \d+ [a-z]+(?: [a-z]+)?)*|no tests ran) in \d+\.\d\ds(?: \(.*\))?(?: =+)?$`),
		message: pytestMessage,
	}
	unittestForm = textForm{
		runner:  "unittest",
		heading: lazy.Compile(`^(?:FAIL|ERROR): (?P<test>\S+ \(.*)$`),
		end:     lazy.Compile(`^(?:={20,}$|Ran \d+ test)`),
		totals:  lazy.Compile(`(?m)^Ran (?P<ran>\d+) tests? in .*\n\n(?:OK|FAILED|NO TESTS RAN)(?: \((?:failures=(?P<failures>\d+)(?:, )?)?(?:errors=(?P<errors>\d+)(?:, )?)?(?:skipped=(?P<skipped>\d+))?)?`),
		message: lazy.Compile(`(?m)^[\w.]+(Error|Exception)\b.*`).FindString,
	}
	jestForm = textForm{
		runner:  "jest",
		heading: lazy.Compile(`^  ● (?P<test>.+)$`),
		end:     lazy.Compile(`^(?: ?(?:PASS|FAIL) +(.+?)(?: \([\d.]+ m?s.*\))?$|Test Suites: )`),
		totals:  lazy.Compile(`(?m)^Tests: +\d.* total$`),
		tidy:    func(printed string) string { return jestRepeats.ReplaceAllString(printed, "Test Suites: ") },
	}
	mochaForm = textForm{
		runner:  "mocha",
		heading: lazy.Compile(`^  \d+\) (?P<test>.+):$`),
		end:     lazy.Compile(`^npm |^  \d+ passing`),
		totals:  lazy.Compile(`(?m)^  \d+ (?:passing \(.*\)|pending|failing)$`),
		message: func(s string) string { return thrown.FindString(strings.ReplaceAll(s, "\n     ", "\n")) },
		tidy:    mochaSummary,
	}
	surefireForm = textForm{
		runner:  "maven",
		heading: lazy.Compile(`^(?:\[ERROR\] )?(?:(?P<test>\w+)\((?P<suite>\w+(?:\.[\w$]+)+)\)|(?P<named>[\w$.]+(?:[(\[].*[)\]])?))(?: +| -- )Time elapsed: .*<<< (?:ERROR|FAILURE)!$`),
		end:     lazy.Compile(`^(?:\[\w+\]|Results :|Running )`),
		totals:  lazy.Compile(`(?m)^(?:\[\w+\] )?Tests run: (?P<ran>\d+), Failures: (?P<failures>\d+), Errors: (?P<errors>\d+), Skipped: (?P<skipped>\d+)(?:, Flakes: \d+)?$`),
	}
)

var (
	jestRepeats = lazy.Compile(`(?s)Summary of all failing tests\n.*?\nTest Suites: `)
	mochaTitle  = lazy.Compile(`(?m)^  \d+\) (?:.*[^:\n]\n +)*.*:$`)
	nextLine    = lazy.Compile(`\n +`)
)

// mochaSummary drops the list of tests, and puts each failure's title on one line.
func mochaSummary(printed string) string {
	printed = printed[strings.LastIndexByte(printed[:strings.Index(printed, " passing (")], '\n')+1:]
	return mochaTitle.ReplaceAllStringFunc(printed, func(title string) string { return nextLine.ReplaceAllString(title, " > ") })
}

var (
	pytestStopped = lazy.Compile(`!!! (stopping after|Interrupted|KeyboardInterrupt|\S*Exit\b|xdist\S*Interrupted)`)
	pytestListed  = lazy.Compile(`(?m)^(?:FAILED|ERROR|SUBFAILED(\S*)) (\S+?\.\w+)(?:::(.+?))?(?: - (.*))?$`)
)

func parsePytest(printed string) Report {
	r := pytestForm.parse(printed)
	if r.Doubt != "" && r.Failed == 0 { // --tb left the sections out
		r = Report{}
		for _, m := range pytestListed.FindAllStringSubmatch(printed, -1) {
			r.fail(Failure{File: m[2], Test: m[3] + m[1], Message: m[4], NotRun: m[3] == ""}, "")
		}
		r.holdAgainst("pytest", pytestForm.count(&r, printed))
	}
	r.Stopped = pytestStopped.MatchString(printed)
	return r
}

var mavenSkipped = lazy.Compile(`(?m)^\[INFO\] .* \.* ?SKIPPED$`)

func parseSurefire(printed string) Report {
	r := surefireForm.parse(printed)
	r.Stopped = mavenSkipped.MatchString(printed) || strings.Contains(printed, "The forked VM terminated")
	return r
}

func (form textForm) parse(printed string) (r Report) {
	if form.tidy != nil {
		printed = form.tidy(printed)
	}
	var open *Failure
	var section strings.Builder
	closeSection := func() {
		if open != nil && open.Test != "Console" {
			if form.message != nil {
				open.Message = form.message(section.String())
			}
			r.fail(*open, section.String())
		}
		open = nil
		section.Reset()
	}
	file := ""
	for line := range strings.SplitSeq(printed, "\n") {
		if m := form.heading.FindStringSubmatch(line); m != nil {
			closeSection()
			open = form.failure(m, file)
		} else if form.end.MatchString(line) {
			closeSection()
			file = firstGroup(form.end, line)
		} else if open != nil && section.Len() < maxTraceBytes {
			section.WriteString(line + "\n")
		}
	}
	closeSection()
	total := form.count(&r, printed)
	if form.runner == "jest" { // it counts a file that did not load apart
		total += r.Failed - len(slices.DeleteFunc(slices.Clone(r.Failures), func(f Failure) bool { return f.NotRun }))
	}
	r.holdAgainst(form.runner, total)
	return r
}

// count adds the totals of passed and skipped tests to r, and returns that of failures.
func (form textForm) count(r *Report, printed string) (failed int) {
	for _, m := range form.totals.FindAllStringSubmatch(printed, -1) {
		if form.totals.NumSubexp() == 0 {
			failed += r.addCounts(m[0])
			continue
		}
		of := func(name string) int { return number(named(form.totals, m, name)) }
		bad := of("failures") + of("errors")
		r.Passed, r.Skipped, failed = r.Passed+max(of("ran")-bad-of("skipped"), 0), r.Skipped+of("skipped"), failed+bad
	}
	return failed
}

var countAndWord = lazy.Compile(`(\d+) (?:(passed|passing|xpassed)|(skipped|pending|todo|xfailed)|failed|failing|errors?)\b`)

// addCounts is count for a line such as "2 failed, 1 passed".
func (r *Report) addCounts(line string) (failed int) {
	for _, m := range countAndWord.FindAllStringSubmatch(line, -1) {
		switch n := number(m[1]); {
		case m[2] != "":
			r.Passed += n
		case m[3] != "":
			r.Skipped += n
		default:
			failed += n
		}
	}
	return failed
}

func (form textForm) failure(m []string, file string) *Failure {
	group := func(name string) string { return named(form.heading, m, name) }
	f := &Failure{Test: strings.ReplaceAll(group("test")+group("named"), " › ", " > "), File: group("file") + file, Suite: group("suite")}
	if f.Test == jestNotRun {
		f.Test = ""
	}
	f.NotRun = f.Test == ""
	return f
}

func named(form *lazy.Regexp, m []string, name string) string {
	if i := form.SubexpIndex(name); i >= 0 {
		return m[i]
	}
	return ""
}

func firstGroup(form *lazy.Regexp, s string) string {
	if m := form.FindStringSubmatch(s); len(m) > 1 {
		return m[1]
	}
	return ""
}

// sumOf adds up the numbers that a form's groups catch.
func sumOf(form *lazy.Regexp, printed string) (sum int) {
	for _, m := range form.FindAllStringSubmatch(printed, -1) {
		sum += number(strings.Join(m[1:], ""))
	}
	return sum
}
