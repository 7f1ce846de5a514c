package testrun

import (
	"slices"
	"strings"

	"understudy/internal/text/lazy"
)

var (
	vitestPart    = lazy.Compile(`(?m)^⎯+ (Failed Suites|Failed Tests|Unhandled Errors)(?: \d+)? ⎯+$`)
	vitestRule    = lazy.Compile(`(?m)^⎯.*$`)
	vitestHeading = lazy.Compile(`(?m)^ FAIL  (?:\|\S+\| )?(.+?)(?: > (.+)| \[ .* \])$`)
	vitestOrigin  = lazy.Compile(`This error originated in "(.+?)" test file`)
	vitestTotals  = lazy.Compile(`(?m)^ +Tests  .*`)
	vitestFailed  = lazy.Compile(`(?m)^ +Tests  (\d+) failed|^⎯+ Failed Suites (\d+)|^ +Errors  (\d+) error`)
)

// parseVitest reads what it prints for people, where failures with one error share one section.
func parseVitest(printed string) (r Report) {
	bodies := vitestPart.Split(printed, -1)
	for i, m := range vitestPart.FindAllStringSubmatch(printed, -1) {
		body, _, _ := strings.Cut(bodies[i+1], " Test Files ")
		for _, section := range vitestRule.Split(body, -1) {
			if m[1] == "Unhandled Errors" {
				r.addUnhandled(section)
				continue
			}
			for _, heading := range vitestHeading.FindAllStringSubmatch(section, -1) {
				r.fail(Failure{File: heading[1], Test: heading[2], NotRun: heading[2] == "", besideTests: m[1] == "Failed Suites"}, vitestHeading.ReplaceAllString(section, ""))
			}
		}
	}
	for _, line := range vitestTotals.FindAllString(printed, -1) {
		r.addCounts(line)
	}
	r.holdAgainst("vitest", sumOf(vitestFailed, printed))
	return r
}

func (r *Report) addUnhandled(section string) {
	if section = strings.TrimSpace(section); section != "" && !strings.HasPrefix(section, "Vitest caught ") {
		r.fail(Failure{File: firstGroup(vitestOrigin, section), Test: "an unhandled error", besideTests: true}, section)
	}
}

// addBesideTests takes from Vitest's text what its report leaves out: the errors of hooks, and unhandled ones.
func (r *Report) addBesideTests(said Report) {
	for _, f := range said.Failures {
		known := slices.IndexFunc(r.Failures, func(other Failure) bool { return other.NotRun && strings.HasSuffix(other.File, "/"+f.File) })
		switch {
		case !f.besideTests, known >= 0 && f.NotRun:
		case known >= 0: // all that the report has is that the file failed
			r.Failures[known] = f
		default:
			r.Failed, r.Failures = r.Failed+1, append(r.Failures, f)
		}
	}
}
