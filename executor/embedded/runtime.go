//go:build linux && cgo

package embedded

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runc/libcontainer/configs"
	"github.com/opencontainers/runc/libcontainer/specconv"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"understudy/executor/internal/core"
	"understudy/executor/internal/guest"
	"understudy/executor/internal/host"
	"understudy/executor/internal/oci"
	"understudy/gpu"
	"understudy/policy"
)

func rootless() bool { return os.Geteuid() != 0 }

func stateRoot(s core.Scratch) string { return filepath.Join(s.Dir, "runtime") }

func (runtime) Site(context.Context, *policy.Scope) (core.Site, error) {
	return core.Site{Backend: "embedded", Volatile: true}, nil
}

// Remove has only cgroups to remove: a container dies with its server.
func (runtime) Remove(_ context.Context, s core.Scratch, p core.Process) error {
	if p != nil {
		return p.(*process).container.Destroy()
	}
	if c, err := libcontainer.Load(stateRoot(s), s.ID()); err == nil {
		_ = c.Destroy()
	}
	return nil
}

type process struct {
	container  *libcontainer.Container
	first      *libcontainer.Process
	client     *guest.Client
	cgroup     cgroups.Manager // nil unless it limits memory
	unenforced []policy.Limit
}

func (p *process) Guest() *guest.Client       { return p.client }
func (p *process) Unenforced() []policy.Limit { return p.unenforced }

// Kill waits only for the guest: the kernel reaps a PID namespace before its first process.
func (p *process) Kill() error {
	_ = p.first.Signal(unix.SIGKILL) // it may have exited
	_, _ = p.first.Wait()
	if p.client != nil {
		p.client.Hangup()
	}
	return nil
}

var converting sync.Mutex

// convert gives each config its own devices: specconv shares one list, and writes to it for a user namespace.
func convert(spec *specs.Spec, name string) (*configs.Config, error) {
	converting.Lock()
	defer converting.Unlock()
	config, err := specconv.CreateLibcontainerConfig(&specconv.CreateOpts{CgroupName: name, Spec: spec, RootlessEUID: rootless(), RootlessCgroups: true})
	if err != nil {
		return nil, err
	}
	for i, device := range config.Devices {
		config.Devices[i] = new(*device)
	}
	config.Cgroups.Devices = nil // the workload can make no device node, and every mount is nodev
	return config, nil
}

func (runtime) Launch(ctx context.Context, b core.Blueprint) (core.Process, error) {
	spec, err := describe(b)
	if err != nil {
		return nil, err
	}
	config, err := convert(spec, b.Scratch.ID())
	if err != nil {
		return nil, err
	}
	p := &process{}
	if p.container, err = libcontainer.Create(stateRoot(b.Scratch), b.Scratch.ID(), config); err != nil {
		return nil, explain(err)
	}

	var ours, theirs [3]*os.File
	for fd := range ours {
		if ours[fd], theirs[fd], err = os.Pipe(); err != nil {
			for _, f := range slices.Concat(ours[:fd], theirs[:fd]) {
				_ = f.Close()
			}
			return nil, err
		}
		if fd == 0 {
			ours[fd], theirs[fd] = theirs[fd], ours[fd]
		}
	}
	defer ours[2].Close()
	p.first = &libcontainer.Process{
		Init: true, Args: spec.Process.Args, Env: spec.Process.Env, Cwd: spec.Process.Cwd,
		UID: int(spec.Process.User.UID), GID: int(spec.Process.User.GID),
		Stdin: theirs[0], Stdout: theirs[1], Stderr: theirs[2], LogLevel: "2", // errors only
	}
	err = p.container.Run(p.first)
	for _, f := range theirs {
		_ = f.Close()
	}
	if err != nil {
		return nil, errors.Join(explain(err), ours[0].Close(), ours[1].Close())
	}
	b.Guest.Guest = p.applyLimits(config.Cgroups, b.Limits)
	if p.client, err = guest.Dial(ctx, ours[1], ours[0], b.Guest); err != nil {
		if _ = p.Kill(); ctx.Err() != nil {
			return nil, err
		}
		said, _ := io.ReadAll(io.LimitReader(ours[2], 2000))
		return nil, explain(fmt.Errorf("%w: %s", err, strings.TrimSpace(string(said))))
	}
	return p, nil
}

func describe(b core.Blueprint) (*specs.Spec, error) {
	for i, m := range b.Mounts {
		// libcontainer passes mounts on as JSON, which would mangle such a name.
		if !utf8.ValidString(m.Destination) {
			b.Mounts[i].Destination = "/.mount" + strconv.Itoa(i)
			if err := os.Symlink(m.Destination, b.Scratch.Rootfs()+b.Mounts[i].Destination); err != nil {
				return nil, err
			}
		}
	}
	user := b.User
	spec := oci.Spec(oci.Params{
		Rootfs:   b.Scratch.Rootfs(),
		Hostname: host.Hostname,
		User:     specs.User{UID: uint32(user.UID), GID: uint32(user.GID), Umask: &core.Umask},
		Argv:     []string{"/proc/self/exe", guest.Arg},
		Mounts:   b.Mounts,
		Masked:   b.Masked,
		Limits:   b.Limits,
	})
	spec.Process.Env = []string{"HOME=/"}
	if parent := delegated(); parent != "" {
		spec.Linux.CgroupsPath = filepath.Join(parent, b.Scratch.ID())
	}
	lend(b.Loan, spec)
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
	return spec, nil
}

// lend adds the cards' nodes, and a sysfs, in which drivers look them up. An ordinary user cannot make a node, and binds the host's.
func lend(loan gpu.Loan, spec *specs.Spec) {
	if len(loan.Devices) > 0 {
		spec.Mounts = append(spec.Mounts, specs.Mount{Destination: "/sys", Type: "sysfs", Source: "sysfs", Options: []string{"ro", "nosuid", "noexec", "nodev"}})
		spec.Linux.MaskedPaths = append(spec.Linux.MaskedPaths, oci.SysMasks...)
	}
	for _, d := range loan.Devices {
		if rootless() {
			spec.Mounts = append(spec.Mounts, specs.Mount{Destination: d.Path, Source: d.HostPath, Options: []string{"bind"}})
		} else {
			spec.Linux.Devices = append(spec.Linux.Devices, d.LinuxDevice)
		}
	}
}
