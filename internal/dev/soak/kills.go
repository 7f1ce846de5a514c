//go:build linux

package main

import (
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"understudy/internal/app"
	"understudy/internal/change"
	. "understudy/internal/dev/testclient"
	"understudy/internal/dev/testkit"
)

// versions returns two trees that differ in every way that a change can hold.
func versions(files int) [2]testkit.Tree {
	trees := [2]testkit.Tree{
		{"gone/deep/file": "x", "turns/inner": "y", "link": testkit.Link + "f0", "tool": "z", "empty": testkit.Folder},
		{"made/deep/file": "x", "turns": "y", "link": testkit.Link + "f1", "tool": testkit.Executable + "z"},
	}
	for v, tree := range trees {
		for i := range files {
			tree[fmt.Sprint("f", i)] = fmt.Sprintf("version %d of %d\n", v, i)
		}
	}
	return trees
}

// victim is a folder that commits and undos turn from one version into the other.
type victim struct {
	name     string
	files    int
	trees    [2]testkit.Tree
	now      int           // the version that it holds
	takes    time.Duration // a commit
	changeID string        // staged, to the other version
	commitID string        // that made this version
}

type killer struct {
	project
	server *Server
	random *rand.Rand

	undos, midway, inRecovery, edits, endedOld int
}

// soakKills kills a server at a random moment of a commit or an undo, again and again, and holds the next one to all or nothing.
func soakKills(p project) {
	k := &killer{project: p, random: newRandom(0)}
	victims := []*victim{{name: "small", files: 10}, {name: "large", files: 200}} // a large commit syncs in another way, and has workers
	for _, v := range victims {
		v.trees = versions(v.files)
		v.trees[0].Write(fatal{}, filepath.Join(p.root, v.name))
		for i, tree := range v.trees {
			tree.Write(fatal{}, fmt.Sprintf("%s/%s.%d", p.root, v.name, i))
		}
	}
	k.start()
	for n := range *kills {
		v := victims[n%2]
		if n%100 < 2 {
			k.measure(v)
		}
		k.round(v)
	}
	k.server.Stop()
	for _, lock := range Must(filepath.Glob(p.state + "/containers/*/*.lock")) { // one with no folder is swept after an hour
		Check(os.Chtimes(lock, time.Time{}, time.Now().Add(-time.Hour)))
	}
	Check(p.command("exec", "true").Run())
	testkit.Equal(fatal{}, len(Must(os.ReadDir(p.root))), 3*len(victims))
	testkit.Equal(fatal{}, Must(filepath.Glob(p.state+"/containers/*/*")), nil)
	fmt.Printf("%d kills, %d in a commit and %d in an undo. %d left the tree neither old nor new; %d recoveries were killed too, and %d trees were edited before theirs.\n",
		*kills, *kills-k.undos, k.undos, k.midway, k.inRecovery, k.edits)
	fmt.Printf("After the next start %d trees were all old, with the work still to do, and %d all new. No edit was lost, and no file was left.\n", k.endedOld, *kills-k.endedOld)
}

func (k *killer) start() { k.server = OnStdio(k.command("serve")) }

func (k *killer) commitArguments(v *victim) string {
	if v.changeID == "" {
		script := fmt.Sprintf("rm -r %s && cp -a %[1]s.%d %[1]s", v.name, 1-v.now)
		v.changeID = As[change.Receipt](k.server.Call("run_command", `{"argv":`+shell(script)+`}`)).ChangeID
	}
	return fmt.Sprintf(`{"op_id":%q,"path":%q,"summary":"soak"}`, v.changeID, v.name)
}

// measure times a commit that is left alone.
func (k *killer) measure(v *victim) {
	arguments, began := k.commitArguments(v), time.Now()
	v.commitID = As[change.Committed](k.server.Call("commit_write", arguments)).CommitID
	v.takes, v.now, v.changeID = time.Since(began), 1-v.now, ""
}

func (k *killer) within(d time.Duration) { time.Sleep(time.Duration(k.random.Int64N(int64(d)))) }

func (k *killer) round(v *victim) {
	dir, undo := filepath.Join(k.root, v.name), v.changeID == "" && k.random.IntN(3) > 0
	if undo {
		k.undos++
		k.server.Send("uncommit_write", fmt.Sprintf(`{"commit_id":%q}`, v.commitID))
	} else {
		k.server.Send("commit_write", k.commitArguments(v))
	}
	k.within(v.takes * 5 / 4)
	k.server.Kill()

	edited := ""
	if left := testkit.ReadTree(fatal{}, dir); !maps.Equal(left, v.trees[0]) && !maps.Equal(left, v.trees[1]) {
		k.midway++
		if k.random.IntN(4) == 0 {
			k.inRecovery++
			recovery := k.command("staged")
			Check(recovery.Start())
			k.within(v.takes/2 + 30*time.Millisecond)
			Check(recovery.Process.Kill())
			_ = recovery.Wait() // it was killed, or had ended
		}
		if k.random.IntN(4) == 0 {
			k.edits++
			edited = fmt.Sprint("f", k.random.IntN(v.files))
			testkit.Tree{edited: "mine\n"}.Write(fatal{}, dir)
		}
	}
	k.start()
	k.readState(v, undo)
	want := maps.Clone(v.trees[v.now])
	if edited != "" {
		want[edited] = "mine\n"
	}
	testkit.WantTree(fatal{}, dir, want)
	if edited != "" {
		testkit.Tree{edited: v.trees[v.now][edited]}.Write(fatal{}, dir)
	}
}

// readState sets v to what the server says that it holds.
func (k *killer) readState(v *victim, undo bool) {
	commits := As[struct{ Commits []change.Commit }](k.server.Call("list_commits", `{}`)).Commits
	newest := slices.IndexFunc(commits, func(c change.Commit) bool { return filepath.Base(c.Path) == v.name })
	landed, staged := newest >= 0 && commits[newest].ID != v.commitID, false
	for _, c := range As[app.Listing](k.server.Call("list_staged", `{}`)).Changes {
		if staged = staged || c.ChangeID == v.changeID; strings.HasPrefix(c.Summary, "as it was before") { // what an edit displaced
			As[change.Discarded](k.server.Call("discard_write", fmt.Sprintf(`{"op_id":%q}`, c.ChangeID)))
		}
	}
	if !undo && staged == landed {
		log.Panicf("the change %s is staged: %t, and committed: %t", v.changeID, staged, landed)
	}
	if landed {
		v.now, v.changeID, v.commitID = 1-v.now, "", commits[newest].ID
	} else {
		k.endedOld++
	}
}
