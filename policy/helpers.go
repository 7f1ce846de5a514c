package policy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Helper finds a program on PATH for the server itself to run. It passes over any in a root, which a project chose.
func (s *Scope) Helper(name string) (string, error) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		path, err := exec.LookPath(filepath.Join(dir, name))
		if err == nil && filepath.IsAbs(dir) && !s.Contains(realEntry(path)) && !s.Contains(RealPath(path)) {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not on PATH, outside the roots; install it", name)
}
