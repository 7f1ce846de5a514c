//go:build linux && cgo

package embedded

import (
	"cmp"
	"context"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/cgroups/manager"

	"understudy/executor"
	"understudy/executor/internal/guest"
	"understudy/executor/internal/limit"
	"understudy/policy"
)

// applyLimits sets what it can on the cgroup that libcontainer tried to make, and leaves the rest to the guest.
func (c *container) applyLimits(config *cgroups.Cgroup) guest.Config {
	limits := c.layout.limits
	rest := limits
	if state, err := c.runtime.State(); err == nil {
		if c.cgroup, err = manager.NewWithPaths(config, state.CgroupPaths); err == nil {
			rest = limit.Apply(c.cgroup, limits)
		}
	}
	if rest.CPUs > 0 {
		c.info.Unenforced = append(c.info.Unenforced, policy.LimitCPUs)
	}
	if rest.Memory > 0 || limits.Memory == 0 {
		c.cgroup = nil // it kills nothing
	}
	watched := guest.Config{Memory: rest.Memory, Pids: limits.Pids}
	if rest.Pids > 0 && rootless() {
		watched.TaskCap = uint64(rest.Pids + limit.SpareTasks)
	}
	return watched
}

// Run adds what only the server can see: the disk, and the kills of the cgroup.
func (c *container) Run(ctx context.Context, cmd executor.Command) (executor.Exit, error) {
	endWatch := c.disk.Watch(func() { c.Stop(ctx, policy.LimitDisk) })
	exit, err := c.Client.Run(ctx, cmd)
	if endWatch() {
		exit.Limit, exit.Code = policy.LimitDisk, cmp.Or(exit.Code, killed)
	}
	if c.cgroup == nil {
		return exit, err
	}
	if kills, _ := c.cgroup.OOMKillCount(); kills > c.oomKills {
		if c.oomKills = kills; err != nil && ctx.Err() == nil { // the kernel chose the guest
			exit.Code, err = killed, nil
		}
		if exit.Code != 0 {
			exit.Limit = policy.LimitMemory
		}
	}
	return exit, err
}

// killed is the exit code after SIGKILL.
const killed = 137
