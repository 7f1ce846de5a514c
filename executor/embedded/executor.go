//go:build linux && cgo

package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"understudy/executor"
	"understudy/executor/internal/host"
	"understudy/executor/internal/layer"
)

// Executor starts containers on this machine.
type Executor struct {
	opts    Options
	scanner layer.Scanner
	swept   sync.Map // the scratch folders that were cleared of dead servers' leftovers
}

// New returns the back end. It does no work until a container is started.
func New(opts Options) *Executor { return &Executor{opts: opts} }

// Start implements executor.Executor.
func (e *Executor) Start(ctx context.Context, spec executor.Spec) (_ executor.Container, err error) {
	p, err := e.plan(ctx, spec)
	if err != nil {
		return nil, err
	}
	c := &container{info: executor.Info{Backend: "embedded", Staging: "overlay", Warnings: p.view.Warnings}}
	if c.scratch, err = e.newScratch(p.sources()); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, c.Close())
		}
	}()
	if c.since, err = layer.Stamp(c.scratch.dir); err != nil {
		return nil, err
	}
	if err := c.start(ctx, p); err != nil {
		return nil, err
	}
	for _, t := range p.trees {
		c.info.Warnings = append(c.info.Warnings, t.Warnings()...)
	}
	return c, nil
}

// plan is all that decides what a container looks like.
type plan struct {
	user  host.User
	view  *host.View
	masks []layer.Mask // one for each of view.Dirs
	trees []*layer.Tree
}

func (e *Executor) plan(ctx context.Context, spec executor.Spec) (p plan, err error) {
	first, err := spec.Scope.Resolve("")
	if err != nil {
		return p, err
	}
	if p.user, err = workloadUser(first); err != nil {
		return p, err
	}
	if p.view, err = host.Look(spec.Scope, spec.Env, p.user); err != nil {
		return p, err
	}
	for _, dir := range p.view.Dirs {
		mask := layer.Mask{Hide: dir.Hide}
		if dir.Vet {
			trees, err := e.scanner.Scan(ctx, spec.Scope.Over([]string{dir.Path}), []string{dir.Path})
			if err != nil {
				return p, err
			}
			mask = trees[0].Mask.With(dir.Hide)
		}
		p.masks = append(p.masks, mask)
	}
	p.trees, err = e.scanner.Scan(ctx, spec.Scope, spec.Scope.Tops())
	return p, err
}

// sources lists the host's folders that the container shows.
func (p plan) sources() []string {
	var dirs []string
	for _, t := range p.trees {
		dirs = append(dirs, t.Root)
	}
	for _, dir := range p.view.Dirs {
		dirs = append(dirs, dir.Path)
	}
	return dirs
}

// workloadUser is the server's user or, under root, the owner of the project.
func workloadUser(root string) (host.User, error) {
	if !rootless() {
		info, err := os.Stat(root)
		if err != nil {
			return host.User{}, fmt.Errorf("find the root's owner: %w", err)
		}
		st := info.Sys().(*syscall.Stat_t)
		return host.User{UID: int(st.Uid), GID: int(st.Gid)}, nil
	}
	return host.User{UID: os.Geteuid(), GID: os.Getegid()}, nil
}

func rootless() bool { return os.Geteuid() != 0 }
