package read

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"understudy/internal/text"
)

// Citation is a quote that the server has looked for. If it is found, Path and Line say where.
type Citation struct {
	Field string `json:"field,omitempty"` // of extracted data, as a JSON pointer
	Path  string `json:"path,omitempty"`
	Line  int    `json:"line,omitempty"`
	Quote string `json:"quote"`
	Found bool   `json:"found"`
}

func (c Citation) String() string { return fmt.Sprintf(`%s:%d "%s"`, c.Path, c.Line, c.Quote) }

// Tally counts citations.
type Tally struct {
	Found    int `json:"found"`
	NotFound int `json:"not_found"`
}

func tally(citations []Citation) (t Tally) {
	for _, c := range citations {
		if c.Found {
			t.Found++
		} else {
			t.NotFound++
		}
	}
	return t
}

const (
	minQuoteRunes = 3
	maxQuoteBytes = 120 // as it is returned; all of it is checked
)

var lineNumber = regexp.MustCompile(`(?m)^\s*\d+\|`)

func flattened(s string) string {
	var f flattener
	f.add(norm.NFC.String(s))
	return f.String()
}

// check looks for a quote, whatever its spaces. Of several places it takes the one nearest to where the model said.
func check(spans []span, claimed Citation) Citation {
	quote := flattened(claimed.Quote)
	best, distance := Citation{Field: claimed.Field, Quote: quote}, 0
	for _, quote := range slices.Compact([]string{quote, strings.Trim(flattened(lineNumber.ReplaceAllString(claimed.Quote, "")), `.… "`)}) {
		if best.Found || utf8.RuneCountInString(quote) < minQuoteRunes || !strings.ContainsFunc(quote, isWordy) || strings.Contains(quote, "\x00") {
			continue
		}
		for _, s := range spans {
			for line := range s.linesWith(quote) {
				off := max(line-claimed.Line, claimed.Line-line)
				if claimed.Path != "" && !s.doc.isCalled(claimed.Path) {
					off += 1 << 30
				}
				if !best.Found || off < distance {
					best, distance = Citation{claimed.Field, s.doc.Name, line, quote, true}, off
				}
				if line >= claimed.Line {
					break
				}
			}
		}
	}
	best.Quote = text.Shorten(best.Quote, maxQuoteBytes)
	return best
}

func isWordy(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func (d *Document) isCalled(name string) bool {
	return name == d.Source || strings.HasSuffix("/"+d.Name, "/"+path.Clean(name))
}

// NotFound follows a citation in an answer whose quote is not in the input.
const NotFound = " [quote not found]"

// checkText corrects or marks each citation of the form path:line "quote".
func checkText(answer string, spans []span) (checked string, citations []Citation) {
	names := []string{`[\w./-]*[\pL\pN]\.\pL\w*`}
	for _, s := range spans {
		names = append(names, regexp.QuoteMeta(s.doc.Source), regexp.QuoteMeta(s.doc.Name))
	}
	slices.Sort(names[1:])
	slices.Reverse(names) // the longer of two first, and any other file's name last
	form, err := regexp.Compile("(" + strings.Join(slices.Compact(names), "|") + `):(\d{1,9})(?:-\d+)?([` + "`" + `*)\]]{0,3}[:,]? +(?:[-–—] +)?\(?)` +
		`(?:"(.+?)"\B|“(.+?)”|` + "`(.+?)`)")
	if err != nil { // a name is not UTF-8
		return answer, nil
	}
	checked = form.ReplaceAllStringFunc(answer, func(match string) string {
		m := form.FindStringSubmatch(match)
		line, _ := strconv.Atoi(m[2])
		c := check(spans, Citation{Path: m[1], Line: line, Quote: cmp.Or(m[4], m[5], m[6])})
		switch isInput := slices.ContainsFunc(spans, func(s span) bool { return s.doc.isCalled(m[1]) }); {
		case !c.Found:
			match += NotFound
		case isInput:
			match = fmt.Sprintf("%s:%d%s", c.Path, c.Line, strings.TrimLeft(match[len(m[1])+1:], "0123456789-"))
		} // otherwise the input itself names that place, as a compiler's message does
		citations = append(citations, c)
		return match
	})
	return checked, citations
}
