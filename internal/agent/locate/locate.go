// Package locate finds the part of a long file that an instruction is about.
package locate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"understudy/internal/text"
	"understudy/internal/text/lazy"
	"understudy/internal/text/outline"
)

// Part is some lines of a file.
type Part struct {
	text.Range
	// Elsewhere is what the instruction names that is also on other lines, with their count.
	Elsewhere []string
}

// margin is how many lines go with one that lies in no short definition.
const margin = 15

var (
	lineNumbers = lazy.Compile(`(?i)\blines? (\d{1,9})(?:(?:-|–| to | through )(\d{1,9}))?\b`)
	quotation   = lazy.Compile("`([^`\n]+)`|\"([^\"\n]+)\"|“([^”\n]+)”|\\B'([^'\n]+)'\\B")
	word        = lazy.Compile(`[\pL_$][\pL\pN_$]*|\d+`)
)

// file is a text with plain line ends.
type file struct {
	lines    []string
	defs     []outline.Def
	maxBytes int
}

// In returns the lines, of at most about maxBytes, that an instruction names. It refuses where two places fit alike.
func In(name, content, instruction string, maxBytes int) (Part, error) {
	f := file{lines: text.Lines(content), maxBytes: maxBytes}
	if parsed, err := outline.Parse(name, content); err == nil {
		f.defs = parsed.Defs
	}
	if numbered := numbersIn(instruction); !numbered.IsAll() {
		if _, err := numbered.Cut(name, content); err != nil {
			return Part{}, err
		}
		return Part{Range: text.Range{First: f.around(numbered.First).First, Last: f.around(numbered.Last).Last}}, nil
	}
	terms := f.termsOf(instruction)
	best, err := f.best(terms)
	return Part{Range: best, Elsewhere: elsewhere(terms, best)}, err
}

// numbersIn returns the range that holds all the lines that an instruction gives by number.
func numbersIn(instruction string) (all text.Range) {
	for _, m := range lineNumbers.FindAllStringSubmatch(quotation.ReplaceAllString(instruction, ""), -1) {
		for _, digits := range m[1:] {
			if n, _ := strconv.Atoi(digits); n > 0 {
				all = text.Range{First: min(cmp.Or(all.First, n), n), Last: max(all.Last, n)}
			}
		}
	}
	return all
}

// term is a word or a quotation of the instruction that the file has.
type term struct {
	text    string
	isName  bool         // it is quoted, is written as only code is, or names a definition
	lines   []int        // counted from 1
	defines []text.Range // what is around each definition of that name
}

const maxTerms = 200

func (f file) termsOf(instruction string) (terms []term) {
	add := func(said string, isName bool, isOn func(line string) bool) {
		if len(terms) >= maxTerms || slices.ContainsFunc(terms, func(t term) bool { return t.text == said }) {
			return
		}
		t := term{text: said}
		for i, line := range f.lines {
			if strings.Contains(line, said) && isOn(line) {
				t.lines = append(t.lines, i+1)
			}
		}
		for _, d := range f.defs {
			if d.Name == said && len(t.defines) < maxLeads {
				t.defines = append(t.defines, f.around(min(d.Head+1, len(f.lines))))
			}
		}
		if t.isName = isName || len(t.defines) > 0; len(t.lines) > 0 {
			terms = append(terms, t)
		}
	}
	for _, m := range quotation.FindAllStringSubmatch(instruction, -1) {
		if quoted := strings.Join(m[1:], ""); word.FindString(quoted) != quoted {
			add(quoted, true, func(string) bool { return true })
			if len(terms) > 0 && terms[len(terms)-1].text == quoted { // its words say no more than it does
				instruction = strings.Replace(instruction, m[0], " ", 1)
			}
		}
	}
	for _, w := range word.FindAllString(instruction, -1) {
		isQuoted := slices.ContainsFunc([]string{"`%s`", `"%s"`, "'%s'", "%s("}, func(form string) bool { return strings.Contains(instruction, fmt.Sprintf(form, w)) })
		add(w, isQuoted || looksLikeCode(w), func(line string) bool { return slices.Contains(word.FindAllString(line, -1), w) })
	}
	return terms
}

func looksLikeCode(w string) bool {
	return strings.ContainsAny(w, "_$") || strings.ContainsFunc(string([]rune(w)[1:]), unicode.IsUpper)
}

// around returns the innermost definition that holds a line, if that is short enough, or else the lines near it.
func (f file) around(line int) text.Range {
	for _, d := range slices.Backward(f.defs) {
		whole := text.Range{First: d.Doc + 1, Last: min(d.End, len(f.lines))}
		if d.Kind == outline.Function && whole.Holds(line) && f.size(whole) <= f.maxBytes {
			return whole
		}
	}
	near := text.Range{First: line, Last: line}
	for range margin {
		wider := text.Range{First: max(near.First-1, 1), Last: min(near.Last+1, len(f.lines))}
		if f.size(wider) > f.maxBytes {
			break
		}
		near = wider
	}
	return near
}

func (f file) size(r text.Range) (bytes int) {
	for _, line := range f.lines[r.First-1 : r.Last] {
		bytes += len(line)
	}
	return bytes
}

// score counts a rare term for more than a common one, a name for more than a word, and a definition most.
func score(terms []term, r text.Range) (sum float64) {
	for _, t := range terms {
		if !slices.ContainsFunc(t.lines, r.Holds) {
			continue
		}
		weight := 1 / float64(len(t.lines))
		if t.isName {
			weight *= 5
		}
		if slices.Contains(t.defines, r) {
			weight += 3 / float64(len(t.defines))
		}
		sum += weight
	}
	return sum
}

// maxLeads bounds the lines that are tried for one term. One that is on more says little.
const maxLeads = 200

func (f file) best(terms []term) (text.Range, error) {
	scores := map[text.Range]float64{}
	for _, t := range terms {
		if !t.isName {
			continue
		}
		for _, line := range t.lines[:min(len(t.lines), maxLeads)] {
			r := f.around(line)
			scores[r] = score(terms, r)
		}
	}
	var places []text.Range
	for r := range scores {
		places = append(places, r)
	}
	if len(places) == 0 {
		return text.Range{}, errors.New("the instruction names no line, definition or quoted text that the file has")
	}
	slices.SortFunc(places, func(a, b text.Range) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), (a.Last-a.First)-(b.Last-b.First), a.First-b.First)
	})
	best := places[0]
	for _, other := range places[1:] {
		if !other.Overlaps(best) && scores[other] > 0.9*scores[best] {
			return text.Range{}, fmt.Errorf("the instruction fits lines %s as well as lines %s", best, other)
		}
	}
	return best, nil
}

func elsewhere(terms []term, shown text.Range) (notes []string) {
	for _, t := range terms {
		others := slices.DeleteFunc(slices.Clone(t.lines), shown.Holds)
		if t.isName && len(others) > 0 {
			notes = append(notes, fmt.Sprintf("`%s` (%s)", t.text, text.Count(len(others), "line")))
		}
	}
	return notes
}
