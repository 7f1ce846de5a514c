package policy

// Limits bounds what one container may use. A zero field is no bound.
type Limits struct {
	Memory int64 // bytes
	Disk   int64 // bytes written
	Pids   int   // processes and threads
	CPUs   float64
}

// Limit names one bound, by its key under sandbox in the config.
type Limit string

// The limits. LimitTime is a command's timeout, and LimitCPUs only ever slows a command.
const (
	LimitMemory Limit = "memory"
	LimitDisk   Limit = "disk"
	LimitPids   Limit = "pids"
	LimitCPUs   Limit = "cpus"
	LimitTime   Limit = "time"
)
