package digest

import (
	"strconv"
	"strings"

	"understudy/internal/text/align"
	"understudy/internal/text/lazy"
)

// What a file's name says of its whitespace. In any other file, such as a shell's script, only the amount between two words is free.
var (
	// freeIndent matches the files in which indentation means nothing.
	freeIndent = lazy.Compile(`\.(go|[cm]?[jt]sx?|rs|java|kts?|c|cc|cpp|h|hpp|cs|swift|php|s?css|json|html|xml|sql|proto|rb|lua)$`)
	// freeGaps matches those in which a space between two tokens means nothing.
	freeGaps = lazy.Compile(`\.(go|[cm]?[jt]sx?|rs|java|kts?|c|cc|cpp|h|hpp|cs|php|json|sql|proto|lua|pyi?)$`)
	// columns matches those in which each space and tab counts.
	columns = lazy.Compile(`\.([ct]sv|patch|diff)$`)
	// recipes matches those in which a leading tab counts.
	recipes = lazy.Compile(`(?i)(^|/)(gnu)?makefile[^/]*$|\.mk$`)
)

// spacing tells which of a file's edits change only whitespace that seems to mean nothing. Lines that were joined or broken are not among them.
type spacing struct {
	freeIndent, freeGaps, columns, recipes bool

	old, now []standing
}

// standing is what the lines before it make of a line.
type standing struct {
	depth    int  // in blocks, where indentation makes them
	isQuoted bool // it starts in a string of several lines
	goesOn   bool // the one before ends in a backslash
}

func spacingOf(name string, whole block) spacing {
	s := spacing{freeIndent: freeIndent.MatchString(name), freeGaps: freeGaps.MatchString(name), columns: columns.MatchString(name), recipes: recipes.MatchString(name)}
	s.old, s.now = s.standings(whole.old), s.standings(whole.now)
	return s
}

func (s spacing) standings(lines []string) []standing {
	all := make([]standing, len(lines))
	var open []int // the widths of the indentations around a line
	quote := ""
	for i, line := range lines {
		all[i].isQuoted, all[i].goesOn = quote != "", i > 0 && endsInBackslash(lines[i-1])
		if s.freeGaps {
			quote = s.quoteAfter(line, quote)
		}
		if s.freeIndent || all[i].isQuoted || isBlank(line) {
			continue
		}
		indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		width := len(indent) + 7*strings.Count(indent, "\t")
		for len(open) > 0 && open[len(open)-1] >= width {
			open = open[:len(open)-1]
		}
		all[i].depth, open = len(open), append(open, width)
	}
	return all
}

// quoteAfter returns the mark of the string of several lines that is open after a line, or "".
func (s spacing) quoteAfter(line, open string) string {
	for _, mark := range []string{`"""`, `'''`, "`"} {
		isOdd := strings.Count(line, mark)%2 == 1 && (mark != "`" || s.freeIndent)
		if isOdd && open == "" {
			return mark
		} else if isOdd && open == mark {
			return ""
		}
	}
	return open
}

func endsInBackslash(line string) bool {
	return strings.HasSuffix(strings.TrimRight(line, "\r\n"), `\`)
}

// part returns what is left of a block without such edits, and the line of each.
func (s spacing) part(b block) (rest []block, respaced []int) {
	old, now := s.filled(b.old, s.old[b.oldAt:]), s.filled(b.now, s.now[b.nowAt:])
	i, j := 0, 0 // in b, past what is settled
	skip := func(toOld, toNow int) {
		for i < toOld || j < toNow {
			hasOld, hasNow := i < toOld, j < toNow
			isPair := hasOld && hasNow && old.isFilled[i] == now.isFilled[j]
			if !isPair || b.old[i] != b.now[j] {
				respaced = append(respaced, b.nowAt+j)
			}
			switch {
			case isPair:
				i, j = i+1, j+1
			case hasOld && (!hasNow || !old.isFilled[i]):
				i++
			default:
				j++
			}
		}
	}
	for _, d := range align.Lists(old.essences, now.essences) {
		d.Start, d.End = old.span(d.Start, d.End)
		d.ReplStart, d.ReplEnd = now.span(d.ReplStart, d.ReplEnd)
		d.Start, d.ReplStart = max(d.Start, i), max(d.ReplStart, j)
		skip(d.Start, d.ReplStart)
		rest, i, j = append(rest, b.slice(d)), d.End, d.ReplEnd
	}
	skip(len(b.old), len(b.now))
	return rest, respaced
}

// filledLines is those of some lines that count: all but the blank ones between statements.
type filledLines struct {
	essences []string
	places   []int
	isFilled []bool // for each of all the lines
}

func (s spacing) filled(lines []string, standings []standing) filledLines {
	f := filledLines{isFilled: make([]bool, len(lines))}
	for i, line := range lines {
		at := standings[i]
		if f.isFilled[i] = !isBlank(line) || at.isQuoted || at.goesOn || s.columns; f.isFilled[i] {
			f.essences, f.places = append(f.essences, s.essence(line, at)), append(f.places, i)
		}
	}
	return f
}

// span returns where a run of them lies, with the blank lines on both sides.
func (f filledLines) span(from, to int) (start, end int) {
	if end = len(f.isFilled); to < len(f.places) {
		end = f.places[to]
	}
	if from > 0 {
		start = f.places[from-1] + 1
	}
	return start, end
}

// essence is equal for two lines that differ only in whitespace that is free.
func (s spacing) essence(line string, at standing) string {
	if at.isQuoted || s.columns {
		return strings.TrimRight(line, "\r\n")
	}
	var b strings.Builder
	b.WriteString(strconv.Itoa(at.depth) + " ")
	if s.recipes && strings.HasPrefix(line, "\t") {
		b.WriteString("\t")
	}
	s.writeTokens(&b, strings.Trim(line, blanks))
	if endsInBackslash(line) { // a space after it would end the line
		b.WriteString("\n")
	}
	return b.String()
}

func (s spacing) writeTokens(b *strings.Builder, line string) {
	areGapsFree := s.freeGaps && !strings.HasPrefix(line, "#") // as in #define
	quote, isEscaped := "", false
	for _, token := range Tokens(line) {
		switch {
		case quote != "" || !isBlank(token):
			b.WriteString(token + "\x00")
		case !areGapsFree:
			b.WriteString(" \x00")
		}
		switch {
		case isEscaped:
		case quote == "" && strings.Contains("\"'`", token):
			quote = token
		case token == quote:
			quote = ""
		case quote == "" && token[0] == '/': // a regular expression, or a comment that may be a directive
			areGapsFree = false
		}
		isEscaped = !isEscaped && token == `\`
	}
}
