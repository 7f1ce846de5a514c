package proxy

import (
	"errors"
	"fmt"
	"slices"

	"understudy/executor"
	"understudy/internal/text"
)

const maxRefusals = 20

var errRefused = errors.New("refused by understudy")

// Report has tell, unless that is nil, called with each new refusal.
func (p *Proxy) Report(tell func(executor.Refusal)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tell = tell
}

func (p *Proxy) refuse(r executor.Refusal) error {
	r.Host = text.Shorten(r.Host, 260)
	err := fmt.Errorf("%s is %w: %s", r.Host, errRefused, r.Why)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case slices.ContainsFunc(p.refused, func(old executor.Refusal) bool { return old.Host == r.Host && old.Why == r.Why }):
	case len(p.refused) == maxRefusals:
		p.refused = append(p.refused, executor.Refusal{Host: "…", Why: "more were refused"})
	case len(p.refused) < maxRefusals:
		if p.refused = append(p.refused, r); p.tell != nil {
			p.tell(r)
		}
	}
	return err
}

// LookedUp notes names that programs asked for, and that are not listed.
func (p *Proxy) LookedUp(names []string) {
	for _, name := range names {
		_ = p.refuse(executor.Refusal{Host: name, Why: executor.NotListed})
	}
}

// Refused returns what was refused since the last call.
func (p *Proxy) Refused() []executor.Refusal {
	p.mu.Lock()
	defer p.mu.Unlock()
	refused := p.refused
	p.refused = nil
	return refused
}
