// Package oci describes understudy's container in runtime-spec types.
package oci

import (
	"cmp"
	"fmt"

	"github.com/opencontainers/runtime-spec/specs-go"

	"understudy/policy"
)

// Params is what differs between containers.
type Params struct {
	Rootfs   string
	Hostname string
	User     specs.User
	Limits   policy.Limits
	Argv     []string      // the guest
	Mounts   []specs.Mount // each after those above it
	Masked   []string
}

// SysMasks are the paths to hide in a container that has a sysfs.
var SysMasks = []string{"/sys/firmware", "/sys/devices/virtual/powercap"}

// SharedMemory returns the size of /dev/shm.
func SharedMemory(l policy.Limits) int64 { return cmp.Or(l.Memory/2, 1<<30) }

// Spec returns a container with no capabilities, no way to gain any, no
// network and a read-only root. The guest adds the seccomp filter.
func Spec(p Params) *specs.Spec {
	kernel := []specs.Mount{
		{Destination: "/proc", Type: "proc", Source: "proc", Options: []string{"nosuid", "noexec", "nodev"}},
		{Destination: "/dev", Type: "tmpfs", Source: "tmpfs", Options: []string{"nosuid", "mode=755", "size=64k"}},
		{Destination: "/dev/pts", Type: "devpts", Source: "devpts", Options: []string{"nosuid", "noexec", "newinstance", "ptmxmode=0666", "mode=0620"}},
		{Destination: "/dev/shm", Type: "tmpfs", Source: "shm", Options: []string{"nosuid", "nodev", "mode=1777", fmt.Sprint("size=", SharedMemory(p.Limits))}},
	}
	return &specs.Spec{
		Version:  specs.Version,
		Hostname: p.Hostname,
		Root:     &specs.Root{Path: p.Rootfs, Readonly: true},
		Mounts:   append(kernel, p.Mounts...),
		Process: &specs.Process{
			Args:            p.Argv,
			Cwd:             "/",
			User:            p.User,
			NoNewPrivileges: true,
			Capabilities:    &specs.LinuxCapabilities{},
		},
		Linux: &specs.Linux{
			Namespaces: []specs.LinuxNamespace{
				{Type: specs.MountNamespace}, {Type: specs.PIDNamespace}, {Type: specs.NetworkNamespace},
				{Type: specs.IPCNamespace}, {Type: specs.UTSNamespace},
			},
			Sysctl: map[string]string{"net.ipv4.ip_unprivileged_port_start": "0"}, // for the guest's name server
			MaskedPaths: append([]string{
				"/proc/acpi", "/proc/asound", "/proc/interrupts", "/proc/kcore", "/proc/keys", "/proc/latency_stats",
				"/proc/sched_debug", "/proc/scsi", "/proc/timer_list", "/proc/timer_stats",
			}, p.Masked...),
			ReadonlyPaths: []string{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"},
		},
	}
}
