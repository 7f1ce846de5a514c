package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"understudy/executor"
	"understudy/executor/cache"
	"understudy/executor/internal/guest"
	"understudy/executor/internal/layer"
	"understudy/executor/internal/limit"
	"understudy/executor/internal/shelf"
	"understudy/executor/internal/watch"
	"understudy/internal/sys/bounded"
	"understudy/policy"
)

type container struct {
	*guest.Client

	runtime Runtime
	layout  layout
	scratch Scratch
	fs      *rootfs
	process Process     // nil unless it was launched
	expiry  *time.Timer // while it waits to be claimed
	release func()      // lets its masks' layers be collected

	// These are set when it is claimed.
	info    executor.Info
	trees   []*layer.Tree
	sent    layer.Versions
	since   time.Time
	disk    *limit.Disk
	guard   *layer.Guard
	witness *layer.Witness
	plan    plan
	over    chan struct{} // closed with it

	cutShort bool // a command or a move did not end by itself, and may have gone on after its last word
	ran      commands
	oomKills uint64
	kill     func() error
	closing  sync.Once
	closeErr error
}

func (c *container) Info() executor.Info { return c.info }

// boot starts a container that is yet to be claimed. For a lasting one, it freezes the plan.
func (e *Executor) boot(ctx context.Context, p *plan) (_ *container, err error) {
	l := p.layout
	c := &container{runtime: e.runtime, layout: l, fs: &rootfs{}, over: make(chan struct{})}
	if c.release, err = l.hold(); err != nil {
		return nil, err
	}
	if c.scratch, err = makeScratch(l.parent); err != nil {
		c.release()
		return nil, err
	}
	if l.lasting {
		if err := e.freeze(ctx, p, c.scratch); err != nil {
			return nil, errors.Join(err, c.Close())
		}
		c.layout = p.layout
	}
	var checking errgroup.Group
	checking.Go(func() error { return checkCaches(l.caches) })
	launchErr := c.launch(ctx)
	if err := cmp.Or(checking.Wait(), launchErr); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// hold keeps the layers of the masks and the caches from being collected.
func (l layout) hold() (release func(), err error) {
	var kept []string
	for _, mask := range l.masks {
		kept = append(kept, mask.Layers...)
	}
	for _, s := range l.caches {
		for _, one := range s.Layers {
			kept = append(kept, one.Dir)
		}
	}
	return shelf.Hold(kept)
}

// adopt gives a container that has waited the layout of the plan that it serves.
func (c *container) adopt(l layout) error {
	release, err := l.hold()
	if err != nil {
		return err
	}
	c.release()
	c.layout, c.release = l, release
	return checkCaches(l.caches)
}

func (c *container) launch(ctx context.Context) (err error) {
	l := c.layout
	b := Blueprint{
		Site: l.site, Scratch: c.scratch, User: l.user, Limits: l.limits, View: l.view, DenyKey: l.denyKey, Loan: l.loan,
		Guest: guest.Options{
			Env: l.view.Env, Hosts: l.hosts, Lingers: l.staging == executor.Copy, Renames: l.staging == executor.Overlay, Lasting: l.lasting, Gateway: l.gateway,
		},
	}
	if l.site.Remote {
		b.Copied = l.shown()
	} else if c.fs, err = buildRootfs(c.scratch, l); err != nil {
		return fmt.Errorf("lay out the container: %w", err)
	}
	b.Mounts, b.Masked = c.fs.mounts, c.fs.masked
	process, err := c.runtime.Launch(ctx, b)
	if err != nil {
		return err
	}
	c.process, c.Client, c.kill = process, process.Guest(), sync.OnceValue(process.Kill)
	return nil
}

// claim begins the container's use, on a plan with its layout.
func (c *container) claim(ctx context.Context, p plan, watcher *watch.Watcher) (err error) {
	if vouched, ok := c.process.(Vouched); ok {
		if err := vouched.Vouch(ctx); err != nil {
			return err
		}
	}
	c.trees = p.trees[len(p.view.Dirs):]
	for _, t := range c.trees {
		t.Pin()
	}
	c.info = executor.Info{
		Backend: p.site.Backend, Staging: p.staging, GPUs: p.loan.IDs,
		Warnings: slices.Concat(p.view.Warnings, p.warnings), Shown: slices.AppendSeq(p.shown(), maps.Keys(p.view.Links)),
	}
	if p.site.Image != nil {
		c.info.Image, c.info.ImageID = p.site.Image.Name, p.site.Image.ID
	}
	for _, mask := range p.masks {
		c.info.Hidden = append(c.info.Hidden, mask.Hide...)
	}
	if c.since, err = layer.Stamp(c.scratch.Dir); err != nil {
		return err
	}
	if p.staging == executor.Copy {
		if err := c.load(ctx, p); err != nil {
			return fmt.Errorf("copy the project to the container: %w", err)
		}
	}
	var layerBytes func() int64
	if layered, ok := c.process.(Layered); ok && p.site.Image != nil {
		layerBytes = layered.LayerBytes
	}
	if c.disk = limit.NewDisk(c.scratch.Dir, p.limits.Disk, layerBytes); p.staging == executor.Copy {
		c.disk.Discount()
	}
	if p.site.Far {
		c.disk.Slow()
	}
	c.info.Unenforced = c.process.Unenforced()
	if c.plan = p; p.lasting { // it sees nothing of what the host does
		return nil
	}
	c.guard = layer.NewGuard(watcher, p.scanned, p.live())
	c.Gate(c.guard.Check)
	go func() {
		defer bounded.CatchPanic(nil)
		if c.guard.Keep(c.over) != nil {
			c.Hangup()
		}
	}()
	if p.staging == executor.Copy {
		watcher = nil
	}
	c.witness = layer.NewWitness(watcher, c.trees, c.sent, c.since)
	go func() {
		defer bounded.CatchPanic(nil)
		c.witness.Keep(c.over)
	}()
	return nil
}

// ReadFile implements executor.Files. What is read may be written next.
func (c *container) ReadFile(ctx context.Context, path string, limit int64) ([]byte, error) {
	content, err := c.Client.ReadFile(ctx, path, limit)
	if err == nil {
		c.witness.Remember(path)
	}
	return content, err
}

// mayCopySecrets runs what can copy any file. If a new secret cuts that short, all that the container wrote is in doubt.
func (c *container) mayCopySecrets(call func() error) error {
	if err := c.guard.Check(); err != nil {
		return err
	}
	err := call()
	if err == nil { // its answer has passed the gate
		return nil
	}
	c.cutShort = c.cutShort || !c.Alive()
	return err
}

// Move implements executor.Files.
func (c *container) Move(ctx context.Context, from, to string) error {
	return c.mayCopySecrets(func() error { return c.Client.Move(ctx, from, to) })
}

// killed is the exit code after SIGKILL.
const killed = 137

// Run implements executor.Container.
func (c *container) Run(ctx context.Context, cmd executor.Command) (executor.Exit, error) {
	exit, err := c.runWatched(ctx, cmd)
	if err == nil && exit.Code != 0 && c.expiry != nil { // it was started ahead, and its caches were last looked at then
		if damaged := cache.Damaged(c.layout.caches); len(damaged) > 0 {
			err = errors.Join(executor.ErrDamagedCache, c.plan.caching.project.Drop(damaged))
		}
	}
	c.ran.add(exit, err)
	return exit, err
}

// runWatched adds what only the server can see: the disk, and the kills of the cgroup.
func (c *container) runWatched(ctx context.Context, cmd executor.Command) (executor.Exit, error) {
	endWatch := c.disk.Watch(func() { c.Stop(policy.LimitDisk) })
	var exit executor.Exit
	err := c.mayCopySecrets(func() (err error) {
		exit, err = c.Client.Run(ctx, cmd)
		return err
	})
	if endWatch() {
		exit.Limit, exit.Code = policy.LimitDisk, cmp.Or(exit.Code, killed)
	}
	counter, ok := c.process.(OOMCounter)
	if _, exposed := errors.AsType[*executor.ExposedError](err); !ok || exposed {
		return exit, err
	}
	if kills := counter.OOMKills(); kills > c.oomKills {
		if c.oomKills = kills; err != nil && ctx.Err() == nil { // the kernel chose the guest
			exit.Code, err = killed, nil
		}
		if exit.Code != 0 {
			exit.Limit = policy.LimitMemory
		}
	}
	return exit, err
}

// written returns the record of each root. An overlay's may be read only once the container is dead.
func (c *container) written(ctx context.Context) (all []layer.Written) {
	beside := c.beside(ctx)
	for i, t := range c.trees {
		w := layer.Written{Tree: t, Record: layer.Copy{Context: ctx, Guest: c.Client}, Installed: c.layout.installed, Sent: c.sent, Witness: c.witness, Beside: beside}
		if c.layout.staging == executor.Overlay {
			w.Record, w.Sent = c.fs.roots[i], t.Mask.Shared
		}
		all = append(all, w)
	}
	return all
}

// beside returns the records of the host's folders outside the roots, but for toolchains.
func (c *container) beside(ctx context.Context) (all []layer.Elsewhere) {
	for _, dir := range c.layout.view.Dirs {
		switch {
		case !dir.Vet:
		case c.layout.site.Remote:
			all = append(all, layer.Elsewhere{Path: dir.Path, Record: layer.Copy{Context: ctx, Guest: c.Client}})
		case c.fs.uppers[dir.Path] != "":
			all = append(all, layer.Elsewhere{Path: dir.Path, Record: layer.Folder(c.fs.uppers[dir.Path])})
		}
	}
	return all
}

// elsewhere returns the records of the folders outside the roots that a file may have been moved to.
func (c *container) elsewhere(ctx context.Context) (all []layer.Elsewhere) {
	for _, dir := range c.layout.view.Writable {
		e := layer.Elsewhere{Path: dir, Record: layer.Copy{Context: ctx, Guest: c.Client}, Skip: c.layout.shown()}
		if !c.layout.site.Remote {
			e.Record = layer.Folder(cmp.Or(c.fs.uppers[dir], c.scratch.Rootfs()+dir))
		}
		all = append(all, e)
	}
	return all
}

func (c *container) Changes(ctx context.Context, opts executor.DiffOptions) (*executor.Diff, error) {
	defer c.Hangup()
	if c.layout.staging == executor.Copy { // only its guest can tell
		defer c.keepCaches(ctx)
	} else {
		if !slices.ContainsFunc(c.fs.roots, layer.Overlay.Touched) { // nothing is to be read, so it need not be dead yet
			return &executor.Diff{}, nil
		}
		if err := c.kill(); err != nil {
			return nil, fmt.Errorf("nothing was staged, since the container may still be writing: %w", err)
		}
	}
	if err := c.guard.Check(); err != nil && (c.cutShort || c.layout.staging == executor.Copy) {
		return nil, err
	}
	return layer.Diff(ctx, c.written(ctx), c.elsewhere(ctx), c.since, opts)
}

// removeTimeout bounds the wait for a runtime that does not answer.
const removeTimeout = time.Minute

func (c *container) Close() error {
	c.closing.Do(func() { c.closeErr = c.close(false) })
	return c.closeErr
}

func (c *container) close(leavesScratch bool) (err error) {
	if c.process != nil {
		c.keepCaches(context.Background())
		_ = c.kill() // Remove meets the same cause
	}
	ctx, cancel := context.WithTimeout(context.Background(), removeTimeout)
	defer cancel()
	if leavesScratch {
		err = c.scratch.lock.Close()
	} else {
		err = c.scratch.remove(ctx, c.runtime, c.process)
	}
	close(c.over)
	c.release()
	for _, t := range c.trees {
		t.Unpin()
	}
	return err
}
