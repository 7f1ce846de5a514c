// Package eval measures how much of some small, fixed tasks a model gets right.
package eval

import (
	"bytes"
	_ "embed"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

//go:embed tasks.yaml
var tasksYAML []byte

// Task is one piece of work in a project of its own.
type Task struct {
	Name  string
	Kind  string // fix, rename, test, migrate or answer
	Task  string
	Files map[string]string
	// Check is a program that the agent may be given as its check. Hidden is a stricter one that it never sees.
	Check, Hidden string
	Writes        []string // the task's write_globs
	Answer        string   // in place of those: a pattern for the answer

	// A right outcome, for the tasks' own test.
	Solution    map[string][2]string // in each file, all of one text and what takes its place
	RightAnswer string               `yaml:"right_answer"`
}

// Tasks returns them all.
func Tasks() (tasks []Task, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(tasksYAML))
	decoder.KnownFields(true)
	err = decoder.Decode(&tasks)
	return tasks, err
}

// language returns the program that runs the task's checks, its flag for a script as an argument, and its files' ending.
func (t Task) language() (program, flag, ext string) {
	for name := range t.Files {
		if filepath.Ext(name) == ".js" {
			return "node", "-e", ".js"
		}
	}
	return "python3", "-c", ".py"
}

func (t Task) checkArgv() []string {
	program, _, ext := t.language()
	return []string{program, "check" + ext}
}

// named returns the files that the task's text names, which a caller would put in the prompt.
func (t Task) named() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.Files)), func(name string) bool { return !strings.Contains(t.Task, name) })
}

// write makes the project. The check's file is there whether or not it is used, so that runs differ only in that.
func (t Task) write(root string) error {
	files := maps.Clone(t.Files)
	if t.Check != "" {
		files[t.checkArgv()[1]] = t.Check
	}
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}
