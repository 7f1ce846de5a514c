package search

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"syscall"

	"understudy/executor"
	"understudy/internal/text"
)

const (
	maxFileBytes    = 16 << 20
	chunkBytes      = 64 << 10
	maxLineBytes    = 300
	maxContextBytes = 200
)

// matcher finds the lines of files. Each worker has a copy, for the buffers.
type matcher struct {
	query executor.Query
	re    *regexp.Regexp
	clues clues

	raw, content, lowered []byte
}

func newMatcher(q executor.Query) (matcher, error) {
	re, err := regexp.Compile("(?m)" + q.Pattern)
	if err != nil {
		return matcher{}, fmt.Errorf("%w; put a backslash before special characters", err)
	}
	return matcher{query: q, re: re, clues: cluesOf(q.Pattern)}, nil
}

func (m matcher) serve(ctx context.Context, work <-chan *batch) {
	for b := range work {
		for _, path := range b.paths {
			if ctx.Err() == nil {
				m.file(path, &b.found)
			}
		}
		close(b.done)
	}
}

func (m *matcher) file(path string, found *executor.Found) {
	if m.query.Names {
		found.Total, found.Matches = found.Total+1, append(found.Matches, executor.Match{Path: path})
		return
	}
	if err := m.read(path); err != nil {
		found.Skipped++
		return
	}
	if m.content = text.AppendDecoded(m.content[:0], m.raw); text.IsBinary(m.content) {
		if path == m.query.Asked {
			found.Skipped++
		}
		return
	}
	data, before := m.content, found.Total
	haystack := data
	if m.clues.anyCase {
		m.lowered = lowerASCII(m.lowered[:0], data)
		haystack = m.lowered
	}
	if !m.clues.in(haystack) {
		return
	}
	eol := text.LineEnd(data)
	for start, number := 0, 1; start < len(data); number++ {
		end := lineEnd(data, start, eol)
		if line := bytes.TrimRight(data[start:end], "\r\n"); m.clues.in(haystack[start:end]) && m.re.Match(line) {
			if found.Total++; len(found.Matches) < m.query.Max {
				match := executor.Match{Path: path, Line: number, Text: preview(line, m.re.FindIndex(line)[0])}
				match.Before, match.After = around(data[:start], data[end:], m.query.Context, eol)
				found.Matches = append(found.Matches, match)
			}
			if m.query.Once {
				break
			}
		}
		start = end
	}
	if found.Total > before {
		found.Files++
	}
}

// read fills m.raw, with only the start of a binary file. An os.File would double the system calls, and those are most of a search.
func (m *matcher) read(path string) error {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer func() { _ = syscall.Close(fd) }() // nothing was written
	for m.raw = m.raw[:0]; len(m.raw) <= maxFileBytes; {
		m.raw = slices.Grow(m.raw, chunkBytes)
		n, err := syscall.Read(fd, m.raw[len(m.raw):cap(m.raw)])
		if err != nil {
			return err
		}
		m.raw = m.raw[:len(m.raw)+n]
		if n == 0 || text.IsBinary(m.raw) && text.IsBinary(text.AppendDecoded(m.content[:0], m.raw[:min(len(m.raw), chunkBytes)])) {
			return nil
		}
	}
	return errors.New("too large")
}

func lineEnd(data []byte, start int, eol byte) int {
	if i := bytes.IndexByte(data[start:], eol); i >= 0 && string(data[start+i:]) != "\r\n" {
		return start + i + 1
	}
	return len(data)
}

// preview shows the part of a long line where the match is.
func preview(line []byte, at int) string {
	shown := string(line)
	if at > maxLineBytes/2 && len(line) > maxLineBytes {
		shown = "…" + text.Tail(shown, len(line)-at+maxLineBytes/4)
	}
	return text.Shorten(shown, maxLineBytes)
}

// around returns the last n lines of head, and the first n of tail.
func around(head, tail []byte, n int, eol byte) (before, after []string) {
	show := func(line []byte) string {
		return text.Shorten(string(bytes.TrimRight(line[:min(len(line), 2*maxContextBytes)], "\r\n")), maxContextBytes)
	}
	for len(before) < n && len(head) > 0 {
		start := bytes.LastIndexByte(head[:len(head)-1], eol) + 1
		before, head = slices.Insert(before, 0, show(head[start:])), head[:start]
	}
	for len(after) < n && len(tail) > 0 {
		end := lineEnd(tail, 0, eol)
		after, tail = append(after, show(tail[:end])), tail[end:]
	}
	return before, after
}
