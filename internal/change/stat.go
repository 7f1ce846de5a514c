package change

import (
	"context"
	"fmt"

	"understudy/internal/change/diff"
	"understudy/internal/text"
)

// Size is the lines that some edits add and remove.
type Size struct {
	Added   int `json:"added"`
	Removed int `json:"removed"`
}

// Add adds another.
func (s *Size) Add(other Size) { s.Added, s.Removed = s.Added+other.Added, s.Removed+other.Removed }

// Of words the size of so many files.
func (s Size) Of(files int) string {
	return fmt.Sprintf("%s, +%d -%d", text.Count(files, "file"), s.Added, s.Removed)
}

// FileStat is the size of one op.
type FileStat struct {
	Path string `json:"path"`
	Kind Kind   `json:"kind"`
	Size
	Binary bool `json:"binary,omitempty"` // it then has no lines
}

// Stat measures an op.
func (s *Store) Stat(ctx context.Context, op Op) (FileStat, error) {
	before, after, err := s.versions(ctx, op)
	stat := FileStat{Path: op.Abs(), Kind: op.Kind(), Binary: before.binary(AnyText) || after.binary(AnyText)}
	if err == nil && !stat.Binary {
		stat.Added, stat.Removed = diff.Count(before.content, after.content)
	}
	return stat, err
}
