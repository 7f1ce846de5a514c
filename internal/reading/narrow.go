package reading

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"understudy/internal/state/output"
	"understudy/internal/text"
)

// Pattern picks the lines that a model is shown. The zero Pattern picks all.
type Pattern struct {
	Regexp  string // RE2
	Context *int   // lines on each side of a match; nil: 2
}

const maxContextLines = 100

// picker is a Pattern that is ready for use.
type picker struct {
	re      *regexp.Regexp // nil: every line
	context int
}

func (p Pattern) compile() (pick picker, err error) {
	if pick.context = *cmp.Or(p.Context, new(2)); pick.context < 0 || pick.context > maxContextLines {
		return pick, fmt.Errorf("context_lines must be from 0 to %d", maxContextLines)
	}
	if p.Regexp != "" {
		pick.re, err = output.CompilePattern(p.Regexp)
	}
	return pick, err
}

// narrowing is what became of a document of which only some lines are shown.
type narrowing struct {
	numbers []int // for each line of the content, its number in the source; for a gap's mark, minus that of its first line
	lines   int   // that the source has
	matched int
	shown   int
	omitted int // bytes
}

const gapMark = "[…]"

var errNoMatch = errors.New("has no line that matches the pattern")

// narrow leaves of a document only the lines in a range that are picked, under their own numbers.
func (d *Document) narrow(within text.Range, pick picker) error {
	if within.IsAll() && pick.re == nil {
		return nil
	}
	if _, err := within.Cut(d.Name, d.content); err != nil {
		return err
	}
	lines := text.Lines(d.content)
	n := &narrowing{lines: len(lines)}
	isShown := make([]bool, len(lines))
	for i, line := range lines {
		switch {
		case !within.Holds(i + 1):
		case pick.re == nil:
			isShown[i] = true
		case pick.re.MatchString(strings.TrimRight(line, "\r\n")):
			n.matched++
			for j := max(i-pick.context, 0); j <= min(i+pick.context, len(lines)-1); j++ {
				isShown[j] = within.Holds(j + 1)
			}
		}
	}
	if !slices.Contains(isShown, true) {
		return fmt.Errorf("%s %w", within.Of(d.Name), errNoMatch)
	}
	if d.content, d.narrowed = n.take(lines, isShown), n; strings.TrimSpace(d.content) == "" {
		return fmt.Errorf("%s %w", within.Of(d.Name), errEmpty)
	}
	d.bytes = max(d.bytes-int64(n.omitted), 0)
	return nil
}

// take returns the lines that are shown, with a mark for each gap between two.
func (n *narrowing) take(lines []string, isShown []bool) string {
	var content strings.Builder
	last := 0 // of those that are shown
	for i, line := range lines {
		if !isShown[i] {
			n.omitted += len(line)
			continue
		}
		if last > 0 && last < i {
			content.WriteString(gapMark + "\n")
			n.numbers = append(n.numbers, -(last + 1))
		}
		content.WriteString(strings.TrimRight(line, "\r\n") + "\n")
		n.numbers, n.shown, last = append(n.numbers, i+1), n.shown+1, i+1
	}
	return content.String()
}

// inSource returns the number that a line of the content has in the source, and whether it marks a gap.
func (d *Document) inSource(line int) (number int, isGap bool) {
	if d.narrowed == nil {
		return line, false
	}
	number = d.narrowed.numbers[min(line, len(d.narrowed.numbers))-1]
	return max(number, -number), number < 0
}

// covered returns how much of the source the model was shown.
func (d *Document) covered() Coverage {
	c := d.coverage
	if n := d.narrowed; n != nil {
		c.Lines, c.MatchedLines, c.UnreadLines = n.lines, n.matched, n.lines-n.shown
		c.OmittedBytes += n.omitted
	}
	return c
}
