package docker

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"understudy/executor"
	"understudy/executor/engine"
	"understudy/executor/internal/core"
	"understudy/executor/internal/guest"
	"understudy/executor/internal/host"
	"understudy/executor/internal/limit"
	"understudy/executor/internal/oci"
	"understudy/policy"
)

const (
	stepTimeout = 2 * time.Minute
	stepGrace   = 10 * time.Second
)

// toTheEnd lets a request outlast its call for a while: once abandoned, the engine would carry it out unseen.
func toTheEnd(ctx context.Context) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(stepGrace, cancel) })
	return longer, func() {
		stop()
		cancel()
	}
}

func (r *runtime) Launch(ctx context.Context, b core.Blueprint) (core.Process, error) {
	p, err := r.launch(ctx, b)
	if errdefs.IsNotFound(err) && r.removeLabelled(ctx, b.Scratch.ID()) == nil { // its image was pruned in between
		p, err = r.launch(ctx, b)
	}
	switch {
	case err == nil:
		return p, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case strings.Contains(err.Error(), "could not select device driver"):
		return nil, fmt.Errorf("sandbox.gpus: the engine cannot give an image NVIDIA's cards; install NVIDIA's container toolkit there, and restart the engine (%w)", err)
	case overlayFailure.MatchString(err.Error()):
		return nil, fmt.Errorf("%w: %w; set sandbox.staging to copy, and sandbox.image to an image (%w)", executor.ErrUnavailable, core.ErrOverlay, err)
	}
	return nil, fmt.Errorf("%w: %w", executor.ErrUnavailable, r.engine.Explain(fmt.Errorf("the engine refused it: %w", err)))
}

func (r *runtime) launch(ctx context.Context, b core.Blueprint) (_ *process, err error) {
	p := &process{runtime: r}
	config, hostConfig := r.describe(b)
	mounts, skeleton, err := layOut(b)
	if err != nil {
		return nil, err
	}
	if b.Image != nil && bytes.Contains(skeleton, []byte(".wh.")) { // in a layer, such a name deletes a file; so each container is sent it all
		p.image, err = r.withGuest(ctx, b.Scratch.ID(), b.Image.ID)
		p.skeleton = skeleton
	} else {
		p.image, err = r.withSkeleton(ctx, b, config.User, skeleton)
	}
	if err != nil {
		return nil, err
	}
	if r.engine.IsPodman() {
		if err := r.nameVolumes(ctx, b.Scratch, mounts); err != nil {
			return nil, err
		}
	}
	config.Image, hostConfig.Mounts = p.image.id, mounts
	b.Guest.Guest, p.unenforced = r.applyLimits(b.Limits, &hostConfig.Resources)
	if p.diskLimit = b.Limits.Disk > 0; b.Image != nil && len(b.Image.Volumes) > 0 {
		p.cannotCountDisk()
	}
	return p, p.start(ctx, b, config, hostConfig)
}

// noGPUs keeps an image from asking NVIDIA's runtime for every card, as CUDA's images do.
const noGPUs = "NVIDIA_VISIBLE_DEVICES=void"

// podmanSecrets is where Podman puts the host's subscription keys.
const podmanSecrets = "/run/secrets"

// describe puts the one description of a container in an engine's terms.
func (r *runtime) describe(b core.Blueprint) (*container.Config, *container.HostConfig) {
	spec := oci.Spec(oci.Params{Limits: b.Limits, Masked: slices.Concat(b.Masked, oci.SysMasks, []string{podmanSecrets})})
	config, hostConfig := r.confined(b.Scratch, guest.Arg)
	config.Hostname, config.User = host.Hostname, fmt.Sprint(b.User.UID, ":", b.User.GID)
	if r.engine.Has("rootless") && !b.Remote {
		config.User = "0:0" // which is this user, outside
	}
	// With StdinOnce, the guest sees its input close when the server dies.
	config.OpenStdin, config.StdinOnce, config.AttachStdin, config.AttachStdout, config.AttachStderr = true, true, true, true, true
	hostConfig.AutoRemove, hostConfig.Runtime = true, r.opts.Runtime
	hostConfig.ReadonlyRootfs = b.Image == nil // an image's tools keep locks and caches beside themselves
	hostConfig.DNS, hostConfig.DNSSearch, hostConfig.ExtraHosts = []string{guest.NameServer}, []string{"."}, []string{host.Hostname + ":127.0.0.1"}
	hostConfig.Sysctls, hostConfig.MaskedPaths, hostConfig.ReadonlyPaths = spec.Linux.Sysctl, spec.Linux.MaskedPaths, spec.Linux.ReadonlyPaths
	hostConfig.ShmSize = oci.SharedMemory(b.Limits)
	if r.lend(b, hostConfig); len(hostConfig.DeviceRequests) > 0 && hostConfig.DeviceRequests[0].Driver != "cdi" { // the engine sets that variable
		config.Env = slices.DeleteFunc(config.Env, func(item string) bool { return item == noGPUs })
	}
	return config, hostConfig
}

// confined returns a container for the guest that takes nothing from its image's or its engine's defaults.
func (r *runtime) confined(s core.Scratch, arg string) (*container.Config, *container.HostConfig) {
	hostConfig := &container.HostConfig{
		NetworkMode: "none", IpcMode: container.IPCModePrivate, CapDrop: []string{"ALL"}, SecurityOpt: []string{"no-new-privileges"},
		Init: new(false), LogConfig: container.LogConfig{Type: "none"}, // or the protocol would land in the engine's logs
	}
	if r.shared && r.engine.Has("selinux") {
		hostConfig.SecurityOpt = append(hostConfig.SecurityOpt, "label=disable") // relabelling would write to the host's files
	}
	return &container.Config{
		Entrypoint: r.guest.argv, Cmd: []string{arg}, WorkingDir: "/", Env: []string{"LD_PRELOAD=", "LD_AUDIT=", noGPUs},
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}}, Labels: map[string]string{engine.CallLabel: s.ID()},
	}, hostConfig
}

// applyLimits gives the engine those that it can enforce. The guest watches too: under gVisor, a cgroup would kill it along with the rest.
func (r *runtime) applyLimits(limits policy.Limits, to *container.Resources) (watched guest.Config, unenforced []policy.Limit) {
	about := r.engine.About
	watched = guest.Config{Memory: limits.Memory, Pids: limits.Pids, Umask: core.Umask}
	var ownMemory, ownTasks int64
	if r.opts.Runtime != "" { // a sandbox's kernel is in the cgroup too, and may take a task for each of the workload's
		ownMemory, ownTasks = 256<<20, int64(limits.Pids)+512
	}
	if limits.Memory > 0 && about.MemoryLimit {
		if to.Memory, watched.CountOOM = limits.Memory+ownMemory, true; about.SwapLimit {
			to.MemorySwap = to.Memory
		}
	}
	if limits.Pids > 0 && about.PidsLimit {
		to.PidsLimit = new(int64(limits.Pids+limit.SpareTasks) + ownTasks)
	}
	if limits.CPUs > 0 && about.CPUCfsQuota {
		to.CPUPeriod, to.CPUQuota = limit.CPUPeriod, int64(limits.CPUs*limit.CPUPeriod)
	} else if limits.CPUs > 0 {
		unenforced = append(unenforced, policy.LimitCPUs)
	}
	return watched, unenforced
}
