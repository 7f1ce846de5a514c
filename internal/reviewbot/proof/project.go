package proof

import (
	"path"
	"slices"
	"strings"

	"understudy/internal/project/testfile"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
	"understudy/internal/text/outline"
)

// Project is the head, as far as a plan depends on it. Its names start at the top, and have slashes.
type Project struct {
	Files []string
	Read  func(name string) string // "" for one that cannot be read
}

func (p Project) has(name string) bool { return slices.Contains(p.Files, name) }

// above returns the nearest folder over a file that has a manifest, or else the top.
func (p Project) above(file, manifest string) string {
	dir := path.Dir(file)
	for dir != "." && !p.has(path.Join(dir, manifest)) {
		dir = path.Dir(dir)
	}
	return dir
}

// nearestTest returns the file of tests whose path is most like the source's, or "".
func (p Project) nearestTest(source string) (best string) {
	stem, most := strings.TrimSuffix(path.Base(source), path.Ext(source)), 0
	for _, file := range p.Files {
		if !testfile.IsNamedAsTest(file) || !outline.SameLanguage(file, source) {
			continue
		}
		likeness := 1
		for dir := path.Dir(source); dir != "."; dir = path.Dir(dir) {
			if strings.HasPrefix(file, dir+"/") {
				likeness += 2
			}
		}
		if strings.Contains(path.Base(file), stem) {
			likeness++
		}
		if likeness > most {
			best, most = file, likeness
		}
	}
	return best
}

func (p Project) testsFolder(source, usual string) string {
	if test := p.nearestTest(source); test != "" {
		return path.Dir(test)
	}
	return usual
}

func (p Project) definitions(source string) []outline.Def {
	if file, err := outline.Parse(source, p.Read(source)); err == nil {
		return file.Defs
	}
	return nil
}

// The size of a usage.
const (
	maxHeadsBytes = 700
	maxExamples   = 4
)

// usage returns the heads of a source's functions, and some calls from its tests or else from the README.
// A small model would copy a whole example, and not write its own.
func (p Project) usage(source, function string) string {
	var heads string
	lines := text.Lines(p.Read(source))
	for _, d := range p.definitions(source) {
		if (d.Kind == outline.Function || d.Kind == outline.Container) && len(heads) < maxHeadsBytes {
			heads += strings.TrimRight(lines[d.Head], "{:\r\n ") + "\n"
		}
	}
	top := p.above(source, "README.md")
	shown := p.Read(p.nearestTest(source)) + p.Read(path.Join(top, "README.md")) + p.Read(path.Join(top, "README.rst"))
	calls := slices.DeleteFunc(literalCall.FindAllString(shown, 2000), notOfTheProject.MatchString)
	namesIt := func(call string) bool { return strings.Contains(call, function+"(") }
	if slices.ContainsFunc(calls, namesIt) {
		calls = slices.DeleteFunc(calls, func(call string) bool { return !namesIt(call) })
	}
	calls = slices.Compact(calls)
	return "It defines:\n" + text.Fenced(heads) + "\n\nIt is called so:\n" + text.Fenced(strings.Join(calls[:min(len(calls), maxExamples)], "\n"))
}

var (
	literalCall     = lazy.Compile(`[A-Za-z_][\w.:]*\([^()\n]{1,100}\)`)
	notOfTheProject = lazy.Compile(`(?i)^(t\.|fmt\.|console\.|log\.|pytest|assert|expect|require|print|len\(|str\(|func|test|make\(|new\()`)
)
