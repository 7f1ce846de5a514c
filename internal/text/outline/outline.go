// Package outline finds the definitions of a source file, and puts new ones in their places.
// It knows Go, Python, JavaScript, TypeScript, Rust and Java.
package outline

import (
	"errors"
	"slices"
	"strings"

	"understudy/internal/text/lazy"
)

// Kind is what a Def defines.
type Kind int

const (
	// Function is one that lies in no other. It may be a method.
	Function Kind = iota + 1
	// Value is a constant, a variable or a type, at the top of its file.
	Value
	// Container is a class, or anything else that has functions in it.
	Container
	// Import has no name.
	Import
)

// Def is one definition. Its numbers count lines from 0.
type Def struct {
	Kind   Kind
	Name   string
	Others string // that a group of Go's declares too, with spaces between
	Parent string // the name of its container
	Doc    int    // the comment above it starts here; if it has none, this is Start
	Start  int    // with its decorators
	Head   int    // the line that names it
	End    int    // the line after its last
}

// Names returns all that it declares.
func (d Def) Names() []string { return append([]string{d.Name}, strings.Fields(d.Others)...) }

// Holds reports whether a line, counted from 1, is in it.
func (d Def) Holds(line int) bool { return d.Start < line && line <= d.End }

// File is a source file with plain line ends.
type File struct {
	Defs []Def // in order, a container before what it holds

	language *language
	lines    []line
}

// ErrUnknownLanguage reports a name whose ending is none of those.
var ErrUnknownLanguage = errors.New("its language is not known")

// Knows reports whether a file's name is of a known language.
func Knows(name string) bool { return languageOf(name) != nil }

// Parse fails where it cannot be sure of the bounds. It does not check all of the syntax, but for Go.
func Parse(name, content string) (*File, error) {
	language := languageOf(name)
	if language == nil {
		return nil, ErrUnknownLanguage
	}
	return language.parse(content)
}

func (l *language) parse(content string) (f *File, err error) {
	f = &File{language: l}
	if f.lines, err = l.lex(content); err != nil {
		return nil, err
	}
	if l.forms == nil {
		f.Defs, err = goDefs(content)
	} else {
		f.find(0, len(f.lines), "")
	}
	return f, err
}

// Text returns the lines from one up to another.
func (f *File) Text(from, to int) string {
	return f.joined(from, to, func(l line) string { return l.text })
}

// Code is Text with its comments and strings blanked.
func (f *File) Code(from, to int) string {
	return f.joined(from, to, func(l line) string { return l.code })
}

func (f *File) joined(from, to int, part func(line) string) string {
	var b strings.Builder
	for _, l := range f.lines[from:to] {
		b.WriteString(part(l) + "\n")
	}
	return b.String()
}

// Essence is equal for two files that differ only in comments and spacing between lines.
func (f *File) Essence() string { return f.essence(0, len(f.lines)) }

func (f *File) essence(from, to int) string {
	var b strings.Builder
	for _, l := range f.lines[from:to] {
		if end := len(strings.TrimRight(l.code, " \t")); end > 0 || l.inString {
			b.WriteString(l.text[:end] + "\n")
		}
	}
	return b.String()
}

// ContainerOf returns the innermost definition around one, if there is any.
func (f *File) ContainerOf(d Def) (Def, bool) {
	for _, outer := range slices.Backward(f.Defs) {
		if outer.Kind == Container && outer.Head < d.Head && d.End <= outer.End {
			return outer, true
		}
	}
	return Def{}, false
}

// Abridged returns a definition's text with at most so many lines of its comment, and of its docstring.
func (f *File) Abridged(d Def, most int) string {
	comment := f.Text(d.Doc, d.Start)
	if d.Start-d.Doc > most+1 {
		comment = f.Text(d.Doc, d.Doc+most)
		if last := f.Text(d.Start-1, d.Start); strings.HasSuffix(last, "*/\n") {
			comment += last
		}
	}
	from, to := f.docstring(d)
	if to-from <= most+1 {
		return comment + f.Text(d.Start, d.End)
	}
	ending := strings.TrimSpace(f.lines[to-1].text)
	quotes := ending[max(len(ending)-len(`"""`), 0):]
	return comment + f.Text(d.Start, from+most) + f.lines[from].indent() + quotes + "\n" + f.Text(to, d.End)
}

// bodyOf returns the line after a definition's head.
func (f *File) bodyOf(d Def) int {
	for i := d.Head; i < d.End; i++ {
		code := strings.TrimSpace(f.lines[i].code)
		opens := strings.HasSuffix(code, "{") || f.language.byIndent && strings.HasSuffix(code, ":") && f.depthAfter(i) == f.lines[d.Head].depth
		if opens {
			return i + 1
		}
	}
	return d.End
}

// docstring returns the lines of one of Python's. If there is none, both are where it would be.
func (f *File) docstring(d Def) (from, to int) {
	from = f.bodyOf(d)
	first := from + slices.IndexFunc(f.lines[from:d.End], line.hasCode)
	if !f.language.byIndent || first < from || !isString.MatchString(f.lines[first].code) {
		return from, from
	}
	for to = first + 1; to < d.End && f.lines[to].inString; {
		to++
	}
	return from, to
}

var isString = lazy.Compile(`^\s*[ru]?"+\s*$`)

func (f *File) depthAfter(i int) int {
	if i+1 == len(f.lines) {
		return 0
	}
	return f.lines[i+1].depth
}

// IsProse reports whether a line, counted from 0, is of a string that stands by itself, as Python's docstrings do.
func (f *File) IsProse(i int) bool {
	for f.lines[i].inString {
		i--
	}
	return f.language.byIndent && f.lines[i].depth == 0 && isString.MatchString(f.lines[i].code)
}

var endsOpen = lazy.Compile(`([-+*/%<>=&|,.:?\\({\[])\s*$`)

// IsStatement reports whether a line, counted from 0, looks like a whole statement of a function.
func (f *File) IsStatement(i int) bool {
	l := f.lines[i]
	code := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(l.code), "++"), "--")
	isInFunction := slices.ContainsFunc(f.Defs, func(d Def) bool { return d.Kind == Function && d.Head < i && i < d.End })
	isWhole := !l.inString && f.depthAfter(i) == l.depth && !endsOpen.MatchString(code) && (!f.language.byIndent || l.depth == 0)
	return isInFunction && isWhole
}
