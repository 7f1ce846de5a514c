package testrun

import (
	"slices"
	"strings"

	"understudy/internal/project/testfile"
	"understudy/internal/text/lazy"
)

var (
	specLine    = lazy.Compile(`^( *)([▶✔✖⚠﹣]) (.+?)(?: \([\d.]+ms\))?(?: (# .*))?$`)
	specTotal   = lazy.Compile(`(?m)^ℹ (?:fail|cancelled) (\d+)$`)
	specTook    = lazy.Compile(`ms\)( # .*)?$`)
	specSection = lazy.Compile(`(?m)^(?:test at (.*)\n)?[✖⚠] (.+?)(?: \([\d.]+ms\))?(?: # .*)?$`)
)

// nesting is the suites that are open, for runners that indent their tests.
type nesting []openSuite

type openSuite struct {
	indent int
	name   string
}

// above returns those that hold a line of this indent.
func (n nesting) above(indent int) nesting {
	for len(n) > 0 && n[len(n)-1].indent >= indent {
		n = n[:len(n)-1]
	}
	return n
}

func (n nesting) nameOf(test string) string {
	var names []string
	for _, suite := range n {
		names = append(names, suite.name)
	}
	return strings.Join(append(names, test), " > ")
}

// specFailure is an item of the list at the end, which gives no suite.
type specFailure struct{ name, printed string }

// parseSpec reads what node --test prints for people: a tree of the tests, totals, and the failures again.
func parseSpec(printed string) (r Report) {
	var listed []specFailure
	bodies := specSection.Split(printed, -1)
	for i, m := range specSection.FindAllStringSubmatch(printed, -1) {
		if m[1] != "" {
			listed = append(listed, specFailure{m[2], bodies[i+1] + "\ntest at " + m[1]})
		}
	}
	var open nesting
	crosses, before := 0, ""
	for line := range strings.SplitSeq(printed, "\n") {
		m, inList := specLine.FindStringSubmatch(line), strings.HasPrefix(before, "test at ")
		if before = line; m == nil || inList || line == "✖ failing tests:" {
			continue
		}
		indent, mark, name, isExcused := len(m[1]), m[2], m[3], m[4] != ""
		closes := slices.Contains(open, openSuite{indent, name})
		open = open.above(indent)
		id := ID{Name: open.nameOf(name)}
		switch at := slices.IndexFunc(listed, func(f specFailure) bool { return f.name == name }); {
		case mark == "▶" && !specTook.MatchString(line):
			open = append(open, openSuite{indent, name})
		case mark == "✖" && !isExcused && (at >= 0 || !closes):
			said := ""
			if at >= 0 {
				said = listed[at].printed
				listed = slices.Delete(listed, at, at+1)
			}
			r.fail(nodeFailure(id.Name, indent == 0 && nodeFile.MatchString(name) && strings.Contains(said, "'test failed'")), said)
		case closes:
		case isExcused || mark == "﹣":
			if r.skip(id); at >= 0 {
				listed = slices.Delete(listed, at, at+1)
			}
		case indent > 0 || !nodeFile.MatchString(name) || !testfile.IsTest(name): // node passes a file that holds no test
			r.pass(id)
		}
		if mark == "✖" {
			crosses++
		}
	}
	if total := sumOf(specTotal, printed); total > crosses { // which marks suites too
		r.holdAgainst("node", total)
	}
	return r
}

// nodeFailure is that of a test, or of a file that did not load or did not end well.
func nodeFailure(name string, isFile bool) Failure {
	if isFile {
		return Failure{File: name, NotRun: true}
	}
	return Failure{ID: ID{Name: name}, Test: name}
}
