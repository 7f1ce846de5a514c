package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"understudy/executor"
	"understudy/executor/internal/layer"
	"understudy/internal/sys/bounded"
	"understudy/policy"
)

// frozenDir is beside the scratch folders.
const frozenDir = "frozen"

// lasting implements executor.Lasting.
type lasting struct {
	*container
	remains   string
	endWatch  func() bool
	isFull    atomic.Bool  // it has passed its limit on disk
	lastStart atomic.Int64 // of a command since then, in Unix nanoseconds
}

// startLasting plans again while the host makes secrets during the copy.
func (e *Executor) startLasting(ctx context.Context, spec executor.Spec, p plan) (executor.Container, error) {
	const maxTries = 5
	for try := 1; ; try++ {
		c, err := e.start(ctx, p)
		if err == nil {
			return c.asLasting(ctx, spec)
		}
		if _, isExposed := errors.AsType[*executor.ExposedError](err); !isExposed || try == maxTries {
			return nil, err
		}
		installed := p.installed
		if p, err = e.plan(ctx, spec); err != nil {
			return nil, err
		}
		p.installed = installed
	}
}

// freeze puts copies in the place of the plan's trees, for the container in a scratch folder.
func (e *Executor) freeze(ctx context.Context, p *plan, scratch Scratch) error {
	freezer := layer.Freezer{Dir: filepath.Join(p.parent, frozenDir), UID: p.reader.UID, GID: p.reader.GID}
	live := present(p.trees)
	p.trees, p.masks, p.frozen = slices.Clone(p.trees), slices.Clone(p.masks), make([]string, len(p.trees))
	var freezing errgroup.Group
	warnings := make([][]string, len(p.trees))
	for i, t := range p.trees {
		if t == nil {
			continue
		}
		freezing.Go(func() (err error) {
			defer bounded.CatchPanic(&err)
			if t, warnings[i], err = freezer.Freeze(ctx, t, scratch.Dir); err == nil {
				p.trees[i], p.masks[i], p.frozen[i] = t, t.Mask, t.Source()
			}
			return err
		})
	}
	if err := freezing.Wait(); err != nil {
		return err
	}
	p.warnings = append(p.warnings, slices.Concat(warnings...)...)
	return layer.NewGuard(&e.scanner.Watcher, p.scanned, live).Check()
}

// cleanUpTime is what a command has to make room, in a container that is past its limit on disk.
const cleanUpTime = 2 * time.Second

func (c *container) asLasting(ctx context.Context, spec executor.Spec) (_ executor.Container, err error) {
	l := &lasting{container: c}
	if c.layout.staging == executor.Overlay {
		if l.remains, err = c.noteRemains(ctx); err != nil {
			return nil, errors.Join(err, c.Close())
		}
	}
	if spec.Gateway != nil {
		c.ServeGateway(spec.Gateway)
	}
	c.disk.Slow()
	l.endWatch = c.disk.Watch(func() {
		if l.isFull.Store(true); time.Since(time.Unix(0, l.lastStart.Load())) > cleanUpTime {
			c.Stop(policy.LimitDisk)
		}
	})
	return l, nil
}

func (l *lasting) Run(ctx context.Context, cmd executor.Command) (executor.Exit, error) {
	if l.isFull.Swap(false) {
		l.lastStart.Store(time.Now().UnixNano())
	}
	counter, counts := l.process.(OOMCounter)
	var kills uint64
	if counts {
		kills = counter.OOMKills()
	}
	exit, err := l.Client.Run(ctx, cmd)
	if counts && exit.Code != 0 && (cmd.Terminal == nil || exit.Signaled) && counter.OOMKills() > kills {
		exit.Limit = cmp.Or(exit.Limit, policy.LimitMemory)
	}
	return exit, err
}

func (l *lasting) ReadFile(ctx context.Context, path string, limit int64) ([]byte, error) {
	return l.Client.ReadFile(ctx, path, limit)
}

func (l *lasting) Move(ctx context.Context, from, to string) error {
	return l.Client.Move(ctx, from, to)
}

func (l *lasting) Changes(ctx context.Context, opts executor.DiffOptions) (*executor.Diff, error) {
	if !opts.Unpaused {
		resume, err := l.Pause()
		defer resume()
		if err != nil && l.layout.staging == executor.Overlay { // its guest is lost, but not its layers
			err = l.kill()
		}
		if err != nil {
			return nil, fmt.Errorf("nothing was staged: %w", err)
		}
	}
	return layer.Diff(ctx, l.written(ctx), l.elsewhere(ctx), l.since, opts)
}

func (l *lasting) SaveHome(ctx context.Context, to io.Writer, limit int64) error {
	resume, err := l.Pause()
	defer resume()
	if err != nil {
		return err
	}
	home, notOwn := l.home()
	return l.PackHome(ctx, home, notOwn, to, limit)
}

func (l *lasting) LoadHome(ctx context.Context, from io.Reader) error {
	home, notOwn := l.home()
	return l.UnpackHome(ctx, home, notOwn, from)
}

// home returns the container's, and the paths that it is given or can make again.
func (l *lasting) home() (home string, notOwn []string) {
	view := l.layout.view
	for _, item := range view.Env {
		if value, is := strings.CutPrefix(item, "HOME="); is {
			home = value
		}
	}
	notOwn = slices.Concat(l.info.Shown, slices.Collect(maps.Keys(view.Files)), []string{home + "/.cache", home + "/.npm"})
	for _, place := range view.Caches {
		notOwn = append(notOwn, place.Path)
	}
	return home, slices.DeleteFunc(notOwn, func(path string) bool { return !policy.Within(home, path) && !slices.Contains(l.layout.shown(), path) })
}

func (l *lasting) Remains() string { return l.remains }

func (l *lasting) Close() error   { return l.end(false) }
func (l *lasting) Abandon() error { return l.end(l.remains != "") }

func (l *lasting) end(leavesScratch bool) error {
	l.closing.Do(func() {
		l.Hangup() // the watch may be waiting for the guest
		l.endWatch()
		l.closeErr = l.close(leavesScratch)
	})
	return l.closeErr
}
