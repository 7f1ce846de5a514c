// Humanevalfix makes a suite for `understudy eval` of HumanEvalFix's Python tasks, from a copy that you supply.
// It runs none of their code.
package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"understudy/internal/agent/eval"
)

// problem is a line of humanevalpack.jsonl.
type problem struct {
	ID          string `json:"task_id"`
	Declaration string `json:"declaration"`
	Documented  string `json:"prompt"`
	Buggy       string `json:"buggy_solution"`
	Test        string `json:"test"`
	Function    string `json:"entry_point"`
}

func main() {
	seed := flag.Int("seed", 1, "the seed by which the tasks are ordered")
	count := flag.Int("n", 164, "take the first `N` in that order")
	documented := flag.Bool("docstrings", false, "leave each function its docstring, which the benchmark's usual form lacks")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() != 2 {
		log.Fatal("usage: humanevalfix [flags] humanevalpack.jsonl DIR")
	}
	problems, err := read(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	lot := func(p problem) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, *seed, " ", p.ID))) }
	slices.SortFunc(problems, func(a, b problem) int { return cmp.Compare(lot(a), lot(b)) })
	for i, p := range problems[:min(max(*count, 0), len(problems))] {
		if *documented {
			p.Declaration = p.Documented
		}
		if err := p.write(filepath.Join(flag.Arg(1), fmt.Sprintf("%03d-%s", i+1, filepath.Base(p.ID)))); err != nil {
			log.Fatal(err)
		}
	}
}

func read(path string) (problems []problem, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	for lines := json.NewDecoder(f); ; {
		var p problem
		if err := lines.Decode(&p); errors.Is(err, io.EOF) {
			return problems, nil
		} else if err != nil || !strings.HasPrefix(p.ID, "Python/") || p.Buggy == "" {
			return nil, fmt.Errorf("%s: item %d is no Python task of humanevalpack.jsonl", path, len(problems)+1)
		}
		problems = append(problems, p)
	}
}

// pytest is ended after 10 s, since some of the faults are loops that never end.
const pytest = "timeout 10 python3 -m pytest -q"

func (p problem) write(dir string) error {
	task, err := yaml.Marshal(eval.Task{
		Kind: "fix", Text: "Fix bugs in " + p.Function + ".", Files: []string{"solution.py"}, WriteGlobs: []string{"solution.py"},
		Check: strings.Fields(pytest), Tests: []string{"test_solution.py"}, Judge: strings.Fields("timeout 20 python3 all_tests.py"),
		Needs: []string{"sh", "-c", "python3 -c 'import pytest' && ! " + pytest}, // the model's half must show the fault
	})
	for name, content := range map[string]string{
		"task.yaml":                string(task),
		"project/solution.py":      strings.TrimLeft(p.Declaration, "\n") + p.Buggy,
		"project/test_solution.py": imports + "\n\ndef test_" + p.Function + "():\n" + half(p.Test),
		"hidden/all_tests.py":      imports + p.Test,
	} {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
	}
	return err
}

const imports = "from solution import *\n"

// half returns the body of a problem's check with only its first assertion, its third, and so on.
func half(test string) string {
	_, body, _ := strings.Cut(test, "def check(")
	_, body, _ = strings.Cut(body, "\n")
	body, _, _ = strings.Cut(body, "\ncheck(")
	var b strings.Builder
	assertions, isKept := 0, true
	for line := range strings.Lines(body + "\n") {
		code := strings.TrimSpace(line)
		startsStatement := len(line)-len(strings.TrimLeft(line, " ")) == 4 && code != "" && !strings.ContainsAny(code[:1], ")]}'\"")
		switch {
		case code == "", strings.HasPrefix(code, "#"):
			continue
		case strings.HasPrefix(code, "assert True"):
			isKept = false
		case startsStatement && strings.HasPrefix(code, "assert"):
			assertions++
			isKept = assertions%2 == 1
		case startsStatement:
			isKept = true
		}
		if isKept {
			b.WriteString(line)
		}
	}
	return b.String()
}
