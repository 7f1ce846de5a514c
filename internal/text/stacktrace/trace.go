// Package stacktrace finds the frames of stack traces in text: those of Go,
// JavaScript, Python, Rust and Java, and the places that compilers name.
package stacktrace

import (
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"understudy/internal/text/lazy"
)

// Frame is one place in the code. File is as the trace gives it; for Java, it is below a source folder.
type Frame struct {
	File     string `json:"file"`
	Line     int    `json:"line"`
	Column   int    `json:"column,omitempty"`
	Function string `json:"function,omitempty"`
}

const (
	place    = `:(?P<line>\d{1,9})(?::(?P<column>\d{1,9}))?`
	fileName = `(?P<file>(?:[A-Za-z]:)?[^\s:()"'<>]+\.[A-Za-z]\w{0,6})`
	anyFile  = `(?P<file>[^\s(][^()]*?\.[A-Za-z]\w{0,6})(?:\?[^\s:]*)?`

	maxLineBytes = 2000 // a longer line is data
)

var (
	java  = lazy.Compile(`^at (?:[^\s(]*/)?(?P<function>[\w$.<>-]+)\((?P<file>[\w$]+\.\w+)` + place + `\)`)
	forms = []*lazy.Regexp{
		java,
		lazy.Compile(`^(?:E\s+)?File "(?P<file>[^"<][^"]*)", line (?P<line>\d{1,9})(?:, in (?P<function>\S+))?`),
		lazy.Compile(`^(?:at )?(?:async )?(?P<function>[^()]{1,200}) \((?P<file>.+?\.[A-Za-z]\w{0,6})(?:\?[^\s:]*)?` + place + `\)(?: \{)?$`),
		lazy.Compile(`^❯ (?:(?P<function>\S+) )?` + anyFile + place + `$`),
		lazy.Compile(`^(?:at (?:async )?|--> |test at |.* panicked at (?:'.*', )?)` + anyFile + place + `(?::| \{)?$`),
		lazy.Compile(`^(?P<function>[\w$.<>/]*)@(?P<file>\w+://\S+?)(?:\?[^\s:]*)?` + place + `$`),
		lazy.Compile(`^(?P<file>(?:/|[A-Za-z]:/|file://).+?\.[A-Za-z]\w{0,6})` + place + `(?: \+0x.*)?$`),
		lazy.Compile(`^` + fileName + place + `(?:: in (?P<function>\S+)$|:\s|:$|$| \+0x)`),
		lazy.Compile(`^` + fileName + `\((?P<line>\d{1,9}),(?P<column>\d{1,9})\): `),
		lazy.Compile(`^\[ERROR\] ` + fileName + `:\[(?P<line>\d{1,9}),(?P<column>\d{1,9})\]`),
	}
	// Go and Rust name the function on the line before.
	caller = lazy.Compile(`^(?:\d+: +(?:0x[0-9a-f]+ - )?(\S.*)|created by (\S+).*|(\S+)\([^()]*\))$`)
)

// Parse returns the frames in a text, each once, and the innermost of a trace first.
func Parse(text string) []Frame {
	var frames, python []Frame
	before, seen := "", map[Frame]bool{}
	for line := range strings.Lines(text) {
		f, ok := ParseLine(line)
		if ok && f.Function == "" && (path.Ext(f.File) == ".go" || path.Ext(f.File) == ".rs") {
			if m := caller.FindStringSubmatch(strings.TrimSpace(before)); m != nil {
				f.Function = m[1] + m[2] + m[3]
			}
		}
		if before = line; !ok || seen[f] {
			continue
		}
		if seen[f] = true; path.Ext(f.File) == ".py" {
			python = append(python, f)
		} else {
			frames = append(frames, f)
		}
	}
	slices.Reverse(python)
	return append(python, frames...)
}

// ParseLine returns the frame that one line names, if it names one.
func ParseLine(line string) (f Frame, ok bool) {
	if line = strings.TrimSpace(line); len(line) > maxLineBytes || !strings.ContainsAny(line, "0123456789") {
		return f, false
	}
	for _, form := range forms {
		m := form.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		part := func(name string) string {
			if i := form.SubexpIndex(name); i >= 0 {
				return m[i]
			}
			return ""
		}
		f = Frame{File: strings.ReplaceAll(part("file"), `\`, "/"), Function: part("function")}
		f.Line, _ = strconv.Atoi(part("line"))
		f.Column, _ = strconv.Atoi(part("column")) // it may be absent
		if names := strings.Split(f.Function, "."); form == java && len(names) > 2 {
			f.File = strings.Join(names[:len(names)-2], "/") + "/" + f.File
		} else if u, err := url.Parse(f.File); err == nil && u.Scheme == "file" {
			f.File = u.Path
		}
		return f, true
	}
	return f, false
}

var foreign = lazy.Compile(`(^|/)(node_modules|site-packages|dist-packages|\.venv|vendor|pkg/mod|\.cargo/registry|\.rustup|lib/python[\d.]*)/|` +
	`^(node:|internal/(process|modules)/|/rustc/|(java|javax|jdk|sun|kotlin|scala|org/junit|org/opentest4j|org/gradle|org/apache/maven)/)|` +
	`(^|/)(go[\d.-]*|libexec|x64)/src/(runtime|testing|reflect|sync|net|os|log|fmt|internal|encoding)/`)

// Foreign reports whether a frame lies in a runtime or a dependency.
func (f Frame) Foreign() bool { return foreign.MatchString(f.File) }
