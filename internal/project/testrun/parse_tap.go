package testrun

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v3"

	"understudy/internal/project/testfile"
	"understudy/internal/sys/bounded"
	"understudy/internal/text/lazy"
)

var (
	tapPoint   = lazy.Compile(`^( *)(not )?ok \d+(?: -)? ?(.*?)(?: # (?i:(skip|todo))\b.*)?$`)
	tapPlan    = lazy.Compile(`(?m)^1\.\.\d+`)
	tapEscapes = strings.NewReplacer(`\#`, "#", `\\`, `\`)
	nodeFile   = lazy.Compile(`^\S+\.[cm]?[jt]sx?$|^/.*\.[cm]?[jt]sx?$`)
)

// tapDetails is what node --test adds to a result.
type tapDetails struct {
	Type, Location, Error, Stack string
	FailureType                  string    `yaml:"failureType"`
	ExitCode                     yaml.Node `yaml:"exitCode"` // only of a file

	compared []string // tape gives these in place of an error
}

// parseTAP reads the Test Anything Protocol, in which a test comes after those below it.
func parseTAP(printed string) (r Report) {
	lines := strings.Split(printed, "\n")
	var comments strings.Builder // node's account of a file that did not load
	var open nesting
	lastIndent := 0
	for i, line := range lines {
		m := tapPoint.FindStringSubmatch(line)
		if m == nil {
			if indent, name, ok := strings.Cut(line, "# Subtest: "); ok && strings.TrimSpace(indent) == "" {
				open = append(open.above(len(indent)), openSuite{len(indent), tapEscapes.Replace(name)})
			} else if said, ok := strings.CutPrefix(line, "# "); ok {
				comments.WriteString(said + "\n")
			}
			continue
		}
		indent, failed, name := len(m[1]), m[2] != "", tapEscapes.Replace(m[3])
		details := tapDetailsIn(lines[i+1:], m[1]+"  ")
		isParent, isFile := lastIndent > indent || details.Type == "suite", indent == 0 && nodeFile.MatchString(name) && (!details.ExitCode.IsZero() || !failed && testfile.IsTest(name))
		open = open.above(indent)
		switch id := (ID{Name: open.nameOf(name)}); {
		case m[4] != "" && isParent:
		case m[4] != "":
			r.skip(id)
		case failed && isFile && !isParent:
			f := nodeFailure(name, true)
			f.Message = thrown.FindString(comments.String())
			r.fail(f, cmp.Or(comments.String(), details.Error))
		case failed && details.FailureType != "subtestsFailed" && (!isParent || details.Error != ""):
			f := nodeFailure(id.Name, false)
			f.Message = cmp.Or(messageIn(details.Error), strings.Join(details.compared, " "))
			r.fail(f, details.Stack+"\n"+details.Location)
		case isParent:
			r.noteParent(id)
		case !failed && !isFile: // node passes a file that holds no test
			r.pass(id)
		}
		comments.Reset()
		lastIndent = indent
	}
	r.Stopped = strings.Contains(printed, "\nBail out!") || strings.Contains(printed, "# Subtest: ") && !tapPlan.MatchString(printed)
	return r
}

var thrown = lazy.Compile(`(?m)^\w*Error\b.*: .*`)

// tapDetailsIn reads the YAML that lines start with, if they do.
func tapDetailsIn(lines []string, indent string) (d tapDetails) {
	if len(lines) == 0 || lines[0] != indent+"---" {
		return d
	}
	var block strings.Builder
	wanted, inValue := false, false // node writes some values that are not YAML
	margin := ""                    // tape indents the keys further
	if len(lines) > 1 && strings.HasPrefix(lines[1], indent+"  ") {
		margin = "  "
	}
	for _, line := range lines[1:] {
		line, indented := strings.CutPrefix(line, indent)
		if line == "..." || !indented && line != "" {
			break
		}
		line = strings.TrimPrefix(line, margin)
		key, value, _ := strings.Cut(line, ":")
		if key == "expected" || key == "actual" {
			d.compared = append(d.compared, key+strings.TrimSuffix(value, " |-"))
			inValue = true
		} else if inValue = inValue && strings.HasPrefix(line, " "); inValue {
			d.compared = append(d.compared, strings.TrimSpace(line))
		}
		if line != "" && line[0] != ' ' {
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
