// Package escapes lets a program that is not trusted draw on the user's terminal, and do nothing else to it.
//
// A terminal answers some sequences by typing, and obeys others by reading or writing the clipboard or a file.
// Only whole sequences of known kinds are passed on, so the terminal never parses what this package did not.
package escapes

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"understudy/internal/text/lazy"
)

// Filter is a writer for one goroutine.
type Filter struct {
	to      io.Writer
	pending []byte // the start of a sequence or a character
	passed  []byte

	asked, drew, inAltScreen bool
}

// NewFilter returns one that writes to a terminal.
func NewFilter(to io.Writer) *Filter { return &Filter{to: to} }

const (
	esc = 0x1b
	enq = 0x05 // it has the terminal type its answerback
	// maxString is the length past which a sequence that has not ended is taken for text.
	maxString = 256 << 10
)

func (f *Filter) Write(p []byte) (int, error) {
	data := p
	if len(f.pending) > 0 {
		f.pending = append(f.pending, p...)
		data = f.pending
	}
	f.passed = f.passed[:0]
	for len(data) > 0 {
		plain := 0
		for plain < len(data) && data[plain] != esc && data[plain] != enq && data[plain] < utf8.RuneSelf {
			plain++
		}
		f.passed, data = append(f.passed, data[:plain]...), data[plain:]
		n, passes := f.next(data)
		if n == 0 {
			break
		}
		if passes {
			f.passed = append(f.passed, data[:n]...)
		}
		data = data[n:]
	}
	f.pending = append(f.pending[:0], data...)
	_, err := f.to.Write(f.passed)
	return len(p), err
}

// next judges what data starts with. Its length is 0 if that is not yet whole.
func (f *Filter) next(data []byte) (length int, passes bool) {
	switch {
	case len(data) > 0 && data[0] == enq:
		return 1, false
	case utf8.FullRune(data) && data[0] != esc: // some terminals take a byte from 0x80, or such a character, for the start of a sequence
		char, size := utf8.DecodeRune(data)
		return size, size > 1 && !unicode.IsControl(char)
	case len(data) < 2 || data[0] != esc:
		return 0, false
	case data[1] == '[':
		length, passes = finalOf(data, 2, '@')
		return length, passes && f.allowsCSI(data[2:length])
	case strings.IndexByte("]PX^_k", data[1]) >= 0:
		length = endOfString(data)
		return length, data[1] == ']' && f.allowsOSC(data[:length])
	}
	length, _ = finalOf(data, 1, '0')
	f.drew = true
	return length, harmlessEscape.Match(data[:length])
}

// finalOf finds the end of a sequence whose last byte is least or more. It is not whole if another byte breaks it off.
func finalOf(data []byte, from int, least byte) (length int, isWhole bool) {
	const longest = 256
	for i := from; i < len(data); i++ {
		if data[i] < ' ' || data[i] > '~' || i == longest {
			return i, false
		} else if data[i] >= least {
			return i + 1, true
		}
	}
	return 0, false
}

func endOfString(data []byte) int {
	switch i := bytes.IndexAny(data[2:], "\a\x1b\x18\x1a") + 2; {
	case i == 1 && len(data) > maxString:
		return 2
	case i == 1, data[i] == esc && i+1 == len(data):
		return 0
	case data[i] != esc:
		return i + 1
	case data[i+1] == '\\':
		return i + 2
	default:
		return i
	}
}

var (
	// harmlessEscape matches those that move the cursor, reset, or choose the keypad's mode or a set of characters.
	harmlessEscape = lazy.Compile(`^\x1b([78=>DEHMc]|[()][0AB])$`)
	// drawing matches, after the bracket, what moves the cursor, erases, scrolls or chooses a style or the keyboard's protocol.
	drawing = lazy.Compile(`^([\d;:]*[@A-MPSTXZ\x60abd-gmrs]|\??\d*[JK]|\d* q|!p|>[\d;]*m|[<=>]?[\d;]*u|2[23](;\d)*t|4[hl])$`)
	// question matches those that are answered with numbers, or the terminal's own name. None reports the title or the screen.
	question  = lazy.Compile(`^([>=]?0?c|\??[56]n|\?996n|>0?q|\?u|\?\d*m|\??\d+\$p|1[468]t)$`)
	altScreen = lazy.Compile(`^\?(\d+;)*(47|1047|1049)(;\d+)*[hl]$`)
	// harmlessOSC matches a title, a link, progress, a prompt's marks, and a question about a colour.
	harmlessOSC = lazy.Compile(`^\x1b\](([012]|8|9;4|133);[^\p{Cc}\x{fffd}]*|(1[012]|4;\d+);\?)(\a|\x1b\\)$`)
)

func (f *Filter) allowsCSI(body []byte) bool {
	final, isPlain := body[len(body)-1], len(bytes.TrimLeft(body, "0123456789;:")) == 1
	switch {
	case isPlain && strings.IndexByte("ABCDGHJKPm", final) >= 0: // most are, and need no pattern
		return true
	case question.Match(body):
		f.asked = true
	case isModes(body):
		if altScreen.Match(body) {
			f.inAltScreen = final == 'h'
		}
		f.asked = f.asked || final == 'h' && string(body) != "?2004h" && string(body) != "?25h" // the mouse and the focus are reported too
	case !drawing.Match(body):
		return false
	}
	f.drew = true
	return true
}

// knownModes are those that Reset puts back, or that need not be.
var knownModes = strings.Fields("1 5 6 7 12 25 47 1000 1002 1003 1004 1005 1006 1007 1015 1016 1034 1047 1048 1049 2004 2026 2027 2031 2048")

func isModes(body []byte) bool {
	numbers, isPrivate := strings.CutPrefix(string(body[:len(body)-1]), "?")
	isUnknown := func(mode string) bool { return !slices.Contains(knownModes, mode) }
	return isPrivate && strings.IndexByte("hl", body[len(body)-1]) >= 0 && !slices.ContainsFunc(strings.Split(numbers, ";"), isUnknown)
}

func (f *Filter) allowsOSC(sequence []byte) bool {
	allows := harmlessOSC.Match(sequence)
	f.asked = f.asked || allows && bytes.Contains(sequence, []byte(";?"))
	return allows
}

// Asked reports whether the terminal may have answers to type. None holds any text of the program's.
func (f *Filter) Asked() bool { return f.asked }

// Reset returns what puts the terminal's modes back, for a program that may not have.
func (f *Filter) Reset() string {
	const (
		colours  = "\x1b[0m"
		inputs   = "\x1b[?1;1000;1002;1003;1004;1005;1006;1015;1016;2004;2031;2048l\x1b[<99u\x1b[>4m\x1b>"
		screen   = "\x1b[?5;2026l\x1b[?7;25h\x1b[4l\x1b(B\x0f\x1b7\x1b[?6l\x1b[r\x1b8"
		mainPage = "\x1b[?1049l"
	)
	switch {
	case f.inAltScreen:
		return mainPage + colours + inputs + screen
	case f.drew:
		return colours + inputs + screen
	}
	return colours
}
