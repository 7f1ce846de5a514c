package proof

import (
	"path"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"

	"understudy/internal/project/testfile"
	"understudy/internal/text"
	"understudy/internal/text/markdown"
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

// maxUsage is the bytes of each part of a usage.
const maxUsage = 700

// usage returns the heads of a source's functions, and an example: the start of the README's code, or else a test.
func (p Project) usage(source, function string) string {
	var heads string
	lines := text.Lines(p.Read(source))
	for _, d := range p.definitions(source) {
		if (d.Kind == outline.Function || d.Kind == outline.Container) && len(heads) < maxUsage {
			heads += strings.TrimRight(lines[d.Head], "{:\r\n ") + "\n"
		}
	}
	example := p.readmeExample(source)
	if example == "" { // a small model copies a test's form, and not just its calls
		for _, test := range slices.Backward(testfile.Definitions(p.Read(p.nearestTest(source)))) {
			if !strings.Contains(example, function) || strings.Contains(test.Body, function) {
				example = test.Body
			}
		}
	}
	return "The file defines:\n" + text.Fenced(heads) + "\n\nThe project is used so:\n" + text.Fenced(text.Head(example, maxUsage))
}

func (p Project) readmeExample(source string) (code string) {
	readme := []byte(p.Read(path.Join(p.above(source, "README.md"), "README.md")))
	for block := range markdown.Of[*ast.FencedCodeBlock](readme) {
		if lines := string(block.Lines().Value(readme)); strings.Contains(lines, "(") {
			code += lines
		}
	}
	for line := range strings.Lines(string(readme) + p.Read("README.rst")) {
		if strings.HasPrefix(strings.TrimSpace(line), ">>> ") {
			code += strings.TrimPrefix(strings.TrimLeft(line, " "), ">>> ")
		}
	}
	return code
}
