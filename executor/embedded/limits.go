//go:build linux && cgo

package embedded

import (
	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/cgroups/manager"

	"understudy/executor/internal/guest"
	"understudy/executor/internal/limit"
	"understudy/policy"
)

// applyLimits sets what it can on the cgroup that libcontainer tried to make, and leaves the rest to the guest.
func (p *process) applyLimits(config *cgroups.Cgroup, limits policy.Limits) guest.Config {
	rest := limits
	if state, err := p.container.State(); err == nil {
		if p.cgroup, err = manager.NewWithPaths(config, state.CgroupPaths); err == nil {
			rest = limit.Apply(p.cgroup, limits)
		}
	}
	if rest.CPUs > 0 {
		p.unenforced = append(p.unenforced, policy.LimitCPUs)
	}
	if rest.Memory > 0 || limits.Memory == 0 {
		p.cgroup = nil // it kills nothing
	}
	watched := guest.Config{Memory: rest.Memory, Pids: limits.Pids}
	if rest.Pids > 0 && rootless() {
		watched.TaskCap = uint64(rest.Pids + limit.SpareTasks)
	}
	return watched
}

func (p *process) OOMKills() (kills uint64) {
	if p.cgroup != nil {
		kills, _ = p.cgroup.OOMKillCount()
	}
	return kills
}
