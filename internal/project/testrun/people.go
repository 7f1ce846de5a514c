package testrun

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"
)

// forPeople turns what a rewritten command prints back into what it would have printed.
type forPeople struct {
	to      io.Writer
	events  bool // go's are among the lines
	verbose bool

	partial []byte
	held    []*heldOutput // of the tests that have not ended
}

type heldOutput struct{ pkg, test, heading, body string }

const maxEventBytes = 1 << 20

func (a *asker) forPeople(to io.Writer) io.WriteCloser {
	return &forPeople{
		to:      to,
		events:  slices.ContainsFunc(a.calls, func(c call) bool { return c.events }),
		verbose: slices.ContainsFunc(a.calls, func(c call) bool { return c.verbose }),
	}
}

// Write holds back no part of a line but an event's, so that a runner's progress shows.
func (f *forPeople) Write(p []byte) (int, error) {
	var out bytes.Buffer
	given := append(f.partial, p...)
	f.partial = nil
	for line := range bytes.Lines(given) {
		mayBeEvent := f.events && line[0] == '{'
		var e goEvent
		switch {
		case mayBeEvent && !bytes.HasSuffix(line, []byte("\n")) && len(line) < maxEventBytes:
			f.partial = bytes.Clone(line)
		case mayBeEvent && json.Unmarshal(line, &e) == nil && e.Action != "":
			out.WriteString(f.event(e))
		case !mentionsReport(line):
			out.Write(line)
		}
	}
	if out.Len() == 0 {
		return len(p), nil
	}
	_, err := f.to.Write(out.Bytes())
	return len(p), err
}

// event returns what go test prints without -json: of a test, nothing unless it fails.
func (f *forPeople) event(e goEvent) string {
	switch {
	case f.verbose:
		return e.Output
	case e.Test == "" && e.Output == "PASS\n", strings.HasPrefix(e.Output, "=== "):
		return ""
	case e.Test == "" && strings.HasPrefix(e.Output, "FAIL\t"):
		return f.release(func(h *heldOutput) bool { return h.pkg == e.Package }) + e.Output
	case e.Test == "":
		return e.Output
	}
	isIts := func(h *heldOutput) bool { return h.pkg == e.Package && h.test == e.Test }
	switch e.Action {
	case "fail":
		return f.release(isIts)
	case "pass", "skip":
		f.release(isIts)
	case "output":
		i := slices.IndexFunc(f.held, isIts)
		if i < 0 {
			i, f.held = len(f.held), append(f.held, &heldOutput{pkg: e.Package, test: e.Test})
		}
		if h := f.held[i]; strings.HasPrefix(strings.TrimSpace(e.Output), "--- FAIL: ") {
			h.heading = e.Output
		} else if len(h.body) < maxTraceBytes {
			h.body += e.Output
		}
	}
	return ""
}

func (f *forPeople) release(which func(*heldOutput) bool) (printed string) {
	f.held = slices.DeleteFunc(f.held, func(h *heldOutput) bool {
		if which(h) {
			printed += h.heading + h.body
		}
		return which(h)
	})
	return printed
}

// Close writes what is still held, as after a timeout.
func (f *forPeople) Close() error {
	rest := f.release(func(*heldOutput) bool { return true }) + string(f.partial)
	if rest == "" {
		return nil
	}
	_, err := io.WriteString(f.to, rest)
	return err
}
