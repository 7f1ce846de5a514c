package core

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"reflect"

	"understudy/executor"
	"understudy/executor/internal/host"
	"understudy/executor/internal/layer"
	"understudy/gpu"
	"understudy/internal/inode"
	"understudy/policy"
)

// plan is a container as the host would have it now.
type plan struct {
	layout
	trees    []*layer.Tree // like masks; nil for a folder that is not scanned
	reader   host.User     // whose rights on the host the workload has
	warnings []string
}

// layout is all that is fixed when a container starts. One that waits can serve any plan with an equal layout.
type layout struct {
	parent    string // of its scratch folder
	site      Site
	staging   executor.Staging
	user      host.User
	view      *host.View
	masks     []layer.Mask // for each of view.Dirs, and then for each root
	sources   []source     // likewise
	installed []layer.Installed
	denyKey   string // only on a remote site
	hosts     policy.Hosts
	limits    policy.Limits
	loan      gpu.Loan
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
	if p.site, err = e.runtime.Site(ctx, spec.Scope); err != nil {
		return p, err
	}
	if p.reader, err = workloadUser(first); err != nil {
		return p, err
	}
	if p.user = p.reader; p.site.Remote && p.user.UID <= 0 {
		p.user = copyUser
	}
	roots, err := e.scanner.Scan(ctx, spec.Scope, spec.Scope.Tops())
	if err != nil {
		return p, err
	}
	target := host.Target{User: p.user, Image: p.site.Image, Remote: p.site.Remote}
	for _, t := range roots {
		dirs, warnings := t.GitParts()
		target.GitParts, p.warnings = append(target.GitParts, dirs...), append(append(p.warnings, warnings...), t.Warnings()...)
	}
	if p.view, err = host.Look(spec, target); err != nil {
		return p, err
	}
	if p.loan, err = e.lend(ctx, p.site, spec.GPUs); err != nil {
		return p, err
	}
	if p.warnings = append(p.warnings, p.loan.Warnings...); p.site.Image == nil {
		p.loan = showDriver(p.view, p.loan)
	} else {
		p.loan.Mounts = nil // the engine adds the driver's files to an image
	}
	if p.staging, err = e.staging(spec, p.layout); err != nil {
		return p, err
	}
	for _, dir := range p.view.Dirs {
		if !dir.Vet {
			p.add(dir.Path, layer.Mask{Hide: dir.Hide}, nil)
			continue
		}
		trees, err := e.scanner.Scan(ctx, spec.Scope.Over([]string{dir.Path}), []string{dir.Path})
		if err != nil {
			return p, err
		}
		trees[0].Mask = trees[0].Mask.With(dir.Hide)
		p.add(dir.Path, trees[0].Mask, trees[0])
	}
	for _, t := range roots {
		p.add(t.Root, t.Mask, t)
	}
	if p.site.Remote {
		p.denyKey = spec.Scope.DenyKey()
	}
	p.hosts, p.limits = spec.Hosts, spec.Limits
	p.parent, err = e.scratchParent(ctx, p.layout)
	return p, err
}

func rootsKey(spec executor.Spec) string { return fmt.Sprintf("%q", spec.Scope.Tops()) }

func (e *Executor) staging(spec executor.Spec, l layout) (executor.Staging, error) {
	var obstacle string
	if l.site.Remote {
		obstacle = "the engine shares no disk with this server"
	} else if l.view.MountInRoot != "" {
		obstacle = l.view.MountInRoot + " is a mount inside a root"
	}
	_, refused := e.refused.Load(rootsKey(spec))
	switch {
	case e.opts.Staging == executor.Overlay && obstacle != "":
		return "", fmt.Errorf("no overlay can show the roots, since %s; set sandbox.staging to auto or copy", obstacle)
	case e.opts.Staging == executor.Copy || obstacle != "" || refused:
		return executor.Copy, nil
	}
	return executor.Overlay, nil
}

func (p *plan) add(path string, mask layer.Mask, tree *layer.Tree) {
	s := source{path: path}
	if info, err := os.Stat(path); err == nil { // or else the mount fails
		st := inode.Of(info)
		s.dev, s.ino, s.mode = st.Dev, st.Ino, info.Mode()
	}
	p.masks, p.sources, p.trees = append(p.masks, mask), append(p.sources, s), append(p.trees, tree)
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
	if rootless() {
		return host.User{UID: os.Geteuid(), GID: os.Getegid()}, nil
	}
	info, err := os.Stat(root)
	if err != nil {
		return host.User{}, fmt.Errorf("find the root's owner: %w", err)
	}
	return host.User{UID: inode.Of(info).UID, GID: inode.Of(info).GID}, nil
}

// copyUser owns a remote copy where the host's user is root, or has no uid.
var copyUser = host.User{UID: 1000, GID: 1000}

func rootless() bool { return os.Geteuid() != 0 }
