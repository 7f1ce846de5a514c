package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/term"

	"understudy/internal/sys/bounded"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

// screen is an output stream. Text from files, commands and models goes through
// it escaped, so that it cannot drive the terminal.
type screen struct {
	file     *os.File
	to       io.Writer // leads to file
	terminal bool
	colour   bool

	mu      sync.Mutex // a notice comes on any goroutine
	status  bool       // a line is showing that the next output replaces
	failure error      // of the first write that failed
}

func newScreen(f *os.File) *screen {
	s := &screen{file: f, to: f, terminal: term.IsTerminal(int(f.Fd()))}
	s.colour = s.terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return s
}

// giveUpAfter keeps a reader that has stalled from holding the program once ctx has ended.
func (s *screen) giveUpAfter(ctx context.Context) { s.to = bounded.Writer(ctx, s.file) }

// style is the parameter of an SGR sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// styled is one line, or part of one, in a style.
type styled struct {
	style style
	text  string
}

// block is text that keeps its newlines. In any other string they are escaped.
type block string

// printf escapes the text in its arguments, but not the format.
func (s *screen) printf(format string, args ...any) {
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			args[i] = text.OneLine(arg)
		case block:
			args[i] = text.Printable(string(arg))
		case styled:
			args[i] = s.paint(arg.style, text.OneLine(arg.text))
		default:
			if _, isErr := arg.(error); isErr || slices.Contains([]reflect.Kind{reflect.String, reflect.Slice}, reflect.ValueOf(arg).Kind()) {
				args[i] = text.OneLine(fmt.Sprintf("%s", arg))
			}
		}
	}
	s.write(fmt.Sprintf(format, args...))
}

func (s *screen) paint(st style, safe string) string {
	if !s.colour || st == plain {
		return safe
	}
	return "\x1b[" + string(st) + "m" + safe + "\x1b[0m"
}

func (s *screen) write(safe string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.status {
		safe, s.status = "\r\x1b[K"+safe, false
	}
	_, err := io.WriteString(s.to, safe)
	s.failure = cmp.Or(s.failure, err)
}

// showStatus shows, on a terminal only, a line that the next output replaces.
func (s *screen) showStatus(line string) {
	if s.colour {
		s.printf("%s", styled{dim, text.Shorten(line, 70)})
		s.mu.Lock()
		defer s.mu.Unlock()
		s.status = true
	}
}

func (s *screen) clearStatus() { s.write("") }

// unsafeInJSON matches what JSON lets stand unescaped, but a terminal acts on.
var unsafeInJSON = lazy.Compile(`[\x7f-\x{9f}\x{61c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

// json prints one line in a pipe, and indents on a terminal.
func (s *screen) json(data []byte) error {
	var indented bytes.Buffer
	if s.terminal && json.Indent(&indented, data, "", "  ") == nil {
		data = unsafeInJSON.ReplaceAllFunc(indented.Bytes(), func(char []byte) []byte {
			r, _ := utf8.DecodeRune(char)
			return fmt.Appendf(nil, `\u%04x`, r)
		})
	}
	s.write(string(data) + "\n")
	return s.failure
}

// stream returns a writer for a command's output, which a pipe gets byte for byte.
func (s *screen) stream() io.Writer {
	if !s.terminal {
		return s.to
	}
	return &escaper{screen: s}
}

type escaper struct {
	screen  *screen
	partial []byte // the start of a character
}

func (e *escaper) Write(p []byte) (int, error) {
	data := append(e.partial, p...)
	end := len(data)
	for i := end - 1; i >= 0 && i > len(data)-utf8.UTFMax; i-- {
		if utf8.RuneStart(data[i]) && !utf8.FullRune(data[i:]) {
			end = i
		}
	}
	lines := strings.Split(string(data[:end]), "\r") // progress bars need it, and it can only redraw the command's own line
	for i, line := range lines {
		lines[i] = text.Printable(line)
	}
	e.partial = bytes.Clone(data[end:])
	e.screen.write(strings.Join(lines, "\r"))
	e.screen.mu.Lock()
	defer e.screen.mu.Unlock()
	return len(p), e.screen.failure
}

// patch prints a patch: byte for byte in a pipe, and coloured on a terminal.
func (s *screen) patch(patch []byte) {
	if !s.terminal {
		s.write(string(patch))
		return
	}
	inHunk := false
	for line := range strings.Lines(string(patch)) {
		st := plain
		switch {
		case strings.HasPrefix(line, "@@"):
			st, inHunk = cyan, true
		case strings.HasPrefix(line, "diff --git "), strings.HasPrefix(line, "=== "):
			st, inHunk = bold, false
		case !inHunk:
			st = bold
		case line[0] == '+':
			st = green
		case line[0] == '-':
			st = red
		}
		s.write(s.paint(st, text.Printable(strings.TrimSuffix(line, "\n"))) + "\n")
	}
}
