package testrun

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"slices"
	"strings"

	"understudy/internal/text"
	"understudy/internal/text/lazy"

	"golang.org/x/net/html/charset"
)

// parseJest reads the JSON report of jest, whose form vitest's has too.
func parseJest(data []byte) (r Report, err error) {
	var report struct {
		TestResults []struct {
			Name, Status, Message string
			AssertionResults      []struct {
				AncestorTitles, FailureMessages []string
				Title, Status                   string
			}
		}
	}
	if err := json.Unmarshal(data, &report); err != nil {
		return r, err
	}
	for _, file := range report.TestResults {
		before := r.Failed
		for _, test := range file.AssertionResults {
			switch id := (ID{file.Name, strings.Join(append(test.AncestorTitles, test.Title), " > ")}); test.Status {
			case "passed":
				r.pass(id)
			case "failed":
				r.fail(Failure{Test: id.Name, File: file.Name}, strings.Join(test.FailureMessages, "\n"))
			default:
				r.skip(id)
			}
		}
		// Jest tells of a failed hook, as of a file that did not load, only in the file's message.
		_, cause, ofFile := strings.Cut(text.StripEscapes(file.Message), jestNotRun)
		if ofFile || file.Status == "failed" && r.Failed == before {
			r.fail(Failure{File: file.Name, NotRun: true}, cmp.Or(cause, file.Message))
		}
	}
	return r, nil
}

const jestNotRun = "Test suite failed to run"

type junitSuite struct {
	Name     string `xml:"name,attr"`
	Tests    string `xml:"tests,attr"`
	Failures string `xml:"failures,attr"`
	Errors   string `xml:"errors,attr"`
	Skipped  string `xml:"skipped,attr"`

	Suites []junitSuite `xml:"testsuite"`
	Cases  []struct {
		Name     string         `xml:"name,attr"`
		Class    string         `xml:"classname,attr"`
		File     string         `xml:"file,attr"`
		Skipped  *struct{}      `xml:"skipped"`
		Failures []junitFailure `xml:"failure"`
		Errors   []junitFailure `xml:"error"`
	} `xml:"testcase"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// notInXML matches the escapes and control characters that runners copy from what a test printed, however they spell them.
var notInXML = lazy.Compile(`(\x1b|&#27;|(&amp;|&)?#x1[bB];?|&amp#27;|\\u001[bB])\[[\d;]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(27|x1[bB]);`)

// parseJUnit reads JUnit XML, with one suite or several at its top.
func parseJUnit(data []byte) (Report, error) {
	var top junitSuite
	dec := xml.NewDecoder(bytes.NewReader(notInXML.ReplaceAll(data, nil)))
	dec.CharsetReader = charset.NewReaderLabel
	err := dec.Decode(&top)
	var r Report
	top.addTo(&r)
	return r, err
}

func (s junitSuite) addTo(r *Report) {
	before, last := *r, ID{}
	for _, c := range s.Cases {
		id, failures := ID{c.Class, c.Name}, slices.Concat(c.Failures, c.Errors)
		switch {
		case c.Name == "" && len(failures) == 0: // pytest was ended within this test
			r.Stopped = true
		case id == last && len(failures) > 0 && strings.HasPrefix(failures[0].Message, "failed on teardown") && r.Failed > before.Failed:
			r.Failures[len(r.Failures)-1].parts++
		case len(failures) > 0:
			f := Failure{Test: c.Name, Suite: c.Class, File: c.File, Message: failures[0].Message, parts: len(failures)}
			if f.NotRun = f.Message == "collection failure"; f.NotRun {
				f.Message = pytestMessage(failures[0].Text)
			}
			r.fail(f, cmp.Or(failures[0].Text, f.Message))
		case c.Skipped != nil:
			r.skip(id)
		default:
			r.pass(id)
		}
		last = id
	}
	for _, inner := range s.Suites {
		inner.addTo(r)
	}
	if len(s.Suites) == 0 && !strings.HasPrefix(s.Name, "pytest") { // its totals count subtests too
		s.addUnlisted(r, before)
	}
}

// addUnlisted takes a suite's totals where it lists only some of its tests.
func (s junitSuite) addUnlisted(r *Report, before Report) {
	total, failed, skipped := number(s.Tests), number(s.Failures)+number(s.Errors), number(s.Skipped)
	if listed := r.Failed - before.Failed; total > len(s.Cases) {
		r.Passed = before.Passed + max(total-max(failed, listed)-skipped, r.Passed-before.Passed)
		r.Skipped = max(r.Skipped, before.Skipped+skipped)
		if failed > listed {
			r.doubt("the suite %q counts %s, and names %d", s.Name, text.Count(failed, "failure"), listed)
		}
	}
}

var pytestCause = lazy.Compile(`(?m)^E +(.*)`)

// pytestMessage returns the lines that pytest marks as the error.
func pytestMessage(printed string) string {
	var lines []string
	for _, m := range pytestCause.FindAllStringSubmatch(printed, 20) {
		lines = append(lines, m[1])
	}
	if n := len(lines); n > 1 && strings.HasPrefix(lines[0], `File "`) { // a syntax error is named last
		return lines[n-1]
	}
	return strings.Join(lines, "\n")
}
