//go:build linux

// Package testclient runs the real binary as a server behind the least possible client, for the benchmarks and the soak.
// Whatever goes wrong is a panic.
package testclient

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// Check panics on an error.
func Check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// Must returns v, and panics on an error.
func Must[T any](v T, err error) T {
	Check(err)
	return v
}

// Run runs a command on the host.
func Run(dir string, argv ...string) error {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = dir
	return cmd.Run()
}

// Process is a process's id.
type Process string

// Megabytes reads a figure such as VmRSS off the process's status.
func (p Process) Megabytes(key string) float64 {
	_, rest, _ := strings.Cut(string(Must(os.ReadFile(p.Path("status")))), key+":")
	return Must(strconv.ParseFloat(strings.Fields(rest)[0], 64)) * 1024 / 1e6
}

// Children returns the processes that it started.
func (p Process) Children() (all []Process) {
	for _, list := range Must(filepath.Glob(p.Path("task/*/children"))) {
		pids, _ := os.ReadFile(list) // a thread may have ended
		for pid := range strings.FieldsSeq(string(pids)) {
			all = append(all, Process(pid))
		}
	}
	return all
}

// Path returns that of a file in its folder of /proc.
func (p Process) Path(name string) string { return filepath.Join("/proc", string(p), name) }
