//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"understudy/internal/app"
	. "understudy/internal/dev/testclient"
	"understudy/internal/dev/testkit"
)

// rig is a project on ext4 whose power can be cut. Its state is on the same disk, or on a second, whose flushes do nothing for the first.
type rig struct {
	project
	mains  *mains
	random *rand.Rand
}

// scene is the disks just before a command.
type scene struct {
	command       []string
	state         string
	images        [][]byte
	before, after testkit.Tree
	orders        int // that the command gives the disks
}

var diskNames = []string{"first", "second"}

// cutPower cuts it at a random write or flush of a commit, a merge or an undo. The same cuts must break a build that lacks some syncs.
func cutPower(p project) {
	b := &rig{project: p, random: newRandom(0)}
	b.root = p.dir + "/first/project"
	for _, name := range append([]string{"devices"}, diskNames...) {
		Check(os.Mkdir(filepath.Join(p.dir, name), 0o755))
	}
	var stop func()
	b.mains, stop = serveDisks(p.dir+"/devices", diskNames...)
	defer stop()
	var scenes []scene
	for _, kind := range []string{"commit", "merge", "undo"} {
		for _, files := range []int{10, 200} {
			for _, stateDisk := range diskNames {
				scenes = append(scenes, b.set(kind, files, filepath.Join(p.dir, stateDisk, "state")))
			}
		}
	}
	fmt.Printf("| build | cuts | came back as before | as after | neither, or not as the state says |\n|---|---|---|---|---|\n")
	if faults := b.try("as it is", scenes); len(faults) > 0 {
		log.Panic(errors.Join(faults...))
	}
	for _, lack := range []struct {
		name, file string
		edits      []string
	}{
		{"with no sync of the project", "internal/change/host_linux.go", []string{"f.Sync()", "nil", "dir.Sync()", "nil", "unix.Syncfs(int(dir.Fd()))", "nil"}},
		{"with no sync of the state", "internal/state/state.go", []string{"synchronous(FULL)", "synchronous(OFF)"}},
	} {
		*binary = buildWith(lack.file, strings.NewReplacer(lack.edits...))
		if len(b.try(lack.name, scenes)) == 0 {
			log.Panicf("the build %s passes, so the cuts prove nothing", lack.name)
		}
	}
}

func buildWith(file string, edit *strings.Replacer) (built string) {
	edited, overlay, built := scratch+"/edited.go", scratch+"/overlay.json", scratch+"/understudy"
	Check(os.WriteFile(edited, []byte(edit.Replace(string(Must(os.ReadFile(file))))), 0o600))
	Check(os.WriteFile(overlay, fmt.Appendf(nil, `{"Replace": {%q: %q}}`, file, edited), 0o600))
	Check(Run(".", "go", "build", "-ldflags=-s -w", "-overlay", overlay, "-o", built, "./cmd/understudy"))
	return built
}

func (b *rig) mounted(work func()) {
	for _, name := range diskNames {
		Check(Run(b.dir, "mount", "-t", "ext4", "-o", "loop", "devices/"+name, name))
		defer func() { Check(Run(b.dir, "umount", name)) }()
	}
	work()
}

func (b *rig) run(s scene, args ...string) ([]byte, error) {
	cmd := b.command(args...)
	cmd.Env = append(cmd.Environ(), "UNDERSTUDY_STATE_DIR="+s.state)
	var said strings.Builder
	cmd.Stderr = &said
	printed, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", args, err, &said)
	}
	return printed, nil
}

func (b *rig) tree() testkit.Tree { return testkit.ReadTree(fatal{}, b.root+"/work") }

func (b *rig) set(kind string, files int, state string) scene {
	s, trees := scene{command: []string{"commit", "last"}, state: state}, versions(files)
	const shared = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
	trees[0]["shared"], trees[1]["shared"] = shared, "staged\n"+shared
	for _, name := range diskNames {
		Check(Run(b.dir, "mkfs.ext4", "-qF", "-b", "4096", "-E", "nodiscard,lazy_itable_init=0,lazy_journal_init=0", "devices/"+name))
	}
	b.mounted(func() {
		trees[0].Write(fatal{}, b.root+"/work")
		trees[1].Write(fatal{}, b.root+"/next")
		Must(b.run(s, "exec", "--", "sh", "-c", "rm -r work && cp -a next work"))
		switch s.before, s.after = trees[0], trees[1]; kind {
		case "merge":
			s.command = append(s.command, "--merge")
			s.before["shared"] += "edited\n"
			s.after["shared"] += "edited\n"
			s.before.Write(fatal{}, b.root+"/edited")
			Check(os.Rename(b.root+"/edited/shared", b.root+"/work/shared"))
		case "undo":
			Must(b.run(s, s.command...))
			s.command, s.before, s.after = []string{"undo"}, s.after, s.before
		}
	})
	s.images = b.mains.images()
	_, s.orders = b.play(s, -1)
	b.mains.restore(b.random, 0)
	return s
}

// play runs a scene's command, and leaves the power off. It reports whether the command had returned by the cut.
func (b *rig) play(s scene, cutAfter int) (wasDone bool, orders int) {
	b.mains.load(s.images)
	b.mounted(func() {
		b.mains.cutAfter(cutAfter)
		stop := keepSyncing(b.dir + "/first/noise")
		Must(b.run(s, s.command...))
		var wasOff bool
		wasOff, orders = b.mains.cut()
		wasDone = !wasOff
		stop()
	})
	return wasDone, orders
}

// keepSyncing is another program on the same disk, which has ext4 write its journal at any moment.
func keepSyncing(path string) (stop func()) {
	f, done, stopped := Must(os.Create(path)), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-done:
				return
			case <-time.After(5 * time.Millisecond):
				Must(f.WriteString("."))
				Check(f.Sync())
			}
		}
	}()
	return func() {
		close(done)
		<-stopped
		Check(f.Close())
	}
}

func (b *rig) try(build string, scenes []scene) (faults []error) {
	ended := map[bool]int{}
	for n := range *cuts {
		s := scenes[n%len(scenes)]
		wasDone, _ := b.play(s, b.random.IntN(s.orders*11/10))
		b.mains.restore(b.random, []float64{0, 0.5, 1}[b.random.IntN(3)])
		b.mounted(func() {
			if hasLanded, err := b.judge(s, wasDone); err != nil {
				faults = append(faults, fmt.Errorf("cut %d, in %s: %w", n, s.command, err))
			} else {
				ended[hasLanded]++
			}
		})
	}
	fmt.Printf("| %s | %d | %d | %d | %d |\n", build, *cuts, ended[false], ended[true], len(faults))
	return faults
}

// judge also wants the state to take the project to its other version.
func (b *rig) judge(s scene, wasDone bool) (hasLanded bool, err error) {
	printed, err := b.run(s, "log", "--json")
	var history app.History
	if err != nil {
		return false, err
	}
	Check(json.Unmarshal(printed, &history))
	commitsBefore := map[string]int{"undo": 1}[s.command[0]]
	want, next, other := s.before, s.command, s.after
	if hasLanded = len(history.Commits) > commitsBefore; hasLanded {
		want, next, other = s.after, []string{"undo", history.Commits[0].ID}, s.before
	}
	switch {
	case wasDone && !hasLanded:
		return false, errors.New("it had returned, and is lost")
	case !maps.Equal(b.tree(), want):
		return false, fmt.Errorf("the tree is not whole (landed: %t)", hasLanded)
	}
	if _, err := b.run(s, next...); err != nil || !maps.Equal(b.tree(), other) {
		return false, errors.Join(fmt.Errorf("%s did not give the other tree", next), err)
	}
	return hasLanded, nil
}
