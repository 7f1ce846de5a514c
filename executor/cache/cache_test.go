package cache

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"understudy/executor/internal/shelf"
	. "understudy/internal/dev/testkit"
)

func newProject(t *testing.T, scratch, path string) Project {
	on := shelf.Beside(scratch)[0]
	Check(t, os.MkdirAll(string(on), 0o700))
	return Project{Shelf: on, Path: path, MaxBytes: 1000, MaxBytesOfAll: 1500}
}

func keep(t *testing.T, p Project, files Tree) {
	Check(t, p.Keep(Stack{Place: Place{Path: "/c"}}, func(dir string) error {
		files.Write(t, dir)
		return nil
	}))
}

func TestAStackStaysLowAndShowsTheNewestOfEachFile(t *testing.T) {
	p, want := newProject(t, Dir(t)+"/s", "/p"), Tree{}
	for i := range 100 {
		files := Tree{fmt.Sprint("c/", i): "x", "c/log": fmt.Sprint(i)}
		keep(t, p, files)
		want[fmt.Sprint("c/", i)], want["c/log"] = "x", files["c/log"]
	}
	layers, seen := p.Stacks()[0].Layers, Tree{}
	for i := range layers {
		for name, content := range ReadTree(t, layers[len(layers)-1-i].Dir) {
			seen[name] = content
		}
	}
	Equal(t, seen, want)
	left, err := os.ReadDir(string(p.Shelf))
	Check(t, err)
	Equal(t, len(layers) <= 4 && len(left) == 2*(len(layers)+1), true)
}

func TestNothingIsWrittenThroughALinkOfAnotherLayer(t *testing.T) {
	p, outside := newProject(t, Dir(t)+"/s", "/p"), Dir(t)
	keep(t, p, Tree{"c/d/file": "x"})
	keep(t, p, Tree{"c/d": Link + outside})
	WantTree(t, outside, Tree{})
}

func TestDamageIsFoundAndDropped(t *testing.T) {
	for _, harm := range []string{`rm c/a`, `: >c/a`, `sleep 0.02; printf y >c/a`, `chmod 0 c/a`, `touch c/b`} {
		p := newProject(t, Dir(t)+"/s", "/p")
		keep(t, p, Tree{"c/a": "x"})
		Equal(t, len(Damaged(p.Stacks())), 0)
		Shell(t, p.Stacks()[0].Layers[0].Dir, harm)
		Check(t, p.Drop(Damaged(p.Stacks())))
		Equal(t, len(p.Stacks()), 0)
	}
}

func TestTheProjectThatWasUsedLongestAgoMakesRoom(t *testing.T) {
	scratch := Dir(t) + "/s"
	kept := func() (paths []string) {
		for _, k := range keptOn(shelf.Beside(scratch)[0]) {
			if k.Bytes > 0 {
				paths = append(paths, k.Project)
			}
		}
		return paths
	}
	warm := WarmUp{ScratchDir: scratch, Project: "/a"}
	warm.Done()
	for _, path := range []string{"/a", "/b", "/c"} {
		Equal(t, warm.IsDone(), true)
		keep(t, newProject(t, scratch, path), Tree{"c/a": strings.Repeat("x", 700)})
	}
	Equal(t, kept(), []string{"/c", "/b"})
	Equal(t, warm.IsDone(), false)
}
