// Package clientconfig registers understudy with MCP clients, by the least edit to each one's own config.
package clientconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/moby/sys/atomicwriter"

	"understudy/policy"
)

// Edit is a file's next content.
type Edit struct {
	Path     string
	Old, New []byte // Old is nil for a file that is not there
}

// Changes reports whether there is anything to write.
func (e Edit) Changes() bool { return !bytes.Equal(e.Old, e.New) }

func readIfAny(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// Apply writes the file, through any link and with its mode, and returns the copy that it kept of the old one.
func (e Edit) Apply() (backup string, err error) {
	path, mode := policy.RealPath(e.Path), fs.FileMode(0o600)
	now, err := readIfAny(path)
	if err != nil {
		return "", err
	} else if !bytes.Equal(now, e.Old) {
		return "", fmt.Errorf("%s changed meanwhile, and was not written; run the command again", e.Path)
	}
	if info, err := os.Stat(path); err == nil {
		mode, backup = info.Mode().Perm(), e.Path+time.Now().Format(".20060102-150405.000.bak")
		if err := atomicwriter.WriteFile(backup, e.Old, mode); err != nil {
			return "", err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return backup, atomicwriter.WriteFile(path, e.New, mode)
}
