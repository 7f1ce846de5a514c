//go:build linux && cgo

package embedded

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"syscall"

	"understudy/executor"
	"understudy/executor/internal/host"
	"understudy/executor/internal/layer"
	"understudy/policy"
)

// plan is a container as the host would have it now.
type plan struct {
	layout
	trees    []*layer.Tree
	warnings []string
}

// layout is all that is fixed when a container starts. One that waits can serve any plan with an equal layout.
type layout struct {
	parent    string // of its scratch folder
	user      host.User
	view      *host.View
	masks     []layer.Mask // for each of view.Dirs, and then for each root
	sources   []source     // likewise
	installed []layer.Installed
	hosts     policy.Hosts
	limits    policy.Limits
}

// source is a folder of the host's. A mount stays with the inode, whatever takes its path.
type source struct {
	path     string
	dev, ino uint64
	mode     fs.FileMode
}

func (l layout) equal(o layout) bool { return reflect.DeepEqual(l, o) }

// plan leaves out what setup steps have installed.
func (e *Executor) plan(ctx context.Context, spec executor.Spec) (p plan, err error) {
	first, err := spec.Scope.Resolve("")
	if err != nil {
		return p, err
	}
	if p.user, err = workloadUser(first); err != nil {
		return p, err
	}
	if p.trees, err = e.scanner.Scan(ctx, spec.Scope, spec.Scope.Tops()); err != nil {
		return p, err
	}
	var gitParts []string
	for _, t := range p.trees {
		dirs, warnings := t.GitParts()
		gitParts, p.warnings = append(gitParts, dirs...), append(append(p.warnings, warnings...), t.Warnings()...)
	}
	if p.view, err = host.Look(spec, p.user, gitParts); err != nil {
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
		p.add(dir.Path, mask)
	}
	for _, t := range p.trees {
		p.add(t.Root, t.Mask)
	}
	p.hosts, p.limits = spec.Hosts, spec.Limits
	p.parent, err = e.scratchParent(p.shown())
	return p, err
}

func (p *plan) add(path string, mask layer.Mask) {
	s := source{path: path}
	if info, err := os.Stat(path); err == nil { // or else the mount fails
		st := info.Sys().(*syscall.Stat_t)
		s.dev, s.ino, s.mode = st.Dev, st.Ino, info.Mode()
	}
	p.masks, p.sources = append(p.masks, mask), append(p.sources, s)
}

// shown lists the host's folders that the container shows.
func (l layout) shown() (dirs []string) {
	for _, s := range l.sources {
		dirs = append(dirs, s.path)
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
