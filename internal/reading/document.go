package reading

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/internal/text/fold"
)

// Document is one input, as the model will see it.
type Document struct {
	Source string // its real path, or InlineText
	Name   string // what citations call it
	Err    error  // why it cannot be read; then it has no content

	content  string
	matched  bool       // by a glob or a folder, rather than named
	bytes    int64      // that the caller is spared
	narrowed *narrowing // nil if content is all of the source
	coverage Coverage
	warnings []string
	pieces   []piece // nil until it is laid out
	flat     string  // all its words with one space between them, in which quotes are looked up
}

// InlineText is the source of text that came in the call itself.
const InlineText = "text"

// piece is a line, or a stretch of a long one.
type piece struct {
	text   string
	number int32
	goesOn bool // it is the rest of the piece before it
	isMark bool // it stands for text that is not shown
	flatAt int
}

const (
	pieceBytes = 200
	maxPieces  = 4_000_000
)

// Coverage says how much of the input the model was shown, and how.
type Coverage struct {
	Whole        bool `json:"whole"`
	Lines        int  `json:"lines"`
	MatchedLines int  `json:"matched_lines,omitempty"` // by the pattern
	UnreadLines  int  `json:"unread_lines,omitempty"`  // that the pattern or the range left out
	FoldedLines  int  `json:"folded_lines,omitempty"`  // repeats, shown as a count
	OmittedBytes int  `json:"omitted_bytes,omitempty"` // only if the caller asked for a cut
	Parts        int  `json:"parts"`
	CachedParts  int  `json:"cached_parts,omitempty"`
}

// NewDocument drops a text's terminal escapes.
func NewDocument(name, content string) *Document {
	content = text.Decode(content)
	if strings.Count(content, string(text.LineEnd(content))) > maxPieces {
		return &Document{Source: name, Name: name, Err: tooManyLines(name)}
	}
	content = strings.ToValidUTF8(content, string(utf8.RuneError))
	d := &Document{Source: name, Name: name, content: norm.NFC.String(text.StripEscapes(content))}
	if n := strings.Count(d.content, string(utf8.RuneError)); n > 0 {
		d.warnings = []string{fmt.Sprintf("%s is not all UTF-8, and %s could not be read; save it as UTF-8", name, text.Count(n, "character"))}
	}
	if strings.TrimSpace(d.content) == "" {
		d.Err = fmt.Errorf("%s %w", name, errEmpty)
	}
	return d
}

func tooManyLines(name string) error {
	return fault.OverLimit.Errorf("%s is past the limit of %d lines; cut it, or search it", name, maxPieces)
}

// showAll lays out every line.
func (d *Document) showAll() error { return d.layOut(fold.Lines(d.content)) }

// showFolded lays out a count in place of lines that repeat.
func (d *Document) showFolded() error {
	err := d.layOut(fold.Runs(fold.Lines(d.content), fold.Untimed))
	if d.coverage.FoldedLines > 0 { // the last may be among them
		for line := range fold.Lines(d.content) {
			d.coverage.Lines = line.Number
		}
	}
	return err
}

func (d *Document) layOut(lines iter.Seq[fold.Line]) error {
	d.pieces, d.coverage = make([]piece, 0, len(d.content)/64), Coverage{}
	for line := range lines {
		if len(d.pieces) >= maxPieces {
			return tooManyLines(d.Name)
		}
		d.coverage.Lines = max(d.coverage.Lines, line.Number)
		d.coverage.FoldedLines += line.Repeats
		d.addLine(line)
	}
	d.flatten(len(d.content))
	return nil
}

func (d *Document) addLine(line fold.Line) {
	number, isGap := d.inSource(line.Number)
	for rest, goesOn := line.Text, false; rest != "" || !goesOn; goesOn = true {
		start := text.Head(rest, pieceBytes)
		if end := strings.LastIndexAny(start, " \t,;"); len(start) < len(rest) && end > pieceBytes/2 {
			start = start[:end+1] // a part may end here
		}
		d.pieces = append(d.pieces, piece{text: start, number: int32(number), goesOn: goesOn, isMark: isGap || line.Repeats > 0})
		rest = rest[len(start):]
	}
}

func (d *Document) flatten(size int) {
	var f flattener
	f.Grow(size + 1)
	for i, p := range d.pieces {
		f.gap = f.gap || !p.goesOn
		if d.pieces[i].flatAt = f.Len(); !p.isMark {
			f.add(p.text)
		} else {
			f.add("\x00") // no quote runs across it
		}
	}
	d.flat = f.String()
}

// flattener writes each run of white space as one space.
type flattener struct {
	strings.Builder
	gap bool
}

func (f *flattener) add(s string) {
	for _, r := range s {
		if unicode.IsSpace(r) {
			f.gap = true
			continue
		}
		if f.gap && f.Len() > 0 {
			f.WriteByte(' ')
		}
		f.gap = false
		f.WriteRune(r)
	}
}

// span is a run of a document's pieces.
type span struct {
	doc      *Document
	from, to int
}

func (d *Document) whole() span { return span{d, 0, len(d.pieces)} }

func (s span) pieces() []piece { return s.doc.pieces[s.from:s.to] }

// linesWith yields the number of each line on which a flattened quote starts.
func (s span) linesWith(quote string) iter.Seq[int] {
	return func(yield func(int) bool) {
		pieces, end := s.pieces(), len(s.doc.flat)
		if s.to < len(s.doc.pieces) {
			end = s.doc.pieces[s.to].flatAt
		}
		for at := pieces[0].flatAt; ; at++ {
			found := strings.Index(s.doc.flat[at:end], quote)
			if at += found; found < 0 {
				return
			}
			if runsOn(s.doc.flat[:at], quote) || runsOn(quote, s.doc.flat[at+len(quote):]) {
				continue
			}
			after, _ := slices.BinarySearchFunc(pieces, at+1, func(p piece, at int) int { return p.flatAt - at })
			if !yield(int(pieces[after-1].number)) {
				return
			}
		}
	}
}

// runsOn reports whether a word or a number goes on from one text to the next, as it does from "1" to "3 failed".
func runsOn(before, after string) bool {
	a, _ := utf8.DecodeLastRuneInString(before)
	b, _ := utf8.DecodeRuneInString(after)
	spaced := func(r rune) bool { return unicode.In(r, unicode.Latin, unicode.Cyrillic, unicode.Greek) }
	return unicode.IsDigit(a) && unicode.IsDigit(b) || spaced(a) && spaced(b)
}

func (s span) render(b *strings.Builder, numbered bool) {
	for i, p := range s.pieces() {
		if i > 0 && !p.goesOn {
			b.WriteByte('\n')
		}
		if numbered && (i == 0 || !p.goesOn) {
			fmt.Fprintf(b, "%d|", p.number)
		}
		b.WriteString(p.text)
	}
}
