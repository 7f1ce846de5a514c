package guest

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// process is one of the container's, other than the guest.
type process struct {
	pid, parent, session int
	state                rune
}

type processes []process

func readProcess(pid int) (p process, isAlive bool) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	var group int
	_, err := fmt.Sscanf(string(stat[bytes.LastIndexByte(stat, ')')+1:]), " %c %d %d %d", &p.state, &p.parent, &group, &p.session)
	p.pid = pid
	if p.state == 'Z' { // its other threads may live
		threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
		return p, len(threads) > 1
	}
	return p, err == nil
}

// livingProcesses returns them oldest first, and so each before its children.
func livingProcesses() (all processes) {
	entries, _ := os.ReadDir("/proc")
	for _, e := range entries {
		if pid, _ := strconv.Atoi(e.Name()); pid > 1 {
			if p, isAlive := readProcess(pid); isAlive {
				all = append(all, p)
			}
		}
	}
	slices.SortFunc(all, func(a, b process) int { return cmp.Compare(a.pid, b.pid) })
	return all
}

// startedBy returns those of a command's session, and their descendants.
func (all processes) startedBy(pid int) (some processes) {
	isOwn := map[int]bool{}
	for _, p := range all {
		if isOwn[p.pid] = p.session == pid || isOwn[p.parent]; isOwn[p.pid] {
			some = append(some, p)
		}
	}
	return some
}

func largestProcess() (largest process) {
	var most int64
	for _, p := range livingProcesses() {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid))
		if size := resident(status); size > most {
			largest, most = p, size
		}
	}
	return largest
}

func (p process) isStopped() bool { return p.state == 'T' || p.state == 't' }

// stopAll returns the processes that it stopped, and never nil. A shell stops before its job, or it would take that for a Ctrl-Z.
func stopAll() []int {
	const longest = 2 * time.Second
	stopped, began := []int{}, time.Now()
	for found := true; found && time.Since(began) < longest; {
		found = false
		for _, p := range livingProcesses() {
			if !p.isStopped() && !slices.Contains(stopped, p.pid) {
				stop(p.pid)
				stopped, found = append(stopped, p.pid), true
			}
		}
	}
	return stopped
}

// stop gives up its wait for a process that is busy in the kernel. That stops as it comes out.
func stop(pid int) {
	const longest = 50 * time.Millisecond
	_ = unix.Kill(pid, unix.SIGSTOP)
	for began := time.Now(); time.Since(began) < longest; time.Sleep(100 * time.Microsecond) {
		if p, isAlive := readProcess(pid); !isAlive || p.isStopped() {
			return
		}
	}
}

func continueAll(stopped []int) {
	for _, pid := range slices.Backward(stopped) {
		_ = unix.Kill(pid, unix.SIGCONT)
	}
}
