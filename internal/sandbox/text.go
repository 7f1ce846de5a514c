package sandbox

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"understudy/executor"
	"understudy/internal/config"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
)

// ErrBinary follows the path of a file that cannot be read as text.
var ErrBinary = errors.New("is binary, or UTF-16 with no byte order mark; only text can be read")

// ReadText returns what a file says, and its size.
func (s *Session) ReadText(ctx context.Context, path string) (content string, size int64, err error) {
	data, err := s.readWhole(ctx, path)
	if err != nil {
		return "", 0, err
	}
	return AsText(s.Show(path), data, s.Config.Limits.MaxReadBytes)
}

// Passage is what a file says, or a range of its lines.
type Passage struct {
	Path  string // the real one
	Lines text.Range
	Text  string
}

// ReadNamed is ReadText for a caller's path, which may end in :FIRST-LAST.
func (s *Session) ReadNamed(ctx context.Context, name string) (p Passage, err error) {
	if name, p.Lines, err = s.CutRange(ctx, name); err != nil {
		return p, err
	}
	if p.Path, _, err = s.Resolve(ctx, name); err != nil {
		return p, err
	}
	content, _, err := s.ReadText(ctx, p.Path)
	if err != nil {
		return p, err
	}
	excerpt, err := p.Lines.Cut(s.Show(p.Path), content)
	p.Text = excerpt.Text
	return p, err
}

const gzipMagic = "\x1f\x8b"

// AsText returns what the bytes of the file of that name say, and their size. It unpacks gzip, up to a limit.
func AsText(name string, data []byte, limit config.Size) (content string, size int64, err error) {
	if bytes.HasPrefix(data, []byte(gzipMagic)) {
		if data, err = gunzip(name, data, int64(limit)); err != nil {
			return "", 0, err
		}
	}
	decoded := text.Decode(data)
	if text.IsBinary(decoded) {
		return "", 0, fmt.Errorf("%s %w", name, ErrBinary)
	}
	return string(decoded), int64(len(data)), nil
}

func gunzip(name string, packed []byte, limit int64) (data []byte, err error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(r, limit+1))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s is a damaged gzip file: %w", name, err)
	case int64(len(data)) > limit:
		return nil, fault.OverLimit.Errorf("%s unpacks past the limit of %d bytes (limits.max_read_bytes)", name, limit)
	}
	return data, nil
}

// ReadToEdit returns a file's bytes as they are, if text can be put among them.
func (s *Session) ReadToEdit(ctx context.Context, path string) (string, error) {
	data, err := s.readWhole(ctx, path)
	if err == nil && text.IsBinary(data) {
		return "", fmt.Errorf("%s is binary or UTF-16, not UTF-8 text", s.Show(path))
	}
	return string(data), err
}

func (s *Session) readWhole(ctx context.Context, path string) ([]byte, error) {
	data, err := s.ReadFile(ctx, path, int64(s.Config.Limits.MaxReadBytes))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missingError(s.Show(path))
	}
	return data, err
}

// missingError is fs.ErrNotExist for the file of that name.
type missingError string

func (name missingError) Error() string { return string(name) + " does not exist" }
func (missingError) Unwrap() error      { return fs.ErrNotExist }

// Replace gives a file other content or, if that is nil, removes it.
func (s *Session) Replace(ctx context.Context, path string, content []byte) error {
	if content == nil {
		return s.Remove(ctx, path)
	}
	return s.Put(ctx, path, executor.File, 0, bytes.NewReader(content))
}
