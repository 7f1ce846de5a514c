package outline

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"understudy/internal/text/lazy"
)

// Mending is a few new lines for a definition.
type Mending struct {
	Old string // the lines that they are for, as their writer quoted them. It may be "", or wrong
	New string
}

// ErrNoPlace reports lines that are like none of the code, or like it in two places.
var ErrNoPlace = errors.New("it is not clear which lines it replaces")

// maxMended is in lines.
const maxMended = 30

// Mend returns the file with some lines of those definitions replaced: the quoted ones, or else the most alike.
func (f *File) Mend(m Mending, within []Def) (string, error) {
	quoted, given := gistsOf(m.Old), gistsOf(m.New)
	if len(given) == 0 || len(given) > maxMended || slices.ContainsFunc(given, func(g gist) bool { return g.text == "..." }) {
		return "", ErrNoPlace
	}
	var code []gist
	for _, d := range within {
		for i := d.Head; i < d.End; i++ {
			if f.lines[i].hasCode() {
				code = append(code, gist{i, gistOf(f.lines[i].text)})
			}
		}
	}
	window := placeOf(code, quoted, given)
	if window == nil {
		return "", ErrNoPlace
	}
	from, to := window[0].line, window[len(window)-1].line+1
	if !slices.ContainsFunc(within, func(d Def) bool { return d.Head <= from && to <= d.End }) {
		return "", ErrNoPlace
	}
	lines := strings.Split(m.New, "\n")[given[0].line : given[len(given)-1].line+1]
	mended := f.Text(0, from) + movedTo(f.lines[from].indent(), lines) + f.Text(to, len(f.lines))
	if _, err := f.language.parse(mended); err != nil {
		return "", fmt.Errorf("it does not parse: %w", err)
	}
	return mended, nil
}

// gist is a line of code without its margin and its comment.
type gist struct {
	line int
	text string
}

var lineComment = lazy.Compile(`^\s*(#( |$)|//).*|\s+# .*|\s+// [A-Za-z]+ [A-Za-z'].*`)

func gistOf(text string) string { return strings.TrimSpace(lineComment.ReplaceAllString(text, "")) }

func gistsOf(code string) (gists []gist) {
	for i, text := range strings.Split(code, "\n") {
		if text = gistOf(text); text != "" {
			gists = append(gists, gist{i, text})
		}
	}
	return gists
}

// placeOf returns the lines that the given ones replace, or nil.
func placeOf(code, quoted, given []gist) []gist {
	from, distance := nearest(code, quoted)
	if from < 0 || distance > 0 {
		if from, _ = nearest(code, given); from < 0 {
			return nil
		}
		return code[from : from+len(given)]
	}
	to := from + len(quoted)
	if inner, _ := nearest(code[from:to], given); inner >= 0 { // it quoted more than it corrects
		return code[from+inner : from+inner+len(given)]
	}
	for extra := len(given) - len(quoted); extra > 0; extra-- { // it gave the lines around them too
		if extra <= from && distanceOf(code[from-extra:from], given[:extra]) == 0 {
			from, given = from-extra, given[extra:]
			break
		}
	}
	for extra := min(len(given)-1, len(code)-to); extra > 0; extra-- {
		if extra <= len(given)-len(quoted) && distanceOf(code[to:to+extra], given[len(given)-extra:]) == 0 {
			return code[from : to+extra]
		}
	}
	return code[from:to]
}

// nearest returns where the code is most like some lines, or -1 unless one place is clearly like them.
func nearest(code, lines []gist) (at, distance int) {
	size := 0
	for _, l := range lines {
		size += len(l.text)
	}
	at, distance = -1, size*2/5
	for i := 0; len(lines) > 0 && i+len(lines) <= len(code); i++ {
		if d := distanceOf(code[i:i+len(lines)], lines); d < distance {
			at, distance = i, d
		} else if d == distance {
			at = -1
		}
	}
	return at, distance
}

// maxCompared is in bytes. The cost of a comparison is the square of it.
const maxCompared = 300

func distanceOf(a, b []gist) (distance int) {
	for i := range a {
		if x, y := a[i].text, b[i].text; x != y {
			distance += max(levenshtein.ComputeDistance(x[:min(len(x), maxCompared)], y[:min(len(y), maxCompared)]), 1)
		}
	}
	return distance
}

// movedTo gives the first line a margin, and moves the others with it.
func movedTo(margin string, lines []string) string {
	const tab = "    "
	widthOf := func(indent string) int { return len(strings.ReplaceAll(indent, "\t", tab)) }
	shift := widthOf(margin) - widthOf(line{text: lines[0]}.indent())
	var b strings.Builder
	for _, text := range lines {
		indent := strings.Repeat(" ", max(widthOf(line{text: text}.indent())+shift, 0))
		if strings.Contains(margin, "\t") {
			indent = strings.ReplaceAll(indent, tab, "\t")
		}
		b.WriteString(strings.TrimRight(indent+strings.TrimSpace(text), " \t") + "\n")
	}
	return b.String()
}
