//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"understudy/internal/dev/mergecase"
	. "understudy/internal/dev/testclient"
	"understudy/internal/text"
)

func benchMerge() {
	dir := Must(os.MkdirTemp(scratch, ""))
	var random mergecase.Tally
	Check(random.AddRandom(10_000, dir))
	printTally("merge 10,000 random cases", random, fmt.Sprintf("; %d lost an edit", random.Lost))
	if *history == "" {
		fmt.Printf("| the merges of a repository | | | | not measured |\n")
		return
	}
	var actual mergecase.Tally
	merges := strings.Fields(string(gitSays("rev-list", "--merges", "--max-parents=2", "HEAD")))
	for _, merge := range merges {
		for _, c := range casesOf(merge) {
			Must(actual.Add(c, dir))
		}
	}
	printTally(fmt.Sprintf("merge the %d files that both sides of %d merge commits edit", actual.Cases, len(merges)), actual, "")
}

func printTally(work string, t mergecase.Tally, more string) {
	fmt.Printf("| %s | %.2f%% agree: %d on the bytes, %d on a conflict%s | `git merge-file` | 99%% | %s |\n",
		work, 100*float64(t.Agreed())/float64(t.Cases), t.Clean, t.Conflicts, more, verdict(t.Agreed()*100 >= t.Cases*99 && t.Lost == 0))
}

// gitSays returns nothing where git fails, as for two commits with no common one.
func gitSays(args ...string) []byte {
	out, _ := exec.Command("git", append([]string{"-C", *history}, args...)...).Output()
	return out
}

// casesOf returns the text files that the two parents of a commit have edited, each in its own way.
func casesOf(merge string) (cases []mergecase.Case) {
	base := strings.TrimSpace(string(gitSays("merge-base", merge+"^1", merge+"^2")))
	edited := func(from, to string) []string {
		return strings.Split(string(gitSays("diff", "-z", "--name-only", "--no-renames", "--diff-filter=M", from, to)), "\x00")
	}
	theirs, differing := edited(base, merge+"^2"), edited(merge+"^1", merge+"^2")
	for _, name := range edited(base, merge+"^1") {
		if name == "" || !slices.Contains(theirs, name) || !slices.Contains(differing, name) {
			continue
		}
		in := func(commit string) []byte { return gitSays("cat-file", "blob", commit+":"+name) }
		if c := (mergecase.Case{Base: in(base), Ours: in(merge + "^1"), Theirs: in(merge + "^2")}); !text.IsBinary(c.Base) {
			cases = append(cases, c)
		}
	}
	return cases
}
