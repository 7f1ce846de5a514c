package cli

import (
	"bytes"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"understudy/executor"
	"understudy/internal/sandbox"
	"understudy/internal/sys/pty"
	"understudy/internal/text/escapes"
)

// terminal is the user's, while a contained program has it. That program has a terminal of its own, and no handle on this one.
type terminal struct {
	typed  chan []byte // closed at the end of the input
	sizes  chan pty.Size
	filter *escapes.Filter
	screen io.Writer

	saved *term.State
	lent  chan struct{} // closed when it is taken back
}

// lendTerminal sets a command up to use it, and returns nil unless both input and output are a terminal.
func (u *ui) lendTerminal(cmd *sandbox.Command) *terminal {
	if !u.out.terminal || !term.IsTerminal(int(os.Stdin.Fd())) {
		return nil
	}
	t := &terminal{typed: make(chan []byte), sizes: make(chan pty.Size, 1), filter: escapes.NewFilter(u.out.to), screen: u.out.to, lent: make(chan struct{})}
	cmd.Terminal = &executor.Terminal{Size: terminalSize(), Resized: t.sizes}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = &typing{terminal: t}, t.filter, t.filter
	if depth := os.Getenv("COLORTERM"); depth != "" {
		cmd.Env = append(cmd.Env, "COLORTERM="+depth)
	}
	if kind := os.Getenv("TERM"); kind != "" { // a sandbox that is joined was opened from another
		cmd.Env = append(cmd.Env, "TERM="+kind)
	}
	return t
}

func terminalSize() pty.Size {
	columns, rows, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || rows == 0 || columns == 0 {
		return pty.Size{Rows: 24, Columns: 80}
	}
	return pty.Size{Rows: uint16(rows), Columns: uint16(columns)}
}

// take passes every key on from now, Ctrl-C and Ctrl-Z included.
func (t *terminal) take() {
	t.saved, _ = term.MakeRaw(int(os.Stdin.Fd())) // it fails only if the terminal has gone
	go func() {
		defer close(t.typed)
		for buffer := make([]byte, 32<<10); ; {
			n, err := os.Stdin.Read(buffer)
			if err != nil {
				return
			}
			t.typed <- bytes.Clone(buffer[:n])
		}
	}()
	go func(resized <-chan os.Signal) {
		for {
			select {
			case t.sizes <- terminalSize():
			case <-t.lent:
				return
			}
			select {
			case <-resized:
			case <-t.lent:
				return
			}
		}
	}(whenResized())
}

// giveBack leaves nothing for the user's shell to read that the program made the terminal type.
func (t *terminal) giveBack() {
	close(t.lent)
	_, _ = io.WriteString(t.screen, t.filter.Reset())
	t.dropAnswers()
	if t.saved != nil {
		_ = term.Restore(int(os.Stdin.Fd()), t.saved)
	}
}

// dropAnswers waits until the terminal has been quiet for a moment, and has answered a last question if it was asked others.
func (t *terminal) dropAnswers() {
	const (
		question, answer = "\x1b[5n", "\x1b[0n"
		quiet, patience  = 20 * time.Millisecond, 500 * time.Millisecond
	)
	if !t.filter.Asked() {
		return
	}
	_, _ = io.WriteString(t.screen, question)
	for wait, giveUp := patience, time.After(10*patience); ; {
		select {
		case keys, isOpen := <-t.typed:
			if wait = patience; !isOpen {
				return
			} else if bytes.HasSuffix(keys, []byte(answer)) {
				wait = quiet
			}
		case <-time.After(wait):
			return
		case <-giveUp:
			return
		}
	}
}

// line returns one that is typed once the terminal is given back, or "" if none comes in time.
func (t *terminal) line(limit time.Duration, cancelled <-chan struct{}) string {
	select {
	case typed := <-t.typed:
		return string(typed)
	case <-time.After(limit):
	case <-cancelled:
	}
	return ""
}

// typing reads what is typed while the terminal is lent.
type typing struct {
	*terminal
	rest []byte
}

func (r *typing) Read(p []byte) (int, error) {
	if len(r.rest) == 0 {
		select {
		case r.rest = <-r.typed:
		case <-r.lent:
		}
	}
	n := copy(p, r.rest)
	if r.rest = r.rest[n:]; n == 0 {
		return 0, io.EOF
	}
	return n, nil
}
