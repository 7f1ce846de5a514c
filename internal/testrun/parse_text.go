package testrun

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"understudy/internal/fold"
	"understudy/internal/trace"
)

// textForm is how a runner prints for people: a section on each failure, and totals.
type textForm struct {
	marker  string         // only output that holds it is tried
	heading *regexp.Regexp // starts a section; its groups are test, file and suite
	end     *regexp.Regexp // ends one, as the next heading does
	totals  *regexp.Regexp // a line with counts
	message func(section string) string
	// tidy, if set, first brings the output to a form that the rest can read.
	tidy func(printed string) string
}

var textForms = []textForm{
	{ // cargo
		marker: "test result: ", heading: regexp.MustCompile(`^---- (?P<test>.+) stdout ----$`),
		end: regexp.MustCompile(`^(failures|successes):$`), totals: regexp.MustCompile(`^test result: `),
		message: func(s string) string { return messageIn(s[max(strings.Index(s, "thread '"), 0):]) },
	},
	{ // pytest
		marker: " in ", heading: regexp.MustCompile(`^_+ (?:ERROR collecting (?P<file>.+?)|(?:ERROR at \w+ of )?(?P<test>[^_ ].*?)) _+$`),
		end: regexp.MustCompile(`^(=+|-+) .* (=+|-+)$`), totals: regexp.MustCompile(`^(=+ )?\d+ \w+(, \d+ \w+)* in [\d.]+s`), message: pytestMessage,
	},
	{ // unittest
		marker: "\nRan ", heading: regexp.MustCompile(`^(?:FAIL|ERROR): (?P<test>\S+ \(.*)$`), end: regexp.MustCompile(`^(={20,}$|Ran \d+ test)`),
		message: func(s string) string { return pythonError.FindString(s) },
	},
	{ // jest
		marker: "Test Suites: ", heading: regexp.MustCompile(`^  ● (?P<test>.+)$`),
		end: regexp.MustCompile(`^( ?PASS | ?FAIL |Test Suites: |Summary of all failing tests)`), totals: regexp.MustCompile(`^Tests: `),
	},
	{ // vitest
		marker: " Test Files ", heading: regexp.MustCompile(`^ FAIL  (?:\|\S+\| )?(?P<file>.+?)(?: > (?P<test>.+)| \[ .* \])$`),
		end: regexp.MustCompile(`^⎯`), totals: regexp.MustCompile(`^ +Tests  `),
	},
	{ // node --test, for a terminal
		marker: "ℹ tests ", heading: regexp.MustCompile(`^✖ (?P<test>.+) \([\d.]+ms\)$`), end: regexp.MustCompile(`^\S`), totals: regexp.MustCompile(`^ℹ (pass|skipped) `),
	},
	{ // mocha
		marker: " passing (", tidy: mochaSummary, heading: regexp.MustCompile(`^  \d+\) (?P<test>.+):$`), end: regexp.MustCompile(`^npm |^  \d+ passing`), totals: regexp.MustCompile(`^  \d+ (passing|pending)`),
		message: func(s string) string { return thrown.FindString(strings.ReplaceAll(s, "\n     ", "\n")) },
	},
	{ // Maven's Surefire
		marker: "Tests run: ", heading: regexp.MustCompile(`^(?:\[ERROR\] )?(?P<test>[\w$.]+)(?:\((?P<suite>[\w$.]+)\))?(?:\S* +| -- )Time elapsed: .*<<< (?:ERROR|FAILURE)!$`),
		end: regexp.MustCompile(`^(\[\w+\]|Results :|Running )`),
	},
}

var (
	pythonError = regexp.MustCompile(`(?m)^[\w.]+(Error|Exception)\b.*`)
	count       = regexp.MustCompile(`(\d+) (passed|passing|skipped|ignored|pending|todo)|(pass|skipped) (\d+)$`)
	// These count all that ran, and then those that did not pass.
	ranTotal = regexp.MustCompile(`(?m)^(?:\[\w+\] )?Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)$|^Ran (\d+) tests? in .*\n\n(?:OK|FAILED)(?:.*?failures=(\d+))?(?:.*?errors=(\d+))?(?:.*?skipped=(\d+))?`)
)

var (
	mochaTitle = regexp.MustCompile(`(?m)^  \d+\) (?:.*[^:\n]\n +)*.*:$`)
	nextLine   = regexp.MustCompile(`\n +`)
)

// mochaSummary drops the list of tests, and puts each failure's title on one line.
func mochaSummary(printed string) string {
	printed = printed[strings.LastIndexByte(printed[:strings.Index(printed, " passing (")], '\n')+1:]
	return mochaTitle.ReplaceAllStringFunc(printed, func(title string) string { return nextLine.ReplaceAllString(title, " > ") })
}

// FromText reads whatever a command printed. Where no known runner's words are in it, the failures are the lines that name a place in a file.
func FromText(printed string) (r Report) {
	printed = strings.ReplaceAll(fold.StripEscapes(printed), "\r\n", "\n")
	if strings.Contains(printed, "ok  \t") || strings.Contains(printed, "FAIL\t") || strings.Contains(printed, `"Action":"`) {
		r.add(parseGo(printed))
	}
	if strings.Contains(printed, "TAP version ") {
		r.add(parseTAP(printed))
	}
	for _, form := range textForms {
		if strings.Contains(printed, form.marker) {
			r.add(form.parse(printed))
		}
	}
	if strings.Contains(printed, "Tests run: ") || strings.Contains(printed, "\nRan ") {
		for _, m := range ranTotal.FindAllStringSubmatch(printed, -1) {
			skipped := number(m[4] + m[8])
			r.add(Report{Passed: max(number(m[1]+m[5])-number(m[2]+m[6])-number(m[3]+m[7])-skipped, 0), Skipped: skipped})
		}
	}
	if r.empty() {
		return complaints(printed)
	}
	r.Stopped = r.Stopped || pytestStopped.MatchString(printed) || strings.Contains(printed, "error: test failed, to rerun") && !cargoWentOn.MatchString(printed)
	return r
}

var (
	pytestStopped = regexp.MustCompile(`!!! (stopping after|Interrupted|KeyboardInterrupt)`)
	cargoWentOn   = regexp.MustCompile(`error: \d+ targets? failed`)
)

// Besides returns what a linter said beside the tests of r, which was read from the same text and is not yet located.
func (r Report) Besides(printed string) Report {
	told := map[string]bool{}
	for _, f := range r.Failures {
		for _, frame := range append(slices.Clip(f.Frames), trace.Frame{File: f.File, Line: f.Line}) {
			told[fmt.Sprint(frame.File, ":", frame.Line)] = true
		}
	}
	var rest strings.Builder
	for line := range strings.Lines(fold.StripEscapes(printed)) {
		if m := complaint.FindStringSubmatch(line); m != nil && !told[m[1]+":"+m[2]] {
			rest.WriteString(line)
		}
	}
	return complaints(rest.String())
}

func (form textForm) parse(printed string) (r Report) {
	if form.tidy != nil {
		printed = form.tidy(printed)
	}
	var open *Failure
	var section strings.Builder
	seen := map[string]bool{} // some runners list their failures twice
	closeSection := func() {
		if body := section.String(); open != nil && strings.TrimSpace(body) != "" && open.Test != "Console" {
			if key := open.File + open.Test + strings.Join(strings.Fields(body), ""); !seen[key] {
				if seen[key] = true; form.message != nil {
					open.Message = form.message(body)
				}
				r.fail(*open, body)
			}
		}
		open = nil
		section.Reset()
	}
	for line := range strings.SplitSeq(printed, "\n") {
		if m := form.heading.FindStringSubmatch(line); m != nil {
			closeSection()
			open = form.failure(m)
			continue
		}
		if form.end.MatchString(line) {
			closeSection()
		} else if open != nil && section.Len() < maxTraceBytes {
			section.WriteString(line + "\n")
		}
		if form.totals != nil && form.totals.MatchString(line) {
			for _, m := range count.FindAllStringSubmatch(line, -1) {
				if strings.HasPrefix(m[2]+m[3], "pass") {
					r.Passed += number(m[1] + m[4])
				} else {
					r.Skipped += number(m[1] + m[4])
				}
			}
		}
	}
	closeSection()
	return r
}

func (form textForm) failure(m []string) *Failure {
	group := func(name string) string {
		if i := form.heading.SubexpIndex(name); i >= 0 {
			return m[i]
		}
		return ""
	}
	f := &Failure{Test: strings.ReplaceAll(group("test"), " › ", " > "), File: group("file"), Suite: group("suite")}
	if f.Test == jestNotRun {
		f.Test = ""
	}
	f.NotRun = f.Test == ""
	return f
}

var (
	complaint     = regexp.MustCompile(`^([\pL./_][^\s:]*):(\d+):(?:\d+:)?(.*)`)
	notAComplaint = regexp.MustCompile(`^(at |File "|❯ )|: (note|help): `)
)

// complaints reads the messages of compilers, linters and grep. Rust's and ruff's name their place on a later line.
func complaints(printed string) (r Report) {
	before, seen := "", map[string]bool{}
	for line := range strings.Lines(printed) {
		line = strings.TrimSpace(line)
		frame, _ := trace.ParseLine(line)
		_, message, _ := strings.Cut(strings.TrimPrefix(line, "[ERROR] "), " ")
		if m := complaint.FindStringSubmatch(line); m != nil {
			frame, message = trace.Frame{File: m[1], Line: number(m[2])}, m[3]
		} else if strings.HasPrefix(line, "--> ") {
			message = before
		}
		if frame.File != "" && message != "" && !frame.Foreign() && !notAComplaint.MatchString(line) && !seen[line+message] {
			seen[line+message] = true
			r.fail(Failure{File: frame.File, Line: frame.Line, Message: message, Linted: true}, line)
		}
		before = line
	}
	return r
}
