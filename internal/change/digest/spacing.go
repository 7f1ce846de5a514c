package digest

import (
	"strconv"
	"strings"

	"understudy/internal/text/lazy"
)

var (
	// freeForm matches the files in which indentation means nothing.
	freeForm = lazy.Compile(`\.(go|[cm]?[jt]sx?|rs|java|kts?|c|cc|cpp|h|hpp|cs|swift|php|css|scss|json|html|xml|sql|proto|rb|lua)$`)
	// byTokens matches the others in which a space between two tokens means nothing. In a shell's script it does.
	byTokens = lazy.Compile(`\.pyi?$`)
)

// spacing tells which of a file's edits change only whitespace that means nothing. Lines that were joined or broken are not among them.
type spacing struct {
	byTokens bool
	// How many blocks deep each line is, where indentation makes them.
	oldDepths, nowDepths []int
}

func spacingOf(name string, whole block) spacing {
	if freeForm.MatchString(name) {
		return spacing{byTokens: true}
	}
	return spacing{byTokens: byTokens.MatchString(name), oldDepths: depths(whole.old), nowDepths: depths(whole.now)}
}

func depths(lines []string) []int {
	all := make([]int, len(lines))
	var open []int // the widths of the indentations around a line
	for i, line := range lines {
		if isBlank(line) {
			continue
		}
		indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		width := len(indent) + 7*strings.Count(indent, "\t")
		for len(open) > 0 && open[len(open)-1] >= width {
			open = open[:len(open)-1]
		}
		all[i], open = len(open), append(open, width)
	}
	return all
}

// part returns what is left of a block without such edits, and the line of each.
func (s spacing) part(b block) (rest []block, respaced []int) {
	old, now := s.filled(b.old, b.oldAt, s.oldDepths), s.filled(b.now, b.nowAt, s.nowDepths)
	i, j := 0, 0 // in b, past what is settled
	skip := func(toOld, toNow int) {
		for i < toOld || j < toNow {
			hasOld, hasNow := i < toOld, j < toNow
			isPair := hasOld && hasNow && isBlank(b.old[i]) == isBlank(b.now[j])
			if !isPair || b.old[i] != b.now[j] {
				respaced = append(respaced, b.nowAt+j)
			}
			switch {
			case isPair:
				i, j = i+1, j+1
			case hasOld && (!hasNow || isBlank(b.old[i])):
				i++
			default:
				j++
			}
		}
	}
	for _, d := range align(old.essences, now.essences) {
		d.Start, d.End = old.span(d.Start, d.End)
		d.ReplStart, d.ReplEnd = now.span(d.ReplStart, d.ReplEnd)
		d.Start, d.ReplStart = max(d.Start, i), max(d.ReplStart, j)
		skip(d.Start, d.ReplStart)
		rest, i, j = append(rest, b.slice(d)), d.End, d.ReplEnd
	}
	skip(len(b.old), len(b.now))
	return rest, respaced
}

// filledLines is those of some lines that are not blank.
type filledLines struct {
	essences []string
	places   []int
	all      int
}

func (s spacing) filled(lines []string, at int, depths []int) filledLines {
	f := filledLines{all: len(lines)}
	for i, line := range lines {
		if isBlank(line) {
			continue
		}
		essence := s.essence(line)
		if depths != nil {
			essence = strconv.Itoa(depths[at+i]) + " " + essence
		}
		f.essences, f.places = append(f.essences, essence), append(f.places, i)
	}
	return f
}

// span returns where a run of them lies, with the blank lines on both sides.
func (f filledLines) span(from, to int) (start, end int) {
	if end = f.all; to < len(f.places) {
		end = f.places[to]
	}
	if from > 0 {
		start = f.places[from-1] + 1
	}
	return start, end
}

// essence is equal for two lines that differ only in spaces outside quotes.
func (s spacing) essence(line string) string {
	var b strings.Builder
	quote, isEscaped := "", false
	for _, token := range tokens(strings.Trim(line, blanks)) {
		switch {
		case quote != "" || !isBlank(token):
			b.WriteString(token + "\x00")
		case !s.byTokens:
			b.WriteString(" \x00")
		}
		switch {
		case isEscaped:
		case quote == "" && strings.Contains("\"'`", token):
			quote = token
		case token == quote:
			quote = ""
		}
		isEscaped = !isEscaped && token == `\`
	}
	if strings.HasSuffix(strings.TrimRight(line, "\r\n"), `\`) { // a space after it would end the line
		b.WriteString("\n")
	}
	return b.String()
}
