//go:build linux && cgo

package embedded

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"understudy/executor"
	"understudy/executor/internal/layer"
	"understudy/executor/internal/suite"
	"understudy/gpu"
	. "understudy/internal/dev/testkit"
)

func TestMain(m *testing.M) {
	Init()
	m.Run()
}

func TestSuite(t *testing.T) {
	NeedContainers(t)
	for _, staging := range []executor.Staging{executor.Overlay, executor.Copy} {
		t.Run(string(staging), func(t *testing.T) {
			scratch := filepath.Join(Dir(t), "odd, name:")
			suite.Run(t, New(executor.Options{ScratchDir: scratch, Staging: staging}), executor.Info{Backend: "embedded", Staging: staging})
			Check(t, errors.Join(layer.RemoveAll(scratch+"/embedded/installed"), layer.RemoveAll(scratch+"/embedded/frozen")))
			WantTree(t, scratch, Tree{"embedded": Folder})
		})
	}
}

func TestGPUs(t *testing.T) {
	NeedContainers(t)
	suite.RunGPUs(t, func(host gpu.Host) executor.Executor { return New(executor.Options{ScratchDir: Dir(t), GPUs: host}) },
		executor.Info{Backend: "embedded", Staging: executor.Overlay})
}

func TestRealCard(t *testing.T) {
	suite.RunOnARealCard(t, New(executor.Options{ScratchDir: Dir(t)}), executor.Info{Backend: "embedded", Staging: executor.Overlay})
}

func TestSweepSparesLiveContainers(t *testing.T) {
	NeedContainers(t)
	scratch, spec := filepath.Join(Dir(t), "scratch"), executor.Spec{Scope: Scope(t, Dir(t))}
	live, err := New(executor.Options{ScratchDir: scratch}).Start(t.Context(), spec)
	Check(t, err)
	Tree{"embedded/dead/0/work/work/file": "x"}.Write(t, scratch)
	Check(t, os.Chmod(scratch+"/embedded/dead/0/work/work", 0))

	next, err := New(executor.Options{ScratchDir: scratch}).Start(t.Context(), spec)
	Check(t, err)
	Check(t, next.Close())
	left, err := os.ReadDir(scratch + "/embedded")
	Check(t, err)
	Equal(t, len(left), 2) // a folder and its lock
	_, err = live.ReadFile(t.Context(), "/etc/passwd", 1000)
	Check(t, err)
	Check(t, live.Close())
}

func TestScratchInsideARoot(t *testing.T) {
	NeedContainers(t)
	root := Dir(t)
	c, err := New(executor.Options{ScratchDir: root + "/scratch"}).Start(t.Context(), executor.Spec{Scope: Scope(t, root)})
	Check(t, err)
	defer c.Close()
	WantTree(t, root, Tree{"scratch/embedded": Folder})
}
