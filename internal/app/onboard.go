package app

import (
	"context"
	"fmt"

	"understudy/executor/cache"
	"understudy/internal/config"
	"understudy/internal/project/onboard"
	"understudy/internal/sys/fault"
	"understudy/internal/text/advice"
	"understudy/policy"
)

var errOnlyAPerson = fault.Denied.Errorf("only a person may give a container more network")

// AllowHosts lets this call's containers reach more hosts.
func (c *Call) AllowHosts(ctx context.Context, entries []string) error {
	hosts, err := c.parseHosts(ctx, entries)
	c.Scope = c.Scope.Allowing(hosts)
	return err
}

func (c *Call) parseHosts(ctx context.Context, entries []string) (policy.Hosts, error) {
	if !c.caller.IsPerson() {
		return policy.Hosts{}, errOnlyAPerson
	}
	hosts, err := policy.ParseHosts(entries)
	if err != nil {
		return hosts, fmt.Errorf("%s: %w", advice.Of(ctx).Name("allow_hosts"), err)
	}
	return hosts, nil
}

// ProposeEntry works out the config's entry for the project that a folder belongs to. Its installs may reach these hosts too.
func (c *Call) ProposeEntry(ctx context.Context, dir string, hosts []string) (config.Entry, error) {
	if _, err := c.parseHosts(ctx, hosts); err != nil {
		return config.Entry{}, err
	}
	return onboard.New(c.sandbox).Propose(ctx, c.Scope, dir, hosts)
}

// TryEntry runs an entry's installs, with their network, and then its check.
func (c *Call) TryEntry(ctx context.Context, entry config.Entry, consent onboard.Consent) (*onboard.Trial, error) {
	if !c.caller.IsPerson() {
		return nil, errOnlyAPerson
	}
	return onboard.New(c.sandbox).Try(ctx, c.Scope, entry, consent)
}

// Caches is the build caches of all projects.
type Caches struct {
	Projects []cache.Kept `json:"projects"`
	Bytes    int64        `json:"bytes"`
	MaxBytes int64        `json:"max_bytes"`
}

// Caches lists them.
func (c *Call) Caches() Caches {
	all := Caches{Projects: listOf(c.sandbox.Caches()), MaxBytes: int64(c.Config.Sandbox.Cache)}
	for _, kept := range all.Projects {
		all.Bytes += kept.Bytes
	}
	return all
}

// ClearCaches drops them, and returns what they were.
func (c *Call) ClearCaches() Caches {
	were := c.Caches()
	c.sandbox.ClearCaches()
	return were
}
