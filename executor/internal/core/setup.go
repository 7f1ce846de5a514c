package core

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"understudy/executor"
	"understudy/executor/internal/host"
	"understudy/executor/internal/layer"
	"understudy/internal/text"
)

// installedDir is beside the scratch folders, so that an upper folder can be moved there.
const installedDir = "installed"

var keepInstalled = layer.Keeping{Life: 7 * 24 * time.Hour, MaxBytes: 16 << 30, InUse: 24 * time.Hour}

// findInstalled looks for a step's output on top of l.installed.
func (l layout) findInstalled(spec executor.Spec, step executor.Setup) (_ layer.Installed, found bool, err error) {
	// A layer is kept for each folder shown, and may hold a copy of anything that was not denied.
	prior := fmt.Sprintf("%q %q %v %v %v %v", l.shown(), spec.Scope.RulesKey(), l.user, l.staging, l.site.Image, l.site.Remote)
	for _, dir := range l.view.Dirs {
		if dir.Partial { // what a step fetches depends on what it finds
			prior += fmt.Sprintf(" %q %q", dir.Path, dir.Only)
		}
	}
	if n := len(l.installed); n > 0 {
		prior = l.installed[n-1].Dir
	}
	key, err := layer.SetupKey(prior, step)
	if err != nil {
		return layer.Installed{}, false, fmt.Errorf("sandbox.setup: %w", err)
	}
	in, found := layer.FindInstalled(filepath.Join(l.parent, installedDir), key)
	return in, found, nil
}

// install returns the output of each step, and a note on each that it had to wait for.
func (e *Executor) install(ctx context.Context, spec executor.Spec, p plan) (_ []layer.Installed, notes []string, err error) {
	for i, step := range spec.Setup {
		in, found, err := p.findInstalled(spec, step)
		if err == nil && !found {
			var note string
			if note, err = e.installOnce(ctx, spec, i, p.layout, in); err == nil {
				in, found, err = p.findInstalled(spec, step)
			}
			notes = append(notes, note)
		}
		if err != nil {
			return nil, nil, err
		}
		if !found {
			return nil, nil, fmt.Errorf("sandbox.setup: the project changed while %q ran; try again", step.Argv)
		}
		p.installed = append(p.installed, in)
	}
	return p.installed, notes, nil
}

// installOnce runs step i and saves its output as in, unless another call does so first.
func (e *Executor) installOnce(ctx context.Context, spec executor.Spec, i int, base layout, in layer.Installed) (note string, err error) {
	step, began := spec.Setup[i], time.Now()
	if err := os.MkdirAll(filepath.Dir(in.Dir), 0o700); err != nil {
		return "", err
	}
	lock := flock.New(in.Dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return "", err
	}
	defer lock.Close()
	note = fmt.Sprintf("sandbox.setup ran `%s`", text.JoinCommand(step.Argv))
	if _, found, _ := base.findInstalled(spec, step); found {
		return note + " for another call", nil
	}
	spec.Hosts, spec.Lasting, spec.Gateway = step.Hosts, false, nil
	p, err := e.planAgain(ctx, spec, base.site)
	if err != nil {
		return "", err
	}
	p.installed, p.caching = base.installed, p.caching.forSetup(spec, step, p.site)
	c, err := e.start(ctx, p)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	if step.Starting != nil {
		step.Starting()
	}
	stands := standIns(step)
	if err := c.replace(ctx, stands); err != nil {
		return "", fmt.Errorf("sandbox.setup: %w", err)
	}
	exit, err := c.Run(ctx, step.Command)
	if err != nil {
		return "", err
	}
	if exit.Code != 0 {
		return "", &executor.SetupError{Step: i, Exit: exit, Info: c.info}
	}
	if now, _, err := base.findInstalled(spec, step); err != nil || now.Dir != in.Dir { // a key file changed meanwhile
		return note, err
	}
	if err := c.checkNoClash(ctx, step); err != nil {
		return "", err
	}
	if err := c.replace(ctx, onlyInTheChange(stands)); err != nil {
		return "", fmt.Errorf("sandbox.setup: %w", err)
	}
	edited, err := c.keep(ctx, in)
	if err != nil {
		return "", fmt.Errorf("sandbox.setup: keep the output: %w", err)
	}
	edited = slices.DeleteFunc(edited, func(path string) bool { _, stoodIn := stands[path]; return stoodIn })
	if note += fmt.Sprintf(" in %.1f s", time.Since(began).Seconds()); len(edited) > 0 {
		note += fmt.Sprintf("; its edits to %s of the project, such as %s, are dropped", text.Count(len(edited), "file"), edited[0])
	}
	return note, nil
}

// standIns returns all that a step is to find in place of the host's files.
func standIns(step executor.Setup) map[string]executor.Former {
	files := map[string]executor.Former{}
	maps.Copy(files, step.Rewound)
	for path, content := range step.Instead {
		if files[path] = (executor.Former{}); content != nil {
			files[path] = executor.Former{Type: executor.File, Mode: step.Rewound[path].Mode, Content: content}
		}
	}
	return files
}

// replace removes first, since a link may stand where a folder was, or a folder where a file was.
func (c *container) replace(ctx context.Context, files map[string]executor.Former) error {
	paths := slices.Sorted(maps.Keys(files))
	for _, path := range paths {
		if f := files[path]; f.Type == executor.File && f.Mode == 0 { // it keeps its mode
			continue
		} else if err := c.Remove(ctx, path); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return err
		}
	}
	for _, path := range paths {
		if f := files[path]; f.Type == executor.Absent {
			continue
		} else if err := c.Put(ctx, path, f.Type, f.Mode, bytes.NewReader(f.Content)); err != nil {
			return err
		}
	}
	return nil
}

// checkNoClash refuses an output at a path that only the host has. It would be dropped as an edit, and then be missing for all who share the step.
func (c *container) checkNoClash(ctx context.Context, step executor.Setup) error {
	folders := map[string]bool{} // that were, and where the host has a file or a link
	for path, was := range step.Rewound {
		for dir := filepath.Dir(path); was.Type != executor.Absent && !folders[dir]; dir = filepath.Dir(dir) {
			folders[dir] = true
		}
	}
	for path, was := range step.Rewound {
		if _, isKeyed := step.Instead[path]; isKeyed || was.Type != executor.Absent || step.Apart != "" || folders[path] {
			continue
		}
		if info, err := c.Stat(ctx, path); err == nil && info.Type != executor.Absent {
			return fmt.Errorf("sandbox.setup: the change adds %s, which `%s` writes", path, text.JoinCommand(step.Argv))
		}
	}
	return nil
}

// onlyInTheChange returns, as none, the files that would otherwise be kept as a step's output.
func onlyInTheChange(stands map[string]executor.Former) map[string]executor.Former {
	files := map[string]executor.Former{}
	for path := range stands {
		if _, err := os.Lstat(path); err != nil {
			files[path] = executor.Former{}
		}
	}
	return files
}

// keep ends the container, and saves what it wrote as in.
func (c *container) keep(ctx context.Context, in layer.Installed) (edited []string, err error) {
	for _, place := range c.keepCaches(ctx) { // the output does without those
		holder := c.layout.holderOf(place.Path)
		if upper := c.fs.uppers[holder]; upper != "" {
			layer.Empty(upper, place.Path[len(holder):])
		}
	}
	from := layer.Install{Roots: c.written(ctx), Uppers: c.fs.uppers, Kill: c.kill}
	if c.layout.staging == executor.Copy {
		from.Pack = func(paths []string, to io.Writer) error { return c.Pack(ctx, paths, to) }
	} else if err := c.kill(); err != nil {
		return nil, err
	}
	if c.layout.site.Remote {
		from.Home = host.SpareHome
	}
	return in.Save(from)
}
