package guest

import (
	"bytes"
	"cmp"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"understudy/policy"
)

// watchInterval is the least time between two looks at the processes.
const watchInterval = 25 * time.Millisecond

// capTasks has the kernel refuse a fork that outruns the watchdog.
func capTasks(n uint64) error {
	var now unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NPROC, &now); err != nil {
		return err
	}
	return unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: min(n, now.Cur), Max: min(n, now.Max)})
}

// reserveThreads leaves Go idle threads to use once the workload has taken all
// that are allowed, when a failure to make one would end the guest.
func reserveThreads() {
	const n = 6
	var all sync.WaitGroup
	all.Add(n)
	for range n {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			all.Done()
			all.Wait()
		}()
	}
	all.Wait()
}

// exceeded returns the limit that the container's other processes are past, or "".
func (c Config) exceeded() policy.Limit {
	if c.Pids == 0 && c.Memory == 0 {
		return ""
	}
	entries, _ := os.ReadDir("/proc")
	var tasks, memory int64
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return e.Name() == "1" || e.Name()[0] > '9' })
	for _, e := range entries {
		status, _ := os.ReadFile("/proc/" + e.Name() + "/status")
		tasks, memory = tasks+sumFields(status, "Threads"), memory+resident(status)
	}
	if c.Pids > 0 && tasks > int64(c.Pids) {
		return policy.LimitPids
	}
	if c.Memory == 0 || memory <= c.Memory {
		return ""
	}
	// That sum counts a page once for each process that shares it. The exact figure costs more.
	memory = 0
	for _, e := range entries {
		if rollup, err := os.ReadFile("/proc/" + e.Name() + "/smaps_rollup"); err == nil {
			memory += sumFields(rollup, "Pss_Anon", "Pss_Shmem", "SwapPss") << 10
		} else { // it has ended, or made itself private
			status, _ := os.ReadFile("/proc/" + e.Name() + "/status")
			memory += resident(status)
		}
	}
	if memory > c.Memory {
		return policy.LimitMemory
	}
	return ""
}

// oomKills counts the kills of the container's cgroup, of either version.
func (c Config) oomKills() (n int64) {
	if !c.CountOOM {
		return 0
	}
	for _, file := range []string{"memory.events", "memory/memory.oom_control"} {
		content, _ := os.ReadFile("/sys/fs/cgroup/" + file)
		n += sumFields(bytes.ReplaceAll(content, []byte(" "), []byte(":")), "oom_kill")
	}
	return n
}

func resident(status []byte) int64 {
	return cmp.Or(sumFields(status, "RssAnon", "RssShmem", "VmSwap"), sumFields(status, "VmRSS")) << 10 // gVisor has only the last
}

// sumFields adds up the numbers on the named "Key: value" lines of a file in /proc.
func sumFields(file []byte, keys ...string) (sum int64) {
	content := string(file)
	for _, key := range keys {
		_, rest, _ := strings.Cut(content, "\n"+key+":")
		line, _, _ := strings.Cut(rest, "\n")
		n, _ := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(line), " kB"), 10, 64)
		sum += n
	}
	return sum
}

// watch returns the first limit that is passed, or "" once done is closed.
func (c Config) watch(timeout time.Duration, stop <-chan policy.Limit, done <-chan struct{}) policy.Limit {
	var deadline <-chan time.Time
	if timeout > 0 {
		deadline = time.After(timeout)
	}
	for pause := watchInterval; ; {
		select {
		case <-done:
			return ""
		case <-deadline:
			return policy.LimitTime
		case limit := <-stop:
			return limit
		case <-time.After(pause):
			began := time.Now()
			if limit := c.exceeded(); limit != "" {
				return limit
			}
			pause = min(max(watchInterval, 50*time.Since(began)), 10*watchInterval)
		}
	}
}
