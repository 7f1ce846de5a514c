package limit

import (
	"github.com/opencontainers/cgroups"

	"understudy/policy"
)

// Apply sets what it can of limits on a cgroup, and returns the rest.
func Apply(group cgroups.Manager, limits policy.Limits) (rest policy.Limits) {
	set := func(r cgroups.Resources) bool {
		r.SkipDevices = true
		return group.Set(&r) == nil
	}
	if limits.Memory > 0 && set(cgroups.Resources{Memory: limits.Memory}) {
		set(cgroups.Resources{Memory: limits.Memory, MemorySwap: limits.Memory}) // a kernel may not count swap
		limits.Memory = 0
	}
	if limits.Pids > 0 && set(cgroups.Resources{PidsLimit: new(int64(limits.Pids + SpareTasks))}) {
		limits.Pids = 0
	}
	if limits.CPUs > 0 && set(cgroups.Resources{CpuPeriod: CPUPeriod, CpuQuota: int64(limits.CPUs * CPUPeriod)}) {
		limits.CPUs = 0
	}
	return limits
}
