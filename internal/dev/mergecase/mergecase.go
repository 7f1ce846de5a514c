// Package mergecase holds merges against `git merge-file`, for the tests and the benchmark.
package mergecase

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/change/diff"
)

// Case is a file, and two later versions of it.
type Case struct{ Base, Ours, Theirs []byte }

// Random returns the case of a seed. About half of its lines are ones that code repeats, and each other one is there once.
func Random(seed uint64) Case {
	r := rand.New(rand.NewPCG(seed, 0))
	end := []string{"\n", "\n", "\r\n"}[r.IntN(3)]
	made := 0
	lines := func(n int) (all []string) {
		for range n {
			line := []string{"", "", "}", "}", "\treturn nil", "caf\xe9"}[r.IntN(6)]
			if made++; r.IntN(2) == 0 {
				line = fmt.Sprintf("%s%d;", single, made)
			}
			all = append(all, line+end)
		}
		return all
	}
	edited := func(all []string, edits int) []string {
		all = slices.Clone(all)
		for range edits {
			at := r.IntN(len(all) + 1)
			all = slices.Replace(all, at, min(at+r.IntN(4), len(all)), lines(r.IntN(4))...)
		}
		return all
	}
	base := lines(r.IntN(120))
	both := edited(base, r.IntN(2))
	lacksLast := r.IntN(5) == 0
	joined := func(all []string) []byte {
		content := strings.Join(all, "")
		if lacksLast != (r.IntN(20) == 0) {
			content = strings.TrimSuffix(content, end)
		}
		return []byte(content)
	}
	return Case{joined(base), joined(edited(both, 1+r.IntN(3))), joined(edited(both, 1+r.IntN(3)))}
}

const single = "line "

// Lost returns a line of a random case that a merge has more or less often than the two sides' edits ask for, or "".
// One that both sides add may be there twice, since they may add it in two places.
func (c Case) Lost(merged []byte) string {
	for _, version := range [][]byte{c.Base, c.Ours, c.Theirs} {
		for line := range bytes.Lines(version) {
			line = bytes.TrimSpace(line)
			if !bytes.HasPrefix(line, []byte(single)) {
				continue
			}
			want := bytes.Count(c.Ours, line)
			if want == bytes.Count(c.Base, line) {
				want = bytes.Count(c.Theirs, line)
			}
			bothAdd := !bytes.Contains(c.Base, line) && bytes.Contains(c.Ours, line) && bytes.Contains(c.Theirs, line)
			if got := bytes.Count(merged, line); got != want && (!bothAdd || got != 2) {
				return string(line)
			}
		}
	}
	return ""
}

// Tally counts how some merges compare with git's.
type Tally struct {
	Cases     int
	Clean     int // merged by both, to the same bytes
	Conflicts int // refused by both
	Lost      int // of the random ones: merged, with an edit lost
}

// Agreed counts the cases with git's outcome.
func (t Tally) Agreed() int { return t.Clean + t.Conflicts }

// Add merges a case both ways, with git's files in dir. It returns our merge, or nil.
func (t *Tally) Add(c Case, dir string) (merged []byte, err error) {
	for name, content := range map[string][]byte{"base": c.Base, "ours": c.Ours, "theirs": c.Theirs} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return nil, err
		}
	}
	git := exec.Command("git", "merge-file", "-p", "ours", "base", "theirs")
	git.Dir, git.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
	theirs, gitErr := git.Output()
	if _, refused := errors.AsType[*exec.ExitError](gitErr); gitErr != nil && !refused {
		return nil, gitErr
	}
	merged, conflict := diff.Merge(c.Base, c.Ours, c.Theirs)
	switch t.Cases++; {
	case conflict != nil && gitErr != nil:
		t.Conflicts++
	case conflict == nil && gitErr == nil && bytes.Equal(merged, theirs):
		t.Clean++
	}
	return merged, nil
}

// AddRandom adds the cases of the seeds below n.
func (t *Tally) AddRandom(n uint64, dir string) error {
	for seed := range n {
		c := Random(seed)
		merged, err := t.Add(c, dir)
		if err != nil {
			return err
		}
		if merged != nil && c.Lost(merged) != "" {
			t.Lost++
		}
	}
	return nil
}
