package testrun

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"regexp"
	"slices"
	"strings"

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
			switch test.Status {
			case "passed":
				r.Passed++
			case "failed":
				r.fail(Failure{Test: strings.Join(append(test.AncestorTitles, test.Title), " > "), File: file.Name}, strings.Join(test.FailureMessages, "\n"))
			default:
				r.Skipped++
			}
		}
		if file.Status == "failed" && r.Failed == before {
			r.fail(Failure{File: file.Name, NotRun: true}, strings.Replace(file.Message, "● "+jestNotRun, "", 1))
		}
	}
	return r, nil
}

const jestNotRun = "Test suite failed to run"

type junitSuite struct {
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

// notInXML matches the control characters that runners copy from what a test printed.
var notInXML = regexp.MustCompile(`\x1b\[[\d;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(27|x1[bB]);`)

// parseJUnit reads JUnit XML, with one suite or several at its top.
func parseJUnit(data []byte) (Report, error) {
	var top junitSuite
	dec := xml.NewDecoder(bytes.NewReader(notInXML.ReplaceAll(data, nil)))
	dec.CharsetReader = charset.NewReaderLabel
	err := dec.Decode(&top)
	return top.report(), err
}

func (s junitSuite) report() (r Report) {
	for _, c := range s.Cases {
		switch failures := slices.Concat(c.Failures, c.Errors); {
		case len(failures) > 0:
			f := Failure{Test: c.Name, Suite: c.Class, File: c.File, Message: failures[0].Message}
			if f.NotRun = f.Message == "collection failure"; f.NotRun {
				f.Message = pytestMessage(failures[0].Text)
			}
			r.fail(f, cmp.Or(failures[0].Text, f.Message))
		case c.Skipped != nil:
			r.Skipped++
		default:
			r.Passed++
		}
	}
	for _, inner := range s.Suites {
		r.add(inner.report())
	}
	return r
}

var pytestCause = regexp.MustCompile(`(?m)^E +(.*)`)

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
