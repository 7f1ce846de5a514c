package strength

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"understudy/internal/project/testfile"
	"understudy/internal/text"
	"understudy/internal/text/align"
	"understudy/internal/text/lazy"
	"understudy/internal/text/outline"
)

// hunk is a run of changed lines, with the versions that test it.
type hunk struct {
	file        File
	edit        align.Edit
	alterations []*alteration // the first takes it back
	unaltered   string        // why its lines have none, if that is understudy's lack
}

// alteration puts other text in the place of some bytes of the file.
type alteration struct {
	hunk     *hunk
	from, to int
	instead  string

	line    int
	how     string // it ends "the check still passes"
	round   int    // 0 takes the hunk back; n is the line's nth
	outcome outcome
}

func (a *alteration) content() []byte {
	f := a.hunk.file
	if a.round == 0 && f.Was == nil {
		return nil
	}
	return []byte(string(f.Now[:a.from]) + a.instead + string(f.Now[a.to:]))
}

func (h *hunk) place() Line {
	at, now := Line{Path: h.file.Path}, h.edit.New
	if h.file.Now != nil {
		at.Line = max(min(now.Line+1, len(text.Lines(string(h.file.Now)))), 1)
	}
	if now.Lines > 1 {
		at.EndLine = now.End()
	}
	return at
}

func (h *hunk) isTakenBackFreely() bool { return h.alterations[0].outcome == passed }

func (h *hunk) isUnproven(line int) bool {
	return slices.ContainsFunc(h.alterations, func(a *alteration) bool { return a.outcome == passed && (a.round == 0 || a.line == line) })
}

// source is one side of a file, with what is known of its lines.
type source struct {
	lines   []string      // with their ends
	outline *outline.File // nil if the language is not known, or the file could not be parsed
	ofTests map[int]bool
}

// newSource takes the other side too, by which the tests inside a file are told.
func newSource(name string, content, other []byte) source {
	s := source{lines: slices.Collect(strings.Lines(string(content))), ofTests: map[int]bool{}}
	if !bytes.Contains(content, []byte{0}) {
		s.outline, _ = outline.Parse(name, sameWidths.Replace(string(content)))
	}
	if mixed, differs := testfile.PutBack(name, content, other); differs {
		for edit := range align.Texts(mixed, content, '\n') {
			for i := edit.New.Line; i < edit.New.End(); i++ {
				s.ofTests[i] = true
			}
		}
	}
	return s
}

// sameWidths makes a file plain, and moves no byte within its line.
var sameWidths = strings.NewReplacer("\r\n", "\n", text.BOM, "   ")

// code returns a line with its comments and strings blanked. It is "" for one that does nothing a test could see.
func (s source) code(i int) string {
	switch {
	case s.ofTests[i]:
		return ""
	case s.outline == nil && isComment.MatchString(s.lines[i]):
		return ""
	case s.outline == nil:
		return strings.TrimRight(s.lines[i], " \t\r\n")
	case s.outline.IsProse(i) || slices.ContainsFunc(s.outline.Defs, func(d outline.Def) bool { return d.Kind == outline.Import && d.Holds(i+1) }):
		return ""
	}
	return strings.TrimRight(s.outline.Code(i, i+1), " \t\n")
}

var isComment = lazy.Compile(`^\s*(#(\s|$)|//|/\*|\*(\s|/|$))`)

// essence is equal for two spans that differ only in what code leaves out.
func (s source) essence(span align.Span) (kept []string) {
	for i := span.Line; i < span.End(); i++ {
		if code := s.code(i); code != "" {
			kept = append(kept, s.lines[i][:len(code)])
		}
	}
	return kept
}

func hunksOf(f File) (hunks []*hunk) {
	was, now := newSource(f.Path, f.Was, f.Now), newSource(f.Path, f.Now, f.Was)
	for edit := range align.Texts(f.Was, f.Now, '\n') {
		if slices.Equal(was.essence(edit.Old), now.essence(edit.New)) {
			continue
		}
		h := &hunk{file: f, edit: edit}
		back := &alteration{hunk: h, from: edit.New.From, to: edit.New.To, instead: string(f.Was[edit.Old.From:edit.Old.To]), line: h.place().Line}
		switch back.how = "with this edit taken back"; {
		case f.Now == nil:
			back.how = "with this file put back"
		case f.Was == nil:
			back.how = "without this file"
		case edit.New.Lines == 0:
			back.how = "with what was removed here put back"
		}
		h.alterations = append(h.alterations, back)
		if now.outline != nil {
			h.alterLines(now)
		} else if edit.New.Lines > 0 {
			h.unaltered = "the edit was taken back, but no line was altered, since its language is not known or it could not be parsed"
		}
		hunks = append(hunks, h)
	}
	return hunks
}

func (h *hunk) alterLines(now source) {
	from := h.edit.New.From
	for i := h.edit.New.Line; i < h.edit.New.End(); i++ {
		l := line{text: now.lines[i], code: now.code(i), language: path.Ext(h.file.Path), isStatement: now.outline.IsStatement(i)}
		for n, e := range l.edits() {
			h.alterations = append(h.alterations, &alteration{hunk: h, from: from + e.from, to: from + e.to, instead: e.instead, line: i + 1, how: e.how, round: n + 1})
		}
		from += len(l.text)
	}
}
