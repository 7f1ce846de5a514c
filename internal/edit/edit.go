// Package edit applies a model's edits to a text file, and keeps the file's line
// ends and byte order mark, which the model never sees.
package edit

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"understudy/internal/text"
)

// Hunk replaces the one place that holds Search. An empty Search appends.
type Hunk struct {
	Search  string `json:"search" jsonschema:"text that is in the file exactly once"`
	Replace string `json:"replace" jsonschema:"text to put in its place"`
}

// Plain returns content as a model sees it: with LF line ends and no byte order mark.
func Plain(content string) string {
	return strings.ReplaceAll(strings.TrimPrefix(content, text.BOM), "\r\n", "\n")
}

// Conform gives new content the line ends and the byte order mark of the file that it replaces.
func Conform(old, content string) string {
	if strings.HasPrefix(old, text.BOM) {
		content = text.BOM + strings.TrimPrefix(content, text.BOM)
	}
	return lineEndsOf(old, content)
}

func lineEndsOf(old, content string) string {
	if 2*strings.Count(old, "\r\n") <= strings.Count(old, "\n") {
		return content
	}
	return strings.ReplaceAll(strings.ReplaceAll(content, "\r\n", "\n"), "\n", "\r\n")
}

// Apply makes all the edits, in order, or none.
func Apply(content string, hunks []Hunk) (string, error) {
	if len(hunks) == 0 {
		return "", errors.New("there are no edits")
	}
	for i, h := range hunks {
		start, end, err := locate(content, Plain(h.Search))
		if err != nil {
			return "", fmt.Errorf("edit %d: %w", i+1, err)
		}
		replacement := Plain(h.Replace)
		if h.Search == "" && Plain(content) != "" && !strings.HasSuffix(content, "\n") {
			replacement = "\n" + replacement
		}
		content = content[:start] + lineEndsOf(content, replacement) + content[end:]
	}
	return content, nil
}

// locate looks for search as it is, and then without regard to spaces at the ends of lines.
func locate(content, search string) (start, end int, err error) {
	if search == "" {
		return len(content), len(content), nil
	}
	lines := strings.Split(search, "\n")
	exact, loose := make([]string, len(lines)), make([]string, len(lines))
	for i, line := range lines {
		exact[i], loose[i] = regexp.QuoteMeta(line), regexp.QuoteMeta(strings.TrimRight(line, " \t"))
	}
	patterns := []string{strings.Join(exact, `\r?\n`), strings.Join(loose, `[ \t]*\r?\n`)}
	if last, ends := strings.CutSuffix(patterns[1], `\r?\n`); ends { // the file may have no final newline
		patterns = append(patterns, last+`\z`)
	}
	for _, pattern := range patterns {
		re, err := regexp.Compile(pattern)
		if err != nil {
			return 0, 0, fmt.Errorf("the search text cannot be used: %w", err)
		}
		switch found := re.FindAllStringIndex(content, 2); len(found) {
		case 1:
			return found[0][0], found[0][1], nil
		case 2:
			return 0, 0, fmt.Errorf("the search text is at line %d and again at line %d; include more of the lines around it",
				lineAt(content, found[0][0]), lineAt(content, found[1][0]))
		}
	}
	return 0, 0, errors.New("the search text is not in the file; read the file, and copy the text exactly")
}

func lineAt(content string, offset int) int { return 1 + strings.Count(content[:offset], "\n") }

// ParseHunks reads SEARCH/REPLACE blocks. Text between blocks is passed over.
func ParseHunks(blocks string) ([]Hunk, error) {
	var (
		hunks []Hunk
		into  *string // the part that is being read
	)
	for line := range strings.Lines(Plain(blocks)) {
		switch marker := strings.TrimSpace(line); {
		case into == nil && marker == "<<<<<<< SEARCH":
			hunks = append(hunks, Hunk{})
			into = &hunks[len(hunks)-1].Search
		case into == nil:
		case into == &hunks[len(hunks)-1].Search && marker == "=======":
			into = &hunks[len(hunks)-1].Replace
		case into == &hunks[len(hunks)-1].Replace && marker == ">>>>>>> REPLACE":
			into = nil
		case marker == "<<<<<<< SEARCH":
			return nil, unterminated(len(hunks))
		default:
			*into += line
		}
	}
	if into != nil {
		return nil, unterminated(len(hunks))
	}
	return hunks, nil
}

func unterminated(n int) error {
	return fmt.Errorf("edit %d is unfinished: a block is <<<<<<< SEARCH, the old lines, =======, the new lines, >>>>>>> REPLACE", n)
}
