package core

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"sync"

	"understudy/executor"
	"understudy/executor/cache"
	"understudy/executor/internal/host"
	"understudy/executor/internal/layer"
	"understudy/executor/internal/shelf"
	"understudy/executor/internal/watch"
	"understudy/gpu"
	"understudy/internal/sys/inode"
	"understudy/policy"
)

// plan is a container as the host would have it now.
type plan struct {
	layout
	trees    []*layer.Tree // like masks; nil for a folder that is not scanned
	reader   host.User     // whose rights on the host the workload has
	warnings []string
	scanned  *watch.Cursor // from before the trees were
	caching  caching
}

// live returns the trees that the container is shown themselves, rather than a copy.
func (p plan) live() []*layer.Tree {
	trees := p.trees
	if p.site.Remote || p.lasting {
		return nil
	} else if p.staging == executor.Copy {
		trees = trees[:len(p.view.Dirs)]
	}
	return present(trees)
}

func present(trees []*layer.Tree) []*layer.Tree {
	return slices.DeleteFunc(slices.Clone(trees), func(t *layer.Tree) bool { return t == nil })
}

// layout is all that is fixed when a container starts.
type layout struct {
	parent    string // of its scratch folder
	site      Site
	staging   executor.Staging
	user      host.User
	view      *host.View
	masks     []layer.Mask // for each of view.Dirs, and then for each root
	sources   []source     // likewise
	installed []layer.Installed
	caches    []cache.Stack // topmost first
	denyKey   string        // only on a remote site
	hosts     policy.Hosts
	limits    policy.Limits
	loan      gpu.Loan

	lasting, gateway bool
	frozen           []string // like masks, in a lasting container: the copy that stands for the folder, or ""
}

// source is a folder of the host's. A mount stays with the inode, whatever takes its path.
type source struct {
	path     string
	dev, ino uint64
	mode     fs.FileMode
}

// serves reports whether a container with this layout can take a plan with another.
// On a far site, what its folders hold is settled only when it is claimed.
func (l layout) serves(o layout) bool {
	if l.site.Far {
		l.masks, l.installed, l.caches = o.masks, o.installed, o.caches
	}
	return reflect.DeepEqual(l, o)
}

// plan leaves out what setup steps have installed, and the caches.
func (e *Executor) plan(ctx context.Context, spec executor.Spec) (plan, error) {
	const maxTries = 5
	for try := 1; ; try++ {
		p, err := e.tryPlan(ctx, spec)
		if !errors.Is(err, layer.ErrOutdated) || try == maxTries {
			return p, err
		}
	}
}

// planAgain is for a plan that is to show what was installed on a site.
func (e *Executor) planAgain(ctx context.Context, spec executor.Spec, on Site) (plan, error) {
	p, err := e.plan(ctx, spec)
	if err == nil && !reflect.DeepEqual(p.site.Image, on.Image) {
		return p, executor.ErrOtherImage
	}
	return p, err
}

func (e *Executor) tryPlan(ctx context.Context, spec executor.Spec) (p plan, err error) {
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
	p.scanned = e.scanner.Watcher.Now()
	kept := sync.OnceValues(func() (shelf.Shelf, error) { return e.shelf(p.site, spec.Scope) })
	scan := layer.ScanOptions{Watch: !p.site.Remote && e.opts.Staging != executor.Copy, Shelf: kept}
	scan.Shared = scan.Watch && rootless() && !spec.Lasting
	p.lasting, p.gateway = spec.Lasting, spec.Gateway != nil
	scanRoots := func() ([]*layer.Tree, error) { return e.scanner.Scan(ctx, spec.Scope, spec.Scope.Shown(), scan) }
	roots, err := scanRoots()
	if err != nil {
		return p, err
	}
	target := host.Target{User: p.user, Image: p.site.Image, Remote: p.site.Remote, Lasting: spec.Lasting}
	for _, t := range roots {
		dirs, warnings := t.GitParts()
		target.GitParts = append(target.GitParts, dirs...)
		target.Secrets = append(target.Secrets, t.Mask.Elsewhere...)
		p.warnings = append(p.warnings, warnings...)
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
	if p.staging, err = e.staging(spec, p.layout, roots); err != nil {
		return p, err
	}
	if p.trees, err = e.scanShown(ctx, spec.Scope, p.view.Dirs, layer.ScanOptions{Watch: !p.site.Remote, Shelf: kept}); err != nil {
		return p, err
	}
	p.trees = append(p.trees, roots...)
	if err := layer.CopyGit(ctx, &e.copier, present(p.trees), scanRoots, kept); err != nil {
		return p, err
	}
	for i, t := range p.trees {
		if t != nil {
			p.add(t.Root, t.Mask)
			p.warnings = append(p.warnings, t.Warnings()...)
			continue
		}
		mask, err := maskOf(ctx, p.view.Dirs[i], kept)
		if err != nil {
			return p, err
		}
		p.add(p.view.Dirs[i].Path, mask)
	}
	if p.site.Remote {
		p.denyKey = spec.Scope.DenyKey()
	}
	p.hosts, p.limits = spec.Hosts, spec.Limits
	p.caching = cachesFor(spec, p, kept)
	p.parent, err = e.scratchParent(ctx, p.layout)
	return p, err
}

// maskOf is for a folder that is not scanned.
func maskOf(ctx context.Context, dir host.Dir, kept func() (shelf.Shelf, error)) (layer.Mask, error) {
	if dir.Partial {
		return layer.Partial(ctx, dir.Path, dir.Only, kept)
	}
	return layer.Mask{}.With(dir.Hide), nil
}

// scanShown returns a tree for each folder whose content is unknown, and nil for the others.
func (e *Executor) scanShown(ctx context.Context, scope *policy.Scope, dirs []host.Dir, scan layer.ScanOptions) ([]*layer.Tree, error) {
	trees := make([]*layer.Tree, len(dirs))
	for i, dir := range dirs {
		if !dir.Vet {
			continue
		}
		scan.Programs = dir.Programs
		scanned, err := e.scanner.Scan(ctx, scope.Over([]string{dir.Path}), []string{dir.Path}, scan)
		if err != nil {
			return nil, err
		}
		if trees[i] = scanned[0]; trees[i].Unwatched != nil {
			return nil, trees[i].Unwatched
		}
		trees[i].Mask = trees[i].Mask.With(dir.Hide)
	}
	return trees, nil
}

func rootsKey(spec executor.Spec) string { return fmt.Sprintf("%q", spec.Scope.Shown()) }

func (e *Executor) staging(spec executor.Spec, l layout, roots []*layer.Tree) (executor.Staging, error) {
	var obstacle string
	for _, t := range roots {
		if t.Unwatched != nil {
			obstacle = t.Unwatched.Error()
		} else if e.opts.Staging == "" && !watch.SeesAllIn(t.Root) {
			obstacle = "another machine can make a secret in " + t.Root + " unnoticed"
		} else if e.opts.Staging == "" && t.IsMostlyShared() {
			obstacle = "many files in " + t.Root + " have another owner or group"
		}
	}
	if l.site.Remote {
		obstacle = "the containers share no disk with this server"
	} else if l.view.MountInRoot != "" {
		obstacle = l.view.MountInRoot + " is a mount inside a root"
	}
	if l.lasting && !l.site.Remote { // its overlays are over copies
		obstacle = ""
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

func (p *plan) add(path string, mask layer.Mask) {
	s := source{path: path}
	if info, err := os.Stat(path); err == nil { // or else the mount fails
		st := inode.Of(info)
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
