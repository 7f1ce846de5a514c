//go:build linux

package docker

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/volume"

	"understudy/executor"
	"understudy/executor/engine"
	"understudy/executor/engine/enginetest"
	"understudy/executor/internal/layer"
	"understudy/executor/internal/suite"
	"understudy/gpu"
	. "understudy/internal/dev/testkit"
	"understudy/internal/state"
)

func TestMain(m *testing.M) {
	Init()
	m.Run()
}

// newBackend checks at the end that it left nothing behind.
func newBackend(t *testing.T, opts Options) executor.Executor {
	opts.ScratchDir = filepath.Join(Dir(t), `odd, name:\`)
	backend := New(opts)
	t.Cleanup(func() {
		Check(t, backend.Close())
		Check(t, errors.Join(layer.RemoveAll(opts.ScratchDir+"/docker/installed"), layer.RemoveAll(opts.ScratchDir+"/docker/frozen")))
		left, _ := os.ReadDir(opts.ScratchDir + "/docker")
		Equal(t, len(left), 0)
	})
	return backend
}

func TestSlowSuite(t *testing.T) {
	stagings := []executor.Staging{executor.Overlay}
	if IsLong() { // the remote engine below is given a copy too
		stagings = append(stagings, executor.Copy)
	}
	for _, staging := range stagings {
		t.Run(string(staging), func(t *testing.T) {
			enginetest.Near(t)
			backend := newBackend(t, Options{Options: executor.Options{Staging: staging}, Runtime: os.Getenv("TEST_DOCKER_RUNTIME")})
			suite.Run(t, backend, executor.Info{Backend: "docker", Staging: staging})
		})
	}
	t.Run("remote", func(t *testing.T) {
		enginetest.Far(t)
		suite.Run(t, newBackend(t, Options{Image: enginetest.Image()}), executor.Info{Backend: "docker", Staging: executor.Copy, Image: enginetest.Image()})
	})
}

func TestGPUs(t *testing.T) {
	enginetest.Near(t)
	for _, image := range []string{"", enginetest.Image()} {
		suite.RunGPUs(t, func(host gpu.Host) executor.Executor {
			return newBackend(t, Options{Options: executor.Options{GPUs: host}, Image: image})
		}, executor.Info{Backend: "docker", Staging: executor.Overlay, Image: image})
	}
	enginetest.Far(t)
	for id, why := range map[string]string{"0000:41:00.0": "must be the UUID", "GPU-1234": "container toolkit"} {
		_, err := newBackend(t, Options{Image: enginetest.Image()}).Start(t.Context(), executor.Spec{Scope: Scope(t, Dir(t)), GPUs: []string{id}})
		WantError(t, err, why)
	}
}

// box is a container that a test runs scripts in.
type box struct {
	executor.Container
	t    *testing.T
	root string
}

func start(t *testing.T, backend executor.Executor, root string) box {
	t.Helper()
	c, err := backend.Start(t.Context(), executor.Spec{Scope: Scope(t, root), Env: []string{"PATH=" + os.Getenv("PATH")}})
	Check(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return box{c, t, root}
}

func (b box) run(argv ...string) string {
	b.t.Helper()
	var out bytes.Buffer
	exit, err := b.Run(b.t.Context(), executor.Command{Argv: argv, Dir: b.root, Stdout: &out, Stderr: &out})
	if Check(b.t, err); exit.Code != 0 {
		b.t.Fatalf("%q: exit code %d\n%s", argv, exit.Code, out.String())
	}
	return out.String()
}

func (b box) sh(script string) string {
	b.t.Helper()
	return b.run("sh", "-ec", script)
}

func (b box) changed() (paths []string, err error) {
	diff, err := b.Changes(b.t.Context(), executor.DiffOptions{MaxFileBytes: 1 << 20, Save: state.Digest})
	if err != nil {
		return nil, err
	}
	for _, e := range diff.Entries {
		paths = append(paths, e.Path)
	}
	return paths, nil
}

// calls returns the ids of the calls that have a scratch folder.
func calls(t *testing.T, scratch string) (ids []string) {
	entries, err := os.ReadDir(scratch + "/docker")
	Check(t, err)
	for _, e := range entries {
		if e.IsDir() {
			ids = append(ids, "understudy-"+e.Name())
		}
	}
	return ids
}

// onEngine counts a call's containers and volumes.
func onEngine(t *testing.T, e *engine.Engine, call string) (containers, volumes int) {
	label := engine.Labelled(engine.CallLabel + "=" + call)
	cs, err := e.ContainerList(t.Context(), container.ListOptions{All: true, Filters: label})
	Check(t, err)
	vs, err := e.VolumeList(t.Context(), volume.ListOptions{Filters: label})
	Check(t, err)
	return len(cs), len(vs.Volumes)
}

func TestNothingIsLeftAndTheSweepSparesTheLiving(t *testing.T) {
	enginetest.Near(t)
	e, root := enginetest.Connect(t), Dir(t)
	Tree{"a": "", "b": ""}.Write(t, root)
	opts := Options{Options: executor.Options{ScratchDir: Dir(t)}}
	live := start(t, New(opts), root)
	live.sh(`rm a b`)
	call := calls(t, opts.ScratchDir)[0]

	// A server that was killed between making a container and starting it.
	dead := "dead" + call
	Tree{"docker/" + dead: Folder}.Write(t, opts.ScratchDir)
	labels := map[string]string{engine.CallLabel: "understudy-" + dead}
	_, err := e.ContainerCreate(t.Context(), &container.Config{Image: enginetest.Image(), Cmd: []string{"true"}, Labels: labels}, nil, nil, nil, "")
	Check(t, err)
	_, err = e.VolumeCreate(t.Context(), volume.CreateOptions{Labels: labels})
	Check(t, err)

	Check(t, start(t, New(opts), root).Close())
	containers, volumes := onEngine(t, e, "understudy-"+dead)
	Equal(t, containers+volumes, 0)
	containers, volumes = onEngine(t, e, call)
	Equal(t, containers == 1 && volumes > 0, true)
	live.sh(`true`)

	Check(t, live.Close())
	containers, volumes = onEngine(t, e, call)
	Equal(t, containers+volumes, 0)
	WantTree(t, opts.ScratchDir, Tree{"docker": Folder})
}
