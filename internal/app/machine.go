package app

import (
	"context"
	"fmt"

	"understudy/gpu"
	"understudy/internal/model/discover"
	"understudy/internal/model/manage"
	"understudy/internal/model/memory"
)

// Resources shows the memory and the GPUs that a provider on this host has.
func (c *Call) Resources(ctx context.Context, provider string) (*manage.Resources, error) {
	return c.library.Resources(ctx, c.Scope, provider)
}

// HostResources is Resources, but describes this host even if the provider is on another.
func (c *Call) HostResources(ctx context.Context, provider string) (*manage.Resources, error) {
	r, err := c.Resources(ctx, provider)
	if err == nil && r.Unavailable {
		r.Report = memory.Machine{}.Look(ctx)
		r.Unread = append(r.Unread, "Ollama's cards: "+r.Reason)
	}
	return r, err
}

// PinUUID returns the UUID that pins the compose stack to a card, or to a slice of one, given its PCI address or UUID.
func (c *Call) PinUUID(ctx context.Context, provider, id string) (string, error) {
	r, err := c.HostResources(ctx, provider)
	if err != nil {
		return "", err
	}
	card, slice, err := gpu.Inventory{Cards: r.GPUs, Unread: r.Unread}.Find(id)
	switch {
	case err != nil:
		return "", err
	case card.Vendor != gpu.NVIDIA || card.UUID == "":
		return "", fmt.Errorf("the compose stack pins only NVIDIA's cards, by UUID, and %s at %s has none of those", card.Name, card.Slot)
	case slice != nil:
		return slice.UUID, nil
	}
	return card.UUID, nil
}

// Discover looks for model servers on some of the hosts that the config allows, or on all.
func (c *Call) Discover(ctx context.Context, hosts []string, ranges bool) (*discover.Found, error) {
	return c.library.Discover(ctx, hosts, ranges)
}

// Audit reports this machine's hardware and model servers, and how to set them up.
func (c *Call) Audit(ctx context.Context, fresh, ranges bool) (*manage.Audit, error) {
	return c.library.Audit(ctx, c.sandbox, c.Scope, fresh, ranges)
}
