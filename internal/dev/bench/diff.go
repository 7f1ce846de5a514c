//go:build linux

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "understudy/internal/dev/testclient"
)

// code returns lines of which a third are ones that repeat.
func code(lines int) []string {
	all := make([]string, lines)
	for i := range all {
		if all[i] = fmt.Sprintf("\ttotal[%d] = add(total[%d], weights[%d]) // a step\n", i, i/2, i%97); i%3 == 2 {
			all[i] = []string{"\n", "}\n"}[i%2]
		}
	}
	return all
}

func editedEvery(n int, lines []string) []string {
	lines = slices.Clone(lines)
	for i := 0; i < len(lines); i += n {
		lines[i] = "// " + lines[i]
	}
	return lines
}

func benchDiff() {
	blank, long, large := []string{strings.Repeat("\n", 5<<20)}, code(20_000), code(1_500_000)
	shuffled := slices.Clone(long)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	diffOf("300 edits in 6,000 lines", code(6000), editedEvery(20, code(6000)))
	diffOf("5,000 of 20,000 lines moved", long, slices.Concat(long[5000:], long[:5000]))
	diffOf("20,000 lines shuffled", long, shuffled)
	diffOf("5 MB of new blank lines", nil, blank)
	diffOf("5 MB of blank lines, edited at both ends", blank, []string{"a\n", blank[0], "b\n"})
	diffOf("1,500 edits in 60 MB", large, editedEvery(1000, large))
	diffOf("60 MB rewritten", large, editedEvery(1, large))
}

// diffOf has a new server make one file's patch, and git that of the same two versions.
func diffOf(work string, old, now []string) {
	root := Must(os.MkdirTemp(scratch, ""))
	defer os.RemoveAll(root)
	before, after := strings.Join(old, ""), strings.Join(now, "")
	Check(os.WriteFile(root+"/old", []byte(before), 0o644))
	Check(os.WriteFile(root+"/new", []byte(after), 0o644))
	stager := serve(root)
	id := stager.run("sh", "-c", "cat new >old").ChangeID
	stager.Stop()

	s := serve(root)
	defer s.Stop()
	var patchPath string
	var peak float64
	ms := medians(5, func() time.Duration {
		Check(os.RemoveAll(filepath.Join(scratch, "state", "patches")))
		began := time.Now()
		patchPath = s.call("get_diff", `{"op_id":"`+id+`"}`).PatchPath
		took := time.Since(began)
		peak = cmp.Or(peak, s.Megabytes("VmHWM"))
		return took
	}, timed(func() {
		_ = exec.Command("git", "diff", "--no-index", "--output", root+"/patch", root+"/old", root+"/new").Run()
	})) // it exits 1
	ours, theirs := bytes.Count(Must(os.ReadFile(patchPath)), []byte("\n")), bytes.Count(Must(os.ReadFile(root+"/patch")), []byte("\n"))
	bound := 4*float64(len(before)+len(after))/1e6 + 50
	fmt.Printf("| diff, %s | %d lines, %.1f ms, %.0f MB | git: %d lines, %.1f ms | 1.1 times, 3 times, %.0f MB | %s |\n",
		work, ours, ms[0], peak, theirs, ms[1], bound, verdict(ours*10 <= theirs*11 && ms[0] <= 3*ms[1] && peak < bound))
	s.call("discard_write", `{"op_id":"`+id+`"}`)
}

// benchDepth times the commit of a new file at the end of a path of new folders.
func benchDepth() {
	at := func(depth int) sample {
		return func() time.Duration {
			s := serve(Must(os.MkdirTemp(scratch, "")))
			defer s.Stop()
			id := s.run("sh", "-c", `mkdir -p "$0"; echo >"$0/a"`, strings.Repeat("d/", depth)).ChangeID
			return timed(func() { s.call("commit_write", `{"op_id":"`+id+`","path":".","summary":"bench"}`) })()
		}
	}
	ms := medians(5, at(1600), at(400))
	compare("commit a file 1,600 new folders deep", ms[0], "400 deep", ms[1], "within 6 times", 6*ms[1])
}
