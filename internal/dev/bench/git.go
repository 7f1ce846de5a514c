//go:build linux

package main

import (
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"time"

	. "understudy/internal/dev/testclient"
)

// committed is a repository whose files git has in its last commit, so that `git status` has nothing to print.
func committed(n int) string {
	root := repository(n)
	time.Sleep(time.Second) // git reads again what is as new as its index
	Check(Run(root, "sh", "-ec", `git update-index --really-refresh --force-write-index
		git update-ref HEAD "$(git -c user.name=bench -c user.email=bench@localhost commit-tree -m bench "$(git write-tree --missing-ok)")"`))
	return root
}

func benchStale() {
	root := committed(100_000)
	defer os.RemoveAll(root)
	s := serve(root)
	defer s.Stop()
	id := s.run("sh", "-c", "echo new >new").ChangeID
	s.call("verify_staged", fmt.Sprintf(`{"op_id":%q,"argv":["true"]}`, id))
	ask := func() {
		if listed := s.call("list_staged", "{}").text; !strings.Contains(listed, `"verdict":{"ok":true`) {
			log.Panicf("the verdict does not stand: %s", listed)
		}
	}
	ms := medians(11, timed(ask), peer(root, "git", "status", "--porcelain"))
	compare("tell whether a verdict is stale, 100,000 files", ms[0], "`git status`", ms[1], "within 1.5 times", ms[1]*1.5)
}

func benchIgnore() {
	root := committed(50_000)
	defer os.RemoveAll(root)
	var rules strings.Builder
	for i := range 400 {
		fmt.Fprintf(&rules, "*.ext%[1]d\nname%[1]d/\n/top%[1]d/*.txt\n**/deep%[1]d/**\ntmp%[1]d-[0-9]*.t?t\n", i)
	}
	Check(os.WriteFile(root+"/.gitignore", []byte(rules.String()), 0o644))
	s := serve(root)
	defer s.Stop()
	search := busy(timed(func() { s.call("search_codebase", `{"query":" 49999","context_lines":0}`) }))

	ms := medians(11, search, busy(peer(root, "git", "grep", "-ci", " 49999")))
	compare("CPU of a search, 50,000 tracked files and 2,000 ignore rules", ms[0], "`git grep`", ms[1], "within 3 times", ms[1]*3)
	Check(Run(root, "git", "read-tree", "--empty"))
	ms = medians(5, search, busy(peer(root, "git", "grep", "--untracked", "-ci", " 49999")))
	compare("the same, with none tracked", ms[0], "`git grep --untracked`", ms[1], "within 3 times", ms[1]*3)
}

// busy measures the whole machine's CPU time in place of the clock's, up to the end of what the work leaves behind.
func busy(work sample) sample {
	return func() time.Duration {
		before := machineTime()
		work()
		time.Sleep(pause)
		return machineTime() - before
	}
}

func machineTime() (total time.Duration) {
	const tick = 10 * time.Millisecond
	fields := strings.Fields(string(Must(os.ReadFile("/proc/stat"))))
	for _, ticks := range fields[1:4] { // user, nice and system
		total += time.Duration(Must(strconv.Atoi(ticks))) * tick
	}
	return total
}
