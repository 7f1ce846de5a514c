package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/executor/backends"
	"understudy/policy"
)

// Sandbox shapes the containers. A limit of 0 is none.
type Sandbox struct {
	// `embedded`, `docker` or `kubernetes`. `auto` tries the first two, in that order.
	Backend string `yaml:"backend" json:"backend"`
	// `overlay` or `copy`. `auto` uses an overlay where it can.
	Staging string `yaml:"staging" json:"staging"`
	// An image to run in, in place of the host's programs. With `auto`, it selects `docker`.
	Image string `yaml:"image" json:"image,omitempty"`
	// An OCI runtime, such as `runsc`. It selects `docker`.
	Runtime string `yaml:"runtime" json:"runtime,omitempty"`
	// More folders to show. Denied files are absent from them, and writes are dropped.
	Mounts []string `yaml:"mounts" json:"mounts,omitempty"`
	// `NAME` to pass a variable on, or `NAME=value`.
	Env []string `yaml:"env" json:"-"`
	// Hosts that a container may reach.
	AllowHosts []string `yaml:"allow_hosts" json:"allow_hosts,omitempty"`
	// Installs to run first, each with a network of its own.
	Setup []Setup `yaml:"setup" json:"setup,omitempty"`
	// Cards to lend: PCI addresses, or the UUIDs of cards or MIG slices. On Kubernetes, a resource for each, such as `nvidia.com/gpu`.
	GPUs []string `yaml:"gpus" json:"gpus,omitempty"`
	// Memory.
	Memory Size `yaml:"memory" json:"memory"`
	// Processors.
	CPUs float64 `yaml:"cpus" json:"cpus"`
	// Processes and threads.
	Pids int `yaml:"pids" json:"pids"`
	// All that it writes, and the most that its change may hold.
	Disk Size `yaml:"disk" json:"disk"`
	// The build caches that are kept between containers, for all projects together. 0 keeps none.
	Cache Size `yaml:"cache" json:"cache"`
	// Where the working directory or a client's root is a subfolder of a git repository, show all of that. Never for
	// `allowed_roots`.
	ShowRepository bool `yaml:"show_repository" json:"show_repository"`
	// Containers that a server starts ahead of need.
	Prestart int `yaml:"prestart" json:"prestart"`
	// For [the back end `kubernetes`](../how-to/kubernetes.md).
	Kubernetes Kubernetes `yaml:"kubernetes" json:"kubernetes,omitzero"`

	Hosts policy.Hosts `yaml:"-" json:"-"`
}

// Setup is an install, for each root that has all its key files.
type Setup struct {
	// The program and its arguments.
	Argv []string `yaml:"argv" json:"argv"`
	// A subfolder to run in, and to find the key files in.
	Dir string `yaml:"dir" json:"dir,omitempty"`
	// The hosts that it may reach.
	AllowHosts []string `yaml:"allow_hosts" json:"allow_hosts,omitempty"`
	// It runs in each root, or in its project, if all these files are there. It runs again when they change.
	KeyFiles []string `yaml:"key_files" json:"key_files"`
	// By default 900.
	Timeout Seconds `yaml:"timeout_s" json:"timeout_s"`

	Hosts policy.Hosts `yaml:"-" json:"-"`
}

const (
	leastMemory = 32 << 20 // the guest needs some of it
	leastDisk   = 1 << 20
	maxPrestart = 16

	setupTimeout = 900
)

// complete takes relative paths to start at base. An error starts with the key.
func (s *Sandbox) complete(base string) (err error) {
	if err := oneOf("backend", s.Backend, backends.Names()...); err != nil {
		return err
	}
	switch {
	case s.Memory != 0 && s.Memory < leastMemory:
		return fmt.Errorf("memory is %d bytes, but must be at least 32MiB; give a unit, as in 4GiB", s.Memory)
	case s.Disk != 0 && s.Disk < leastDisk:
		return fmt.Errorf("disk is %d bytes, but must be at least 1MiB; give a unit, as in 4GiB", s.Disk)
	case s.Cache != 0 && s.Cache < leastDisk:
		return fmt.Errorf("cache is %d bytes, but must be 0 or at least 1MiB; give a unit, as in 10GiB", s.Cache)
	case s.CPUs != 0 && s.CPUs < 0.01:
		return errors.New("cpus must be at least 0.01")
	case s.Prestart > maxPrestart:
		return fmt.Errorf("prestart must be at most %d", maxPrestart)
	case !slices.ContainsFunc(backends.All, s.Choice("").Allows):
		return fmt.Errorf("backend is %s, which takes no image or runtime; set it to %s", s.Backend, backends.Auto)
	case slices.Contains(s.Mounts, ""):
		return errors.New("mounts has an empty item")
	}
	if err := s.completeKubernetes(base); err != nil {
		return err
	}
	for i, dir := range s.Mounts {
		s.Mounts[i] = absolute(dir, base)
	}
	if s.Hosts, err = policy.ParseHosts(s.AllowHosts); err != nil {
		return fmt.Errorf("allow_hosts: %w", err)
	}
	for i := range s.Setup {
		if err := s.Setup[i].complete(); err != nil {
			return fmt.Errorf("setup: item %d: %w", i+1, err)
		}
	}
	return oneOf("staging", s.Staging, "auto", "overlay", "copy")
}

func (s *Setup) complete() (err error) {
	switch {
	case !isArgv(s.Argv):
		return errors.New("argv must give the program and each argument as an item, as in [npm, ci]")
	case len(s.KeyFiles) == 0 || slices.ContainsFunc(s.KeyFiles, func(f string) bool { return !filepath.IsLocal(f) || strings.Contains(f, "*") }):
		return errors.New("key_files must name files relative to a root, with no globs, as in [package-lock.json]")
	case s.Dir != "" && !filepath.IsLocal(s.Dir):
		return errors.New("dir must name a subfolder, as in web")
	case s.Timeout < 0:
		return errors.New("timeout_s must be more than 0")
	}
	s.Timeout = cmp.Or(s.Timeout, setupTimeout)
	if s.Hosts, err = policy.ParseHosts(s.AllowHosts); err != nil {
		return fmt.Errorf("allow_hosts: %w", err)
	}
	return nil
}

// isArgv is false for a whole command line in one item.
func isArgv(argv []string) bool {
	return len(argv) > 0 && argv[0] != "" && (!strings.Contains(argv[0], " ") || filepath.IsAbs(argv[0]))
}

// Limits returns what a container may use.
func (s Sandbox) Limits() policy.Limits {
	return policy.Limits{Memory: int64(s.Memory), Disk: int64(s.Disk), Pids: s.Pids, CPUs: s.CPUs}
}

// Choice returns what is asked of a back end that keeps its containers in scratchDir.
func (s Sandbox) Choice(scratchDir string) backends.Choice {
	choice := backends.Choice{Name: s.Backend, Image: s.Image, Runtime: s.Runtime, Cluster: s.Kubernetes.cluster()}
	choice.ScratchDir, choice.Prestart = scratchDir, s.Prestart
	if s.Staging != "auto" {
		choice.Staging = executor.Staging(s.Staging)
	}
	return choice
}
