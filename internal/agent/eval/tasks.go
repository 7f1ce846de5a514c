package eval

import (
	"bytes"
	_ "embed"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

//go:embed tasks.yaml
var tasksYAML []byte

// builtIn is a task as tasks.yaml has it.
type builtIn struct {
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

func builtIns() (tasks []builtIn, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(tasksYAML))
	decoder.KnownFields(true)
	err = decoder.Decode(&tasks)
	return tasks, err
}

// language returns the program that runs the task's checks, its flag for a script as an argument, and its files' ending.
func (t builtIn) language() (program, flag, ext string) {
	for name := range t.Files {
		if filepath.Ext(name) == ".js" {
			return "node", "-e", ".js"
		}
	}
	return "python3", "-c", ".py"
}

func (t builtIn) checkArgv() []string {
	program, _, ext := t.language()
	return []string{program, "check" + ext}
}

// named returns the files that the task's text names, which a caller would put in the prompt.
func (t builtIn) named() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.Files)), func(name string) bool { return !strings.Contains(t.Task, name) })
}

// Tasks returns those that are built in.
func Tasks() (tasks []Task, err error) {
	all, err := builtIns()
	for _, t := range all {
		tasks = append(tasks, t.task())
	}
	return tasks, err
}

// task has the check's file whether or not that is used, so that runs differ only in that.
func (t builtIn) task() Task {
	task := Task{Name: t.Name, Kind: t.Kind, Text: t.Task, Files: t.named(), WriteGlobs: t.Writes, Answer: t.Answer, content: maps.Clone(t.Files)}
	if t.Check != "" {
		task.Check = t.checkArgv()
		task.Tests, task.content[task.Check[1]] = task.Check[1:], t.Check
	}
	if program, flag, _ := t.language(); t.Answer == "" {
		task.Judge, task.Needs = []string{program, flag, t.Hidden}, []string{program, flag, "0"}
	}
	return task
}
