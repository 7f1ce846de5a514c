package output

import (
	"errors"
	"fmt"
	"os"
)

// Log is an output that can be read while it grows. It keeps the first limits.max_read_bytes.
type Log struct {
	ID string

	file *os.File
	room int64
	last byte
}

// NewLog returns one that must be ended.
func (s *Store) NewLog() (l *Log, err error) {
	l = &Log{room: s.maxBytes, last: '\n'}
	l.ID, l.file, err = s.create()
	return l, err
}

// Write never fails, so that a full disk ends no command.
func (l *Log) Write(p []byte) (int, error) {
	if kept := p[:min(int64(len(p)), max(l.room, 0))]; len(kept) > 0 {
		_, _ = l.file.Write(kept)
		l.last = kept[len(kept)-1]
	}
	if l.room >= 0 && int64(len(p)) > l.room {
		_ = l.line("[… the rest is not kept: past limits.max_read_bytes …]")
	}
	l.room -= int64(len(p))
	return len(p), nil
}

func (l *Log) line(text string) error {
	if l.last != '\n' {
		text, l.last = "\n"+text, '\n'
	}
	_, err := fmt.Fprintln(l.file, text)
	return err
}

// End adds a last line.
func (l *Log) End(line string) error { return errors.Join(l.line(line), l.file.Close()) }
