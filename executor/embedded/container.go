//go:build linux && cgo

package embedded

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runc/libcontainer/specconv"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"understudy/executor"
	"understudy/executor/internal/guest"
	"understudy/executor/internal/host"
	"understudy/executor/internal/layer"
	"understudy/executor/internal/limit"
	"understudy/executor/internal/oci"
)

type container struct {
	*guest.Client

	layout  layout
	scratch scratch
	fs      *rootfs
	runtime *libcontainer.Container
	process *libcontainer.Process // nil unless it was started
	cgroup  cgroups.Manager

	// These are set when it is claimed.
	info    executor.Info
	written []layer.Written
	since   time.Time
	disk    *limit.Disk

	oomKills            uint64
	stopOnce, closeOnce sync.Once
}

func (c *container) Info() executor.Info { return c.info }

// boot starts a container that is yet to be claimed.
func boot(ctx context.Context, l layout) (_ *container, err error) {
	c := &container{layout: l, info: executor.Info{Backend: "embedded", Staging: "overlay"}}
	if c.scratch, err = makeScratch(l.parent); err != nil {
		return nil, err
	}
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// claim begins the container's use, on a plan with its layout.
func (c *container) claim(p plan) (err error) {
	for i, t := range p.trees {
		c.written = append(c.written, layer.Written{Tree: t, Overlay: c.fs.roots[i], Installed: p.installed})
	}
	for _, mask := range p.masks {
		c.info.Hidden = append(c.info.Hidden, mask.Hide...)
	}
	c.info.Warnings = slices.Concat(p.view.Warnings, p.warnings)
	c.info.Shown = slices.AppendSeq(p.shown(), maps.Keys(p.view.Links))
	c.disk = limit.NewDisk(c.scratch.dir, p.limits.Disk)
	c.since, err = layer.Stamp(c.scratch.dir)
	return err
}

func (c *container) start(ctx context.Context) (err error) {
	if c.fs, err = buildRootfs(c.scratch, c.layout); err != nil {
		return fmt.Errorf("lay out the container: %w", err)
	}
	spec := describe(c.fs)
	config, err := specconv.CreateLibcontainerConfig(&specconv.CreateOpts{
		CgroupName: c.scratch.id(), Spec: spec, RootlessEUID: rootless(), RootlessCgroups: true,
	})
	if err != nil {
		return err
	}
	config.Cgroups.Devices = nil // the workload can make no device node, and every mount is nodev
	if c.runtime, err = libcontainer.Create(c.scratch.stateRoot(), c.scratch.id(), config); err != nil {
		return explain(err)
	}

	var ours, theirs [3]*os.File
	for fd := range ours {
		if ours[fd], theirs[fd], err = os.Pipe(); err != nil {
			return err
		}
		if fd == 0 {
			ours[fd], theirs[fd] = theirs[fd], ours[fd]
		}
	}
	defer ours[2].Close()
	process := &libcontainer.Process{
		Init: true, Args: spec.Process.Args, Env: spec.Process.Env, Cwd: spec.Process.Cwd,
		UID: int(spec.Process.User.UID), GID: int(spec.Process.User.GID),
		Stdin: theirs[0], Stdout: theirs[1], Stderr: theirs[2], LogLevel: "2", // errors only
	}
	err = c.runtime.Run(process)
	for _, f := range theirs {
		_ = f.Close()
	}
	if err != nil {
		return errors.Join(explain(err), ours[0].Close(), ours[1].Close())
	}
	c.process = process
	opts := guest.Options{Env: c.layout.view.Env, Hosts: c.layout.hosts, Guest: c.applyLimits(config.Cgroups)}
	if c.Client, err = guest.Dial(ctx, ours[1], ours[0], opts); err != nil && ctx.Err() == nil {
		c.stop()
		said, _ := io.ReadAll(io.LimitReader(ours[2], 2000))
		return explain(fmt.Errorf("%w: %s", err, strings.TrimSpace(string(said))))
	}
	return err
}

func describe(fs *rootfs) *specs.Spec {
	user := fs.layout.user
	spec := oci.Spec(oci.Params{
		Rootfs:   fs.scratch.rootfs(),
		Hostname: host.Hostname,
		User:     specs.User{UID: uint32(user.UID), GID: uint32(user.GID), Umask: &umask},
		Argv:     []string{"/proc/self/exe", guestArg},
		Mounts:   fs.mounts,
		Limits:   fs.layout.limits,
	})
	spec.Linux.MaskedPaths = append(spec.Linux.MaskedPaths, fs.masked...)
	spec.Process.Env = []string{"HOME=/"}
	if rootless() {
		spec.Linux.Namespaces = append(spec.Linux.Namespaces, specs.LinuxNamespace{Type: specs.UserNamespace})
		spec.Linux.UIDMappings = []specs.LinuxIDMapping{{HostID: uint32(user.UID), Size: 1}}
		spec.Linux.GIDMappings = []specs.LinuxIDMapping{{HostID: uint32(user.GID), Size: 1}}
		spec.Process.User.UID, spec.Process.User.GID = 0, 0
		// identity.c needs this one capability to map uid 0, and drops it.
		setfcap := []string{"CAP_SETFCAP"}
		spec.Process.Capabilities = &specs.LinuxCapabilities{Bounding: setfcap, Permitted: setfcap, Effective: setfcap}
		spec.Process.Env = append(spec.Process.Env, "_UNDERSTUDY_UID="+strconv.Itoa(user.UID), "_UNDERSTUDY_GID="+strconv.Itoa(user.GID))
	}
	return spec
}

// stop returns once every process is dead: the kernel reaps a PID namespace before its first process.
func (c *container) stop() {
	c.stopOnce.Do(func() {
		if c.process != nil {
			_ = c.process.Signal(unix.SIGKILL) // it may have exited
			_, _ = c.process.Wait()
		}
		if c.Client != nil {
			c.Hangup()
		}
	})
}

func (c *container) Changes(ctx context.Context, opts executor.DiffOptions) (*executor.Diff, error) {
	if !slices.ContainsFunc(c.written, layer.Written.Touched) { // nothing is to be read, so it need not be dead yet
		c.Hangup()
		return &executor.Diff{}, nil
	}
	c.stop()
	return layer.Diff(ctx, c.written, c.since, opts)
}

func (c *container) Close() (err error) {
	c.closeOnce.Do(func() {
		c.stop()
		if c.runtime != nil {
			err = c.runtime.Destroy()
		}
		err = errors.Join(err, c.scratch.remove())
	})
	return err
}
