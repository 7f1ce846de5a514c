package docker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"understudy/executor/internal/core"
	"understudy/executor/internal/guest"
	"understudy/internal/sys/bounded"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

// overlayFailure matches the ways in which engines say that an overlay volume did not mount.
var overlayFailure = lazy.Compile(`failed to mount local volume|mounting volume`)

// process is a container on the engine.
type process struct {
	runtime    *runtime
	id         string
	image      derived
	skeleton   []byte // unless the image has it
	unenforced []policy.Limit
	client     *guest.Client

	removed     <-chan error // once the engine has removed it and its volumes
	stopWaiting context.CancelFunc
	layerBytes  int64
	diskLimit   bool
}

func (p *process) Guest() *guest.Client       { return p.client }
func (p *process) Unenforced() []policy.Limit { return p.unenforced }

func (p *process) start(ctx context.Context, b core.Blueprint, config *container.Config, hostConfig *container.HostConfig) (err error) {
	e := p.runtime.engine
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	steps, end := toTheEnd(ctx)
	defer end()
	made, err := e.ContainerCreate(steps, config, hostConfig, nil, nil, b.Scratch.ID())
	if err != nil {
		return err
	}
	if p.id = made.ID; p.skeleton != nil {
		if err := e.CopyToContainer(steps, p.id, "/", bytes.NewReader(p.skeleton), overwrite); err != nil {
			return err
		}
	}
	stdio, err := p.attach(steps)
	if err != nil { // Podman sets a container up here, and says why it could not only to a start
		return cmp.Or(e.ContainerStart(steps, p.id, container.StartOptions{}), err)
	}
	var waiting context.Context
	waiting, p.stopWaiting = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			stdio.Close()
			p.stopWaiting()
		}
	}()
	defer context.AfterFunc(steps, p.stopWaiting)()
	p.removed = p.runtime.wait(waiting, p.id, container.WaitConditionRemoved)
	if err := e.ContainerStart(steps, p.id, container.StartOptions{}); err != nil {
		return err
	}

	stdout, w := io.Pipe()
	said := make(chan string, 1)
	go func() {
		stderr := bounded.Head{Limit: 2000}
		_, err := stdcopy.StdCopy(w, &stderr, stdio.Reader)
		said <- strings.TrimSpace(string(stderr.Kept))
		_ = w.CloseWithError(err)
	}()
	b.Guest.Explain = func(err error) error {
		select {
		case text := <-said:
			if text != "" {
				err = fmt.Errorf("%w: %s", err, text)
			}
		default:
		}
		if name := p.runtime.opts.Runtime; name != "" {
			err = fmt.Errorf("%w; under %s, passing sandbox.memory or sandbox.pids can end the whole container", err, name)
		}
		return e.Explain(err)
	}
	p.client, err = guest.Dial(ctx, stdout, stdin{stdio}, b.Guest)
	return err
}

// attach heeds ctx, as the client library does not once it has connected.
func (p *process) attach(ctx context.Context) (types.HijackedResponse, error) {
	var stdio types.HijackedResponse
	attached := make(chan error)
	go func() {
		var err error
		stdio, err = p.runtime.engine.ContainerAttach(ctx, p.id, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
		select {
		case attached <- err:
		case <-ctx.Done():
			if err == nil {
				stdio.Close()
			}
		}
	}()
	select {
	case err := <-attached:
		return stdio, err
	case <-ctx.Done():
		return types.HijackedResponse{}, ctx.Err()
	}
}

type stdin struct{ types.HijackedResponse }

func (s stdin) Write(p []byte) (int, error) { return s.Conn.Write(p) }
func (s stdin) Close() error                { return s.Conn.Close() }

// wait asks the engine at once, and gives its answer later. A container that is gone meets every condition.
func (r *runtime) wait(ctx context.Context, id string, condition container.WaitCondition) <-chan error {
	met, failed := r.engine.ContainerWait(ctx, id, condition)
	answer := make(chan error, 1)
	go func() {
		select {
		case result := <-met:
			if result.Error != nil && result.Error.Message != "" {
				answer <- errors.New(result.Error.Message)
			}
		case err := <-failed:
			if !errdefs.IsNotFound(err) {
				answer <- err
			}
		}
		close(answer)
	}()
	return answer
}

func (p *process) Kill() error {
	ctx, cancel := context.WithTimeout(context.Background(), stepTimeout)
	defer cancel()
	p.client.Hangup()
	_ = p.runtime.engine.ContainerKill(ctx, p.id, "KILL") // it may have exited
	err := <-p.runtime.wait(ctx, p.id, container.WaitConditionNotRunning)
	if err == nil {
		return nil
	}
	if _, gone := p.runtime.engine.ContainerInspect(ctx, p.id); errdefs.IsNotFound(gone) { // to Podman, that is a failure to wait
		return nil
	}
	return p.runtime.engine.Explain(err)
}

// LayerBytes returns the last figure if the engine gives none.
func (p *process) LayerBytes() int64 {
	ctx, cancel := context.WithTimeout(context.Background(), stepTimeout)
	defer cancel()
	if about, _, err := p.runtime.engine.ContainerInspectWithRaw(ctx, p.id, true); err == nil && about.SizeRw != nil {
		p.layerBytes = *about.SizeRw
	} else if err == nil {
		p.cannotCountDisk()
	}
	return p.layerBytes
}

func (p *process) cannotCountDisk() {
	if p.diskLimit {
		p.diskLimit, p.unenforced = false, append(p.unenforced, policy.LimitDisk)
	}
}

// snapshotAfter is how much a call must have sent for a new snapshot to pay.
const snapshotAfter = 256 << 10

// Loaded keeps the copy as an image, for the next container to start from. No command
// can have touched it: if the engine does not confirm the snapshot, none runs.
func (p *process) Loaded(ctx context.Context, sentBytes int64) error {
	if sentBytes == 0 || p.skeleton != nil || p.image.snapshot && sentBytes < snapshotAfter {
		return nil
	}
	if _, err := p.runtime.commit(ctx, p.id, p.image.tag, layerLabel(kindSnapshot)); err != nil {
		return p.runtime.engine.Explain(fmt.Errorf("the engine could not keep it; `understudy images prune` makes room (%w)", err))
	}
	return nil
}
