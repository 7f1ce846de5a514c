package reading

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"understudy/internal/config"
	"understudy/internal/sandbox"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/policy"
)

// Given is a source that is in no root, and that a person has named or piped in.
type Given struct {
	Name    string
	Content io.Reader // if nil, Name is the absolute path of a file, which may have a range of lines
}

// IsOutside reports whether a person's absolute path, which may have a range of lines, is that of a file in no root.
func IsOutside(scope *policy.Scope, name string) bool {
	path, _, _ := cutRange(name)
	entry, err := scope.Abs(path)
	return err != nil || !scope.Denied(entry) && !scope.Contains(policy.RealPath(path))
}

func cutRange(name string) (string, text.Range, error) {
	if _, err := os.Lstat(name); err == nil {
		return name, text.Range{}, nil
	}
	return text.CutRange(name)
}

func (g Given) read(scope *policy.Scope, limit config.Size) (d *Document, lines text.Range, err error) {
	name, from := g.Name, g.Content
	if from == nil {
		if name, lines, err = cutRange(name); err != nil {
			return nil, lines, err
		}
		file, err := openUndenied(scope, name)
		if err != nil {
			return nil, lines, err
		}
		defer file.Close()
		from = file
	}
	data, err := io.ReadAll(io.LimitReader(from, int64(limit)+1))
	if err != nil {
		return nil, lines, fmt.Errorf("read %s: %w", name, err)
	} else if len(data) > int(limit) {
		return nil, lines, fault.OverLimit.Errorf("%s is past the limit of %d bytes (limits.max_read_bytes)", name, limit)
	}
	if isKey, _ := policy.HoldsPrivateKey(bytes.NewReader(data)); isKey && g.Content == nil {
		return nil, lines, fault.Denied.Errorf("%s is denied: it holds a private key", name)
	}
	content, size, err := sandbox.AsText(name, data, limit)
	if err != nil {
		return nil, lines, err
	}
	d = NewDocument(name, content)
	d.bytes = size
	return d, lines, nil
}

// openUndenied holds a file to the deny rules, under its own name and under that of what it links to.
func openUndenied(scope *policy.Scope, name string) (*os.File, error) {
	for _, path := range []string{name, policy.RealPath(name)} {
		if parent := filepath.Dir(filepath.Dir(filepath.Dir(path))); scope.Over([]string{parent}).Denied(path) {
			return nil, fault.Denied.Errorf("%s is denied by deny_globs, so no model is shown it", name)
		}
	}
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder outside the roots; name its files", name)
	}
	return os.Open(name)
}
