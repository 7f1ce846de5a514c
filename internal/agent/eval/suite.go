// Package eval measures how many tasks a model gets right, by tests that it never sees.
package eval

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"understudy/internal/sys/bounded"
	"understudy/internal/sys/fault"
	"understudy/policy"
)

// Task is one piece of work in a project of its own. In a suite it is a folder, with these fields in its task.yaml.
type Task struct {
	Name       string   `yaml:"-"`
	Kind       string   `yaml:"kind"`
	Text       string   `yaml:"task"`
	Files      []string `yaml:"files"`            // put in the prompt
	Check      []string `yaml:"check"`            // the model's
	Tests      []string `yaml:"tests"`            // the files of that check, which a plain prompt has in its place
	WriteGlobs []string `yaml:"write_globs"`      // given along with the check
	Judge      []string `yaml:"judge"`            // it is solved if this exits 0, with the hidden files over the change
	Answer     string   `yaml:"answer,omitempty"` // or else if this pattern matches the answer
	Needs      []string `yaml:"needs"`            // it is skipped unless this exits 0

	dir     string            // in a suite
	content map[string]string // or else its project's files
}

// The entries of a task's folder.
const (
	taskFile   = "task.yaml"
	projectDir = "project"
	hiddenDir  = "hidden"
)

// Suite returns the tasks in a folder, by name. It reads them all, so that a faulty one is known before any work.
func Suite(dir string) (tasks []Task, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	dir = policy.RealPath(dir)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if !e.IsDir() || strings.HasPrefix(e.Name(), ".") {
			continue
		}
		t := Task{Name: e.Name(), dir: filepath.Join(dir, e.Name())}
		if err := t.read(); err != nil {
			return nil, fmt.Errorf("%s: %w", filepath.Join(t.dir, taskFile), err)
		}
		tasks = append(tasks, t)
	}
	if len(tasks) == 0 {
		return nil, fault.NotFound.Errorf("%s has no task; each is a folder with a %s and a folder %s", dir, taskFile, projectDir)
	}
	return tasks, nil
}

func (t *Task) read() error {
	content, err := bounded.ReadSettings(filepath.Join(t.dir, taskFile))
	if err != nil {
		return err
	}
	decoder := bounded.NewYAMLDecoder(content)
	decoder.KnownFields(true)
	if err := decoder.Decode(t); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	t.Kind = cmp.Or(t.Kind, "fix")
	project, err := os.Lstat(filepath.Join(t.dir, projectDir))
	switch {
	case strings.TrimSpace(t.Text) == "":
		return errors.New("task must say what is to be done")
	case (len(t.Judge) == 0) == (t.Answer == ""):
		return errors.New("it must have either judge or answer")
	case err != nil || !project.IsDir(): // a link could show the model any folder
		return fmt.Errorf("a folder %s must be beside it, and no link", projectDir)
	}
	_, err = regexp.Compile(t.Answer)
	return err
}

// project returns its real folder, which a container only reads.
func (t Task) project() (root string, remove func() error, err error) {
	if t.dir != "" {
		return filepath.Join(t.dir, projectDir), func() error { return nil }, nil
	}
	if root, err = os.MkdirTemp("", "understudy-eval-"); err != nil {
		return "", nil, err
	}
	remove = func() error { return os.RemoveAll(root) }
	for name, content := range t.content {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			return "", nil, errors.Join(err, remove())
		}
	}
	return policy.RealPath(root), remove, nil
}

// eachHidden visits the files that the judge has, and the model has not.
func (t Task) eachHidden(visit func(name string, mode fs.FileMode, content []byte) error) error {
	hidden := filepath.Join(t.dir, hiddenDir)
	if info, err := os.Lstat(hidden); t.dir == "" || err != nil || !info.IsDir() {
		return nil //nolint:nilerr // it has none
	}
	return filepath.Walk(hidden, func(path string, info fs.FileInfo, err error) error {
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return visit(path[len(hidden)+1:], info.Mode().Perm(), content)
	})
}
