//go:build linux

package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path"
	"strings"
	"time"

	"understudy/internal/state/output"

	. "understudy/internal/dev/testclient"
)

// shell returns all that a command prints.
func shell(dir, command string, mustPass bool) string {
	cmd := exec.Command("bash", "-c", command)
	cmd.Dir = dir
	printed, err := cmd.CombinedOutput()
	if err != nil && mustPass {
		log.Panicf("%s: %v\n%s", command, err, printed)
	}
	return string(printed)
}

// exchange is a call, as a tool's name and its arguments, and the text of its result.
type exchange struct{ sent, got string }

func (e exchange) bytes() int { return len(e.sent) + len(e.got) }

func (s step) inShell(root string) exchange {
	if s.command == "" {
		return exchange{}
	}
	e := exchange{"bash" + `{"command":` + string(Must(output.Marshal(s.command))) + "}", shell(root, s.command, !s.fails)}
	if s.name == "test all" && e.got != "0\n" {
		log.Panicf("%s fails in %s", s.command, root)
	}
	return e
}

// through returns the id of the newest change too.
func (s step) through(ours server, changeID string) (exchange, string) {
	given := strings.ReplaceAll(string(Must(output.Marshal(s.arguments))), newest, changeID)
	r := ours.call(s.tool, given)
	if s.tool == "run_tests" && (r.Success == s.fails || s.fails && r.Cause == "") {
		log.Panicf("%s: %s", s.name, r.text)
	}
	return exchange{s.tool + given, r.text}, cmp.Or(r.ChangeID, changeID)
}

// benchBytes does each job through the tools and then in a shell, from one tree to the same other.
func benchBytes() {
	calls, within := 0, 0
	for _, j := range jobs {
		root := j.checkOut()
		steps, ours := j.steps(root), serve(root)
		var mine []exchange
		var id string
		for _, s := range steps {
			var e exchange
			e, id = s.through(ours, id)
			mine = append(mine, e)
		}
		ours.Stop()
		done := shell(root, "git diff; git checkout -q .", true)
		work := fmt.Sprintf("%s, the fix %s", path.Base(j.repo), j.commit)
		if j.renamed != "" {
			work = fmt.Sprintf("%s, a rename in %d files", path.Base(j.repo), strings.Count(done, "diff --git "))
		}
		ourBytes, theirBytes := 0, 0
		for i, s := range steps {
			theirs := s.inShell(root)
			ourBytes, theirBytes, calls = ourBytes+mine[i].bytes(), theirBytes+theirs.bytes(), calls+1
			if *verbose {
				log.Printf("## %s: %s\n%s\n%s\n%s\n%s", work, s.name, mine[i].sent, mine[i].got, theirs.sent, theirs.got)
			}
			if bound := len(theirs.got)*12/10 + 150; len(mine[i].got) <= bound {
				within++
			} else {
				compareBytes(work+": the result of \""+s.name+"\"", len(mine[i].got), len(theirs.got), "within 1.2 times, plus 150", bound)
			}
			if s.name == "review" && j.renamed != "" {
				compareBytes(work+": its review", mine[i].bytes(), theirs.bytes(), "a twentieth", theirs.bytes()/20)
			}
		}
		if shell(root, "git diff", true) != done {
			log.Panicf("%s: the two ways end in different trees", work)
		}
		compareBytes(work, ourBytes, theirBytes, "half", theirBytes/2)
		Check(os.RemoveAll(root))
	}
	fmt.Printf("| each call's result | %d of %d | the shell | within 1.2 times, plus 150 bytes | %s |\n", within, calls, verdict(within == calls))
}

func compareBytes(work string, ours, theirs int, target string, bound int) {
	fmt.Printf("| %s | %d bytes | the shell: %d | %s | %s |\n", work, ours, theirs, target, verdict(ours <= bound))
}

// benchDigest times each on a change that it has not met, since both are kept.
func benchDigest() {
	root := repository(10_000)
	defer os.RemoveAll(root)
	s := serve(root, "UNDERSTUDY_WRITE_MODE=propose") // where a digest comes with its patch_path
	defer s.Stop()
	review := func(summary bool) sample {
		return func() time.Duration {
			staged := s.run("sh", "-c", fmt.Sprintf("find src -type f -exec sed -i '1~10s/line/row%d/' {} +", time.Now().UnixNano()))
			time.Sleep(2 * time.Second)
			return timed(func() { s.call("get_diff", fmt.Sprintf(`{"op_id":%q,"summary":%t}`, staged.ChangeID, summary)) })()
		}
	}
	ms := medians(5, review(true), review(false))
	compare("the digest of a rename in 10,000 files", ms[0], "its patch", ms[1], "under twice", 2*ms[1])
}
