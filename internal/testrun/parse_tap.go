package testrun

import (
	"cmp"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"understudy/internal/bounded"
	"understudy/internal/text"
)

var (
	tapPoint = regexp.MustCompile(`^( *)(not )?ok \d+(?: -)? ?(.*?)(?: # (?i:(skip|todo))\b.*)?$`)
	nodeFile = regexp.MustCompile(`^\S+\.[cm]?[jt]sx?$|^/.*\.[cm]?[jt]sx?$`)
)

// tapDetails is what node --test adds to a result.
type tapDetails struct {
	Type, Location, Error, Stack string
	FailureType                  string    `yaml:"failureType"`
	ExitCode                     yaml.Node `yaml:"exitCode"` // only of a file
}

// parseTAP reads the Test Anything Protocol, in which a test comes after those below it.
func parseTAP(printed string) (r Report) {
	lines := strings.Split(printed, "\n")
	var comments strings.Builder // node's account of a file that did not load
	var depths []int             // of each failure's outermost test so far
	lastIndent := 0
	for i, line := range lines {
		m := tapPoint.FindStringSubmatch(line)
		if m == nil {
			if said, ok := strings.CutPrefix(line, "# "); ok && !strings.HasPrefix(said, "Subtest: ") {
				comments.WriteString(said + "\n")
			}
			continue
		}
		indent, failed, name := len(m[1]), m[2] != "", strings.ReplaceAll(m[3], `\#`, "#")
		details := tapDetailsIn(lines[i+1:], m[1]+"  ")
		isParent, isFile := lastIndent > indent || details.Type == "suite", indent == 0 && nodeFile.MatchString(name) && (!details.ExitCode.IsZero() || !failed && IsTestFile(name))
		for j := len(depths) - 1; j >= 0 && depths[j] > indent; j-- {
			depths[j], r.Failures[j].Test = indent, text.Shorten(name+" > "+r.Failures[j].Test, maxNameBytes)
		}
		switch {
		case m[4] != "":
			r.Skipped++
		case failed && isFile && !isParent:
			r.fail(Failure{File: name, NotRun: true, Message: thrown.FindString(comments.String())}, cmp.Or(comments.String(), details.Error))
		case failed && details.FailureType != "subtestsFailed" && (!isParent || details.Error != ""):
			r.fail(Failure{Test: name, Message: messageIn(details.Error)}, details.Stack+"\n"+details.Location)
		case !failed && !isParent && !isFile: // node passes a file that holds no test
			r.Passed++
		}
		comments.Reset()
		for len(depths) < len(r.Failures) {
			depths = append(depths, indent)
		}
		lastIndent = indent
	}
	return r
}

var thrown = regexp.MustCompile(`(?m)^\w*Error\b.*: .*`)

// tapDetailsIn reads the YAML that lines start with, if they do.
func tapDetailsIn(lines []string, indent string) (d tapDetails) {
	if len(lines) == 0 || lines[0] != indent+"---" {
		return d
	}
	var block strings.Builder
	wanted := false // node writes some values that are not YAML
	for _, line := range lines[1:] {
		line, indented := strings.CutPrefix(line, indent)
		if line == "..." || !indented && line != "" {
			break
		}
		if key, _, _ := strings.Cut(line, ":"); line != "" && line[0] != ' ' {
			wanted = key == "type" || key == "location" || key == "error" || key == "stack" || key == "failureType" || key == "exitCode"
		}
		if wanted && block.Len() < maxTraceBytes {
			block.WriteString(line + "\n")
		}
	}
	if bounded.UnmarshalYAML(block.String(), &d) != nil {
		d.Error, d.Stack = block.String(), block.String()
	}
	return d
}
