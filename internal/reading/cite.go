package reading

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"understudy/internal/text"
	"understudy/internal/text/lazy"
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

// maxQuoteBytes bounds a quote as it is returned. All of it is checked.
const maxQuoteBytes = 120

func (c Citation) short() Citation {
	c.Quote = text.Shorten(c.Quote, maxQuoteBytes)
	return c
}

var lineNumber = lazy.Compile(`(?m)^\s*\d+\|`)

func flattened(s string) string {
	var f flattener
	f.add(norm.NFC.String(s))
	return f.String()
}

// check looks for a quote, whatever its spaces, and else for it without what a model adds in copying.
// It returns the words that it found, at the place nearest to where the model said.
func check(spans []span, claimed Citation) Citation {
	quote := flattened(claimed.Quote)
	bare := strings.Trim(flattened(strings.ReplaceAll(lineNumber.ReplaceAllString(claimed.Quote, ""), `\"`, `"`)), ".… ")
	best, distance := Citation{Field: claimed.Field, Quote: quote}, 0
	for _, quote := range slices.Compact([]string{quote, bare, strings.Trim(bare, `"`)}) {
		if best.Found || !strings.ContainsFunc(quote, isWordy) || strings.Contains(quote, "\x00") {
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
	return best
}

func isWordy(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func (d *Document) isCalled(name string) bool {
	return name == d.Source || strings.HasSuffix("/"+d.Name, "/"+path.Clean(name))
}

// NotFound follows a citation in an answer whose quote is not in the input.
const NotFound = " [quote not found]"

// The parts of a citation in prose. A quote may hold another, escaped or not.
const (
	anyFile = `[\pL\pN_./-]*[\pL\pN]\.\pL[\pL\pN]*`
	lead    = "[`*)\\]]{0,3}[:,]? +(?:[-–—] +)?\\(?"
	quoted  = `"(?:\\"|[ (=:\[]"[^"\s,.;)][^"\n]*"|[^"\n])+"\B|“.+?”|` + "`.+?`"
)

// checkText corrects or marks each citation of the form path:line "quote".
func checkText(answer string, spans []span) (checked string, citations []Citation) {
	names := []string{anyFile}
	for _, s := range spans {
		names = append(names, regexp.QuoteMeta(s.doc.Source), regexp.QuoteMeta(s.doc.Name))
	}
	slices.Sort(names[1:])
	slices.Reverse(names) // the longer of two first, and any other file's name last
	form, err := regexp.Compile(`(^|[^\pL\pN_./-])(` + strings.Join(slices.Compact(names), "|") + `):(\d{1,9})(?:-\d+)?(` + lead + ")(" + quoted + ")")
	if err != nil { // a name is not UTF-8
		return answer, nil
	}
	checked = form.ReplaceAllStringFunc(answer, func(match string) string {
		m := form.FindStringSubmatch(match)
		before, name, between, marked := m[1], m[2], m[4], []rune(m[5])
		line, _ := strconv.Atoi(m[3])
		c := check(spans, Citation{Path: name, Line: line, Quote: string(marked[1 : len(marked)-1])})
		isInput := slices.ContainsFunc(spans, func(s span) bool { return s.doc.isCalled(name) })
		if !isInput && !c.Found && marked[0] == '`' { // more likely a host, a port and some code
			return match
		}
		if citations = append(citations, c.short()); !c.Found {
			return match + NotFound
		}
		place := fmt.Sprintf("%s:%d", c.Path, c.Line)
		if !isInput && check(spans, Citation{Quote: name + ":" + m[3]}).Found { // the input itself names that place, as a compiler's message does
			place = name + ":" + m[3]
		}
		return before + place + between + string(marked[0]) + c.Quote + string(marked[len(marked)-1])
	})
	return checked, citations
}
