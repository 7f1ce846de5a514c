package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"understudy/policy"
)

// Sandbox shapes the containers. A limit of 0 is none.
type Sandbox struct {
	Backend    string   `yaml:"backend" json:"backend"`
	Staging    string   `yaml:"staging" json:"staging"`
	Image      string   `yaml:"image" json:"image,omitempty"`
	Runtime    string   `yaml:"runtime" json:"runtime,omitempty"`
	Mounts     []string `yaml:"mounts" json:"mounts,omitempty"`
	Env        []string `yaml:"env" json:"-"`
	AllowHosts []string `yaml:"allow_hosts" json:"allow_hosts,omitempty"`
	Setup      []Setup  `yaml:"setup" json:"setup,omitempty"`
	GPUs       []string `yaml:"gpus" json:"gpus,omitempty"`
	Memory     Size     `yaml:"memory" json:"memory"`
	CPUs       float64  `yaml:"cpus" json:"cpus"`
	Pids       int      `yaml:"pids" json:"pids"`
	Disk       Size     `yaml:"disk" json:"disk"`
	Prestart   int      `yaml:"prestart" json:"prestart"`

	Hosts policy.Hosts `yaml:"-" json:"-"`
}

// Setup is an install, for each root that has all its key files.
type Setup struct {
	Argv       []string `yaml:"argv" json:"argv"`
	AllowHosts []string `yaml:"allow_hosts" json:"allow_hosts,omitempty"`
	KeyFiles   []string `yaml:"key_files" json:"key_files"`
	Timeout    Seconds  `yaml:"timeout_s" json:"timeout_s"`

	Hosts policy.Hosts `yaml:"-" json:"-"`
}

const (
	leastMemory = 32 << 20 // the guest needs some of it
	leastDisk   = 1 << 20
	maxPrestart = 16
)

// complete takes relative paths to start at base. An error starts with the key.
func (s *Sandbox) complete(base string) (err error) {
	switch {
	case s.Memory != 0 && s.Memory < leastMemory:
		return fmt.Errorf("memory is %d bytes, but must be at least 32MiB; give a unit, as in 4GiB", s.Memory)
	case s.Disk != 0 && s.Disk < leastDisk:
		return fmt.Errorf("disk is %d bytes, but must be at least 1MiB; give a unit, as in 4GiB", s.Disk)
	case s.CPUs != 0 && s.CPUs < 0.01:
		return errors.New("cpus must be at least 0.01")
	case s.Prestart > maxPrestart:
		return fmt.Errorf("prestart must be at most %d", maxPrestart)
	case s.Backend == "embedded" && s.Image+s.Runtime != "":
		return errors.New("backend is embedded, which takes no image or runtime; set it to docker")
	case slices.Contains(s.Mounts, ""):
		return errors.New("mounts has an empty item")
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
	return cmp.Or(oneOf("backend", s.Backend, "auto", "embedded", "docker"), oneOf("staging", s.Staging, "auto", "overlay", "copy"))
}

func (s *Setup) complete() (err error) {
	switch {
	case len(s.Argv) == 0 || strings.Contains(s.Argv[0], " ") && !filepath.IsAbs(s.Argv[0]):
		return errors.New("argv must give the program and each argument as an item, as in [npm, ci]")
	case len(s.KeyFiles) == 0 || slices.ContainsFunc(s.KeyFiles, func(f string) bool { return !filepath.IsLocal(f) || strings.Contains(f, "*") }):
		return errors.New("key_files must name files relative to a root, with no globs, as in [package-lock.json]")
	case s.Timeout < 0:
		return errors.New("timeout_s must be more than 0")
	}
	s.Timeout = cmp.Or(s.Timeout, 900)
	if s.Hosts, err = policy.ParseHosts(s.AllowHosts); err != nil {
		return fmt.Errorf("allow_hosts: %w", err)
	}
	return nil
}

// Limits returns what a container may use.
func (s Sandbox) Limits() policy.Limits {
	return policy.Limits{Memory: int64(s.Memory), Disk: int64(s.Disk), Pids: s.Pids, CPUs: s.CPUs}
}
