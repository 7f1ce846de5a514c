//go:build linux

package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	. "understudy/internal/dev/testclient"
)

const gitCommit = "git -c user.name=bench -c user.email=bench@example.com -c gc.auto=0 commit -q"

// trackSecret commits a .env, and packs it with all the rest.
func trackSecret(root string) {
	Check(Run(root, "sh", "-c", "echo TOKEN=bench >.env && git add -A && git add -f .env && "+gitCommit+" -m secret && git repack -adq && sync"))
}

// benchTracked is benchTrue where the secret is in git's history.
func benchTracked() {
	root := repository(2000)
	Check(os.Remove(root + "/.git/index")) // it names objects that were never written
	trackSecret(root)
	s := serve(root)
	defer s.Stop()
	s.mustLackSecret()
	ms := medians(*rounds, timed(func() { s.run("true") }), bubblewrap(root))
	compare("`true`, 2,000 files and a tracked `.env`", ms[0], "bubblewrap", ms[1], "within 1.5 times", ms[1]*1.5)
}

// mustLackSecret makes sure that a row times a history which works, and holds no secret.
func (s server) mustLackSecret() {
	s.run("sh", "-ec", `git log -1 --stat; test -z "$(git status --porcelain)"; ! git show HEAD:.env | grep TOKEN`)
}

// benchHistory times calls in a clone of a real repository, against a folder with the same files and no history.
func benchHistory() {
	if *history == "" {
		log.Print("history: name a repository with -history")
		return
	}
	root, plain := filepath.Join(scratch, "history"), filepath.Join(scratch, "plain")
	Check(Run("/", "git", "clone", "-q", "--no-local", Must(filepath.Abs(*history)), root))
	trackSecret(root)
	Check(Run(root, "git", "checkout-index", "-a", "--prefix", plain+"/"))
	commits := strings.TrimSpace(string(Must(exec.Command("git", "-C", root, "rev-list", "--count", "--all").Output())))
	work := fmt.Sprintf("`true`, %s commits and a tracked `.env`: ", commits)

	var with server
	first := timed(func() {
		with = serve(root)
		with.run("true")
	})()
	defer with.Stop()
	fmt.Printf("| %sthe first call | %.0f ms | | | |\n", work, first.Seconds()*1000)
	with.mustLackSecret()

	without := serve(plain)
	defer without.Stop()
	call, bare := timed(func() { with.run("true") }), timed(func() { without.run("true") })
	after := func(edit string) sample {
		return func() time.Duration {
			Check(Run(root, "sh", "-c", edit+" && "+gitCommit+" -m more"))
			return call()
		}
	}
	for _, row := range []struct {
		name string
		call sample
	}{
		{"later calls", call},
		{"just after a new commit", after("date +%N >bench.txt && git add bench.txt")},
		{"just after a commit to `.env`", after("date +TOKEN=%N >.env && git add -f .env")},
	} {
		ms := medians(*rounds, row.call, bare)
		compare(work+row.name, ms[0], "no history", ms[1], "adds under 200 ms", ms[1]+200)
	}
	with.mustLackSecret()
}
