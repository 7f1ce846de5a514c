package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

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
	decoded := text.Decode(data)
	if text.IsBinary(decoded) {
		return "", 0, fmt.Errorf("%s %w", s.Show(path), ErrBinary)
	}
	return string(decoded), int64(len(data)), nil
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
