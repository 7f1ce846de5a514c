package docker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/volume"

	"understudy/executor/engine"
	"understudy/executor/internal/core"
	"understudy/executor/internal/guest"
	"understudy/executor/internal/layer"
)

func (r *runtime) Remove(ctx context.Context, s core.Scratch, launched core.Process) (err error) {
	if p, ok := launched.(*process); !ok || !p.awaitRemoval(ctx) || r.engine.IsPodman() {
		err = r.removeLabelled(ctx, s.ID())
	}
	if err == nil && r.shared && errors.Is(layer.RemoveAll(s.Dir), fs.ErrPermission) {
		err = r.clear(ctx, s)
	}
	if err != nil {
		return r.engine.Explain(fmt.Errorf("remove %s: %w", s.ID(), err))
	}
	return nil
}

func (p *process) awaitRemoval(ctx context.Context) bool {
	defer p.stopWaiting()
	defer context.AfterFunc(ctx, p.stopWaiting)()
	return <-p.removed == nil
}

// removeLabelled goes by the id of one call, so it cannot touch another's.
func (r *runtime) removeLabelled(ctx context.Context, call string) error {
	label := engine.Labelled(engine.CallLabel + "=" + call)
	containers, err := r.engine.ContainerList(ctx, container.ListOptions{All: true, Filters: label})
	if err != nil {
		return err
	}
	for _, c := range containers {
		err := r.engine.ContainerRemove(ctx, c.ID, container.RemoveOptions{Force: true, RemoveVolumes: true})
		if errdefs.IsConflict(err) { // the engine is at it
			err = <-r.wait(ctx, c.ID, container.WaitConditionRemoved)
		}
		if err != nil && !errdefs.IsNotFound(err) {
			return err
		}
	}
	volumes, err := r.engine.VolumeList(ctx, volume.ListOptions{Filters: label})
	for _, v := range volumes.Volumes {
		if failed := r.engine.VolumeRemove(ctx, v.Name, false); !errdefs.IsNotFound(failed) {
			err = errors.Join(err, failed)
		}
	}
	return err
}

// clear has the engine remove the root-owned files that it left in an overlay's folders.
func (r *runtime) clear(ctx context.Context, s core.Scratch) error {
	image, err := r.withGuest(ctx, s.ID(), "")
	if err != nil {
		return err
	}
	config, hostConfig := r.confined(s, guest.ClearArg)
	config.Image, config.User, config.NetworkDisabled = image.id, "0:0", true
	hostConfig.CapAdd = []string{"DAC_OVERRIDE", "FOWNER"}
	hostConfig.Mounts = []mount.Mount{{Type: mount.TypeBind, Source: s.Dir, Target: guest.ClearDir}}
	made, err := r.engine.ContainerCreate(ctx, config, hostConfig, nil, nil, "")
	if err != nil {
		return err
	}
	if err = r.engine.ContainerStart(ctx, made.ID, container.StartOptions{}); err == nil {
		err = <-r.wait(ctx, made.ID, container.WaitConditionNotRunning)
	}
	return errors.Join(err, r.removeLabelled(ctx, s.ID()))
}
