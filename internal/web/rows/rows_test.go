package rows

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "understudy/internal/dev/testkit"
)

// textOf returns the bytes that a row stands for.
func textOf(row Row) string {
	var b strings.Builder
	for _, span := range row.Spans {
		for _, r := range span.Text {
			if r >= rawBytes {
				b.WriteByte(byte(r - rawBytes))
			} else {
				b.WriteRune(r)
			}
		}
	}
	return b.String()
}

func TestRowsHoldEachLineAsItIsAndAllThatDiffer(t *testing.T) {
	Seeded(t, "500")
	piece := rapid.SampledFrom([]string{"\n", "\n", "\n", "\r\n", "\r", " ", "x", "if ", "/*", "*/", `"`, "'''", "<a>", "é", "\xe9", "\u202e", "\ufeff", "1"})
	rapid.Check(t, func(t *rapid.T) {
		part := func() string { return strings.Join(rapid.SliceOfN(piece, 0, 40).Draw(t, "part"), "") }
		start, middle := part(), part()
		old, now := start+part()+middle+part(), start+part()+middle+part()
		name := rapid.SampledFrom([]string{"a.go", "a.py", "a.html", "a.md", "Makefile", "a"}).Draw(t, "name")
		end := "\n"
		if endsAllInCRLF([]byte(old)) && endsAllInCRLF([]byte(now)) {
			end = "\r\n"
		}
		oldLines, newLines := strings.SplitAfter(old, "\n"), strings.SplitAfter(now, "\n")
		made, next := "", 0
		for _, h := range Of(name, []byte(old), []byte(now)).Hunks {
			made += strings.Join(oldLines[next:h.OldBefore], "")
			next = h.OldBefore + h.OldLines
			for _, row := range h.Rows {
				line := textOf(row) + map[bool]string{false: end}[row.Unended]
				if row.Old > 0 {
					Equal(t, line, oldLines[row.Old-1])
				}
				if row.New > 0 {
					Equal(t, line, newLines[row.New-1])
					made += line
				}
			}
		}
		Equal(t, made+strings.Join(oldLines[next:], ""), now)
	})
}

func TestColoursFollowTheWholeFile(t *testing.T) {
	old := "/*\n" + strings.Repeat("a\n", 10) + "if old\n*/\n"
	hunk := Of("a.go", []byte(old), []byte(strings.Replace(old, "old", "new", 1))).Hunks[0]
	Equal(t, hunk.Rows[4].Spans, []Span{{Text: "if ", Colour: "remark"}, {Text: "new", Colour: "remark", Changed: true}})
	Equal(t, Between("a.go", []byte(old), 13, 20), []Row{{New: 13, Spans: []Span{{Text: "*/", Colour: "remark"}}}})
}
