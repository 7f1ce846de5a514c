// Package nolink opens folders without following a link, even one that is there only for a moment.
// An os.Root alone follows the links that stay inside it, and those may lead to what is denied.
package nolink

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const separator = string(filepath.Separator)

// Open opens a folder at or below top. Only top itself may be reached through links.
func Open(top, dir string) (*os.Root, error) {
	way, err := filepath.Rel(top, dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(top + separator) // without the slash, a pipe there would block
	if err != nil || way == "." {
		return root, err
	}
	for name := range strings.SplitSeq(way, separator) {
		sub, err := Enter(root, name)
		_ = root.Close()
		if err != nil {
			return nil, err
		}
		root = sub
	}
	return root, nil
}

// Enter opens the folder that has the given name in another.
func Enter(in *os.Root, name string) (*os.Root, error) {
	seen, err := in.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !seen.IsDir() {
		return nil, &os.PathError{Op: "open", Path: filepath.Join(in.Name(), name), Err: syscall.ENOTDIR}
	}
	sub, err := in.OpenRoot(name + separator + ".")
	if err != nil {
		return nil, err
	}
	if opened, err := sub.Stat("."); err != nil || !os.SameFile(seen, opened) {
		replaced := errors.New(filepath.Join(in.Name(), name) + " was replaced while it was opened")
		return nil, errors.Join(replaced, sub.Close())
	}
	return sub, nil
}
