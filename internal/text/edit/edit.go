// Package edit applies a model's edits to a text file, and keeps the file's line
// ends and byte order mark, which the model never sees.
package edit

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

// Hunk replaces the one place that holds Search. An empty Search appends.
type Hunk struct {
	Search  string `json:"search" jsonschema:"text that is in the file exactly once"`
	Replace string `json:"replace" jsonschema:"text to put in its place"`
}

// Apply makes all the edits, in order, or none. It counts those whose search text differed from the file in its spaces.
func Apply(content string, hunks []Hunk) (_ string, fuzzy int, err error) {
	if len(hunks) == 0 {
		return "", 0, errors.New("there are no edits")
	}
	old := content
	content, marked := strings.CutPrefix(content, text.BOM)
	for i, h := range hunks {
		var exact bool
		if content, exact, err = apply(content, Plain(h.Search), Plain(h.Replace)); err != nil {
			return "", 0, fmt.Errorf("edit %d: %w", i+1, err)
		} else if !exact {
			fuzzy++
		}
	}
	if marked {
		content = text.BOM + content
	}
	if last := hunks[len(hunks)-1]; last.Replace == last.Search+"\n" { // the final newline is the edit
		return content, fuzzy, nil
	}
	return endLike(old, content), fuzzy, nil
}

func apply(content, search, replace string) (_ string, exact bool, err error) {
	at, err := locate(content, search)
	if err != nil {
		return "", false, err
	}
	fileStyle, matched := styleOf(content), Plain(content[at.start:at.end])
	// Indentation may be data, so it is changed only if the model has shown that it writes the other kind, or it can hardly be.
	misreads := restyle(search, fileStyle) != search
	unaware := fileStyle.tabs && styleOf(search) == style{} && !strings.Contains(replace, "`") && !strings.Contains(replace, `"""`)
	if restyled := restyle(replace, fileStyle); restyled != matched && (misreads || unaware) {
		replace = restyled
	}
	if at.byLines {
		var even bool
		if replace, even = shift(restyle(search, fileStyle), matched, replace); !even {
			return "", false, &mismatch{"the search text is indented differently from the file; copy it exactly", excerpt(content, lineAt(content, at.start), search)}
		}
	}
	if search == "" && content != "" && !strings.HasSuffix(content, "\n") {
		replace = "\n" + replace
	}
	start, end := wholeLines(content, at)
	lines := content[start:at.start] + replace + content[at.end:end]
	edited := content[:start] + keepEnds(content[start:end], lines, usualEnd(content)) + content[end:]
	return edited, at.exact, Whole(content, edited)
}

// wholeLines widens a span to the lines that it touches.
func wholeLines(content string, at span) (start, end int) {
	start = strings.LastIndexByte(content[:at.start], '\n') + 1
	if rest := strings.IndexByte(content[at.end:], '\n'); rest >= 0 {
		return start, at.end + rest + 1
	}
	return start, len(content)
}

// span is where a search text is.
type span struct {
	start, end int
	exact      bool
	byLines    bool // it matched whatever the indentation
}

// locate looks for search as it is, then without regard to spaces at the ends of lines, and then to those at their starts.
func locate(content, search string) (span, error) {
	if search == "" {
		return span{start: len(content), end: len(content), exact: true}, nil
	}
	lines := strings.Split(search, "\n")
	var exact, loose, bare []string
	for _, line := range lines {
		exact, loose = append(exact, regexp.QuoteMeta(line)), append(loose, regexp.QuoteMeta(strings.TrimRight(line, " \t")))
		bare = append(bare, `[ \t]*`+regexp.QuoteMeta(strings.Trim(line, " \t")))
	}
	end := `[ \t]*(?:\r?\n|\z)`
	if lines[len(lines)-1] == "" {
		bare[len(bare)-1] = ""
	}
	var forms []*regexp.Regexp
	for _, pattern := range []string{strings.Join(exact, `\r?\n`), strings.Join(loose, end), "(?m)^" + strings.Join(bare, end)} {
		re, err := regexp.Compile(pattern)
		if err != nil {
			return span{}, fmt.Errorf("the search text cannot be used: %w", err)
		}
		forms = append(forms, re)
	}
	mayStart := func(int) bool { return true }
	if strings.HasSuffix(search, "\n") { // it was copied as lines
		isWholeLines := forms[2].MatchString(content)
		mayStart = func(at int) bool {
			before := content[strings.LastIndexByte(content[:at], '\n')+1 : at]
			return isBlank(before) || content[at] == '\n' || content[at] == '\r' || !isWholeLines && !inWord(content, at)
		}
	}
	for i, re := range forms {
		switch found := firstTwo(re, content, i == 2, mayStart); {
		case len(found) == 2:
			first, second := lineAt(content, found[0][0]), lineAt(content, found[1][0])
			return span{}, &mismatch{
				fmt.Sprintf("the search text is at line %d and again at line %d; include more of the lines around it", first, second),
				excerpt(content, first, search) + "\n…\n" + excerpt(content, second, search),
			}
		case len(found) == 1 && i < 2 && isOneWholeLine(search) && inIndent(content, found[0][0]): // so its replacement needs the indentation too
		case len(found) == 1:
			return span{start: found[0][0], end: found[0][1], exact: i == 0, byLines: i == 2}, nil
		}
	}
	return span{}, &mismatch{"the search text is not in the file; copy the text exactly", Nearest(content, search)}
}

// firstTwo finds matches that overlap too. With byLines, each starts a line.
func firstTwo(re *regexp.Regexp, content string, byLines bool, mayStart func(int) bool) (found [][]int) {
	for from := 0; from < len(content) && len(found) < 2; {
		at := re.FindStringIndex(content[from:])
		if at == nil {
			break
		}
		start, end := from+at[0], from+at[1]
		if mayStart(start) && (len(found) == 0 || end != found[0][1]) { // or else it is the same place, less some leading space
			found = append(found, []int{start, end})
		}
		from = start + 1
		if byLines {
			_, from = wholeLines(content, span{start: start, end: start})
		}
	}
	return found
}

var twoLetters = lazy.Compile(`^\w\w$`)

func inWord(content string, at int) bool { return at > 0 && twoLetters.MatchString(content[at-1:at+1]) }

func isOneWholeLine(s string) bool { return !isBlank(s) && strings.Index(s, "\n") == len(s)-1 }

// inIndent reports whether a match leaves out some of its first line's indentation.
func inIndent(content string, offset int) bool {
	before := content[strings.LastIndexByte(content[:offset], '\n')+1 : offset]
	return before != "" && isBlank(before)
}

func lineAt(content string, offset int) int { return 1 + strings.Count(content[:offset], "\n") }

// ParseHunks reads SEARCH/REPLACE blocks. Text between blocks is passed over.
func ParseHunks(blocks string) ([]Hunk, error) {
	var (
		hunks []Hunk
		into  *string // the part that is being read
	)
	blocks = Plain(blocks)
	end := 0 // of the line
	for line := range strings.Lines(blocks) {
		end += len(line)
		switch marker := markerOf(line); {
		case into == nil && marker == "<":
			hunks = append(hunks, Hunk{})
			into = &hunks[len(hunks)-1].Search
		case into == nil && marker == ">":
			return nil, &mismatch{fmt.Sprintf("edit %d does not start with the line <<<<<<< SEARCH", len(hunks)+1), text.Tail(blocks[:end], maxLineBytes)}
		case into == nil:
		case into == &hunks[len(hunks)-1].Search && marker == "=":
			into = &hunks[len(hunks)-1].Replace
		case into == &hunks[len(hunks)-1].Replace && marker == ">":
			into = nil
		case marker == "=":
			return nil, &mismatch{fmt.Sprintf("edit %d has two lines of =======; choose lines that hold none", len(hunks)), text.Tail(*into, maxLineBytes)}
		case marker == "<", marker == ">":
			return nil, unterminated(hunks)
		default:
			*into = blocks[end-len(line)-len(*into) : end]
		}
	}
	if into != nil {
		return nil, unterminated(hunks)
	}
	return hunks, nil
}

var marker = lazy.Compile(`^(?:<{5,9} ?SEARCH|={7}|>{5,9} ?REPLACE)$`)

// markerOf returns the first character of a line that is a marker, or "".
func markerOf(line string) string {
	return text.Head(marker.FindString(strings.TrimSpace(line)), 1)
}

func unterminated(hunks []Hunk) error {
	last := hunks[len(hunks)-1]
	return &mismatch{
		fmt.Sprintf("edit %d is unfinished: a block is <<<<<<< SEARCH, the old lines, =======, the new lines, >>>>>>> REPLACE", len(hunks)),
		text.Tail(last.Search+last.Replace, maxLineBytes),
	}
}
