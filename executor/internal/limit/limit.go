// Package limit holds a container to its limits from outside: by a cgroup where
// the server may use one, and by a watch on the disk.
package limit

// SpareTasks is how far past the pids limit the kernel's own cap lies. The
// guest's threads count against that, and its watchdog is to see the excess first.
const SpareTasks = 64

// CPUPeriod is the time over which a cap on the processors holds, in microseconds.
const CPUPeriod = 100_000
