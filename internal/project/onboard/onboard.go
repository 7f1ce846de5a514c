// Package onboard works out a project's entry in the user's config: how to install its packages, from which hosts,
// and what checks it. The project's files choose among known commands. They never choose a host.
package onboard

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/project/testrun"
	"understudy/internal/sandbox"
	"understudy/internal/text"
	"understudy/policy"
)

// Onboarder is safe for concurrent use.
type Onboarder struct{ sandbox *sandbox.Sandbox }

// New returns one that tries things in box.
func New(box *sandbox.Sandbox) *Onboarder { return &Onboarder{box} }

// Propose returns the entry for the project that a folder belongs to. What the config has for that stays.
// Each new step may reach the user's registry, and the hosts of also.
func (o *Onboarder) Propose(ctx context.Context, scope *policy.Scope, dir string, also []string) (config.Entry, error) {
	session, err := o.sandbox.OpenAs(ctx, scope, sandbox.Opening{Dir: dir, Bare: true})
	if err != nil {
		return config.Entry{}, err
	}
	defer session.End()
	here := folder{ctx, session, session.Dir}
	project := here.at(here.projectAround())
	cfg := o.sandbox.Config().For(project.path)
	entry := cfg.EntryFor(project.path)
	steps, err := project.steps()
	if err != nil {
		return entry, err
	}
	probed := map[string][]string{}
	for _, s := range steps {
		if slices.ContainsFunc(entry.Setup, s.overlaps) {
			continue
		}
		for _, probe := range s.probes {
			if _, isKnown := probed[probe]; !isKnown {
				if probed[probe], err = o.registry(ctx, scope, cfg, probe); err != nil {
					return entry, err
				}
			}
			s.AllowHosts = append(s.AllowHosts, newHosts(s.AllowHosts, probed[probe])...)
		}
		entry.Setup = append(entry.Setup, s.Setup)
	}
	for i, s := range entry.Setup {
		entry.Setup[i].AllowHosts = slices.Concat(s.AllowHosts, slices.DeleteFunc(slices.Clone(also), func(host string) bool { return slices.Contains(s.AllowHosts, host) }))
	}
	return entry, nil
}

func (s step) overlaps(other config.Setup) bool {
	return slices.ContainsFunc(other.KeyFiles, func(theirs string) bool {
		return slices.ContainsFunc(s.KeyFiles, func(ours string) bool { return filepath.Join(s.Dir, ours) == filepath.Join(other.Dir, theirs) })
	})
}

// Trial is an entry that has been tried.
type Trial struct {
	config.Entry
	// Checked is how the check ended, if there is one.
	Checked *sandbox.Ran `json:"checked,omitempty"`
	Notes   []string     `json:"notes,omitempty"`
}

// Consent asks the user whether a step may reach a host that the project's files led it to.
type Consent func(step config.Setup, host string) (bool, error)

// Try runs each install, and then the check. An install at the project's top must work. One in a subfolder is left out if it fails.
func (o *Onboarder) Try(ctx context.Context, scope *policy.Scope, proposed config.Entry, consent Consent) (*Trial, error) {
	t := &Trial{Entry: config.Entry{Path: proposed.Path, Check: proposed.Check}}
	for _, s := range proposed.Setup {
		err := o.install(ctx, scope, t.Entry, &s, consent)
		if _, failed := errors.AsType[sandbox.InstallError](err); failed && s.Dir != "" {
			t.Notes = append(t.Notes, "The install in "+s.Dir+" is left out. "+err.Error())
			continue
		} else if err != nil {
			return nil, err
		}
		t.Setup = append(t.Setup, s)
	}
	return t, o.check(ctx, scope, t)
}

func (o *Onboarder) open(ctx context.Context, scope *policy.Scope, entry config.Entry) (*sandbox.Session, error) {
	_, _, cfg, err := o.sandbox.Config().WithEntry(entry)
	if err != nil {
		return nil, err
	}
	return o.sandbox.OpenAs(ctx, scope, sandbox.Opening{Dir: entry.Path, Around: true, Config: cfg.For(entry.Path), Filling: executor.FillsTrusted})
}

// install runs a step after those of the entry. It adds the hosts that the user agrees to.
func (o *Onboarder) install(ctx context.Context, scope *policy.Scope, entry config.Entry, s *config.Setup, consent Consent) error {
	before := entry.Setup
	for {
		entry.Setup = append(slices.Clip(before), *s)
		session, err := o.open(ctx, scope, entry)
		if err == nil {
			session.End()
			return nil
		}
		failed, _ := errors.AsType[sandbox.InstallError](err)
		had := len(s.AllowHosts)
		for _, host := range newHosts(s.AllowHosts, entriesFor(failed.Refused)) {
			if agreed, err := consent(*s, host); err != nil {
				return err
			} else if agreed {
				s.AllowHosts = append(s.AllowHosts, host)
			}
		}
		if len(s.AllowHosts) == had {
			return err
		}
	}
}

// check finds the project's check, unless the entry has one, and runs it. One that cannot serve is not proposed.
func (o *Onboarder) check(ctx context.Context, scope *policy.Scope, t *Trial) error {
	session, err := o.open(ctx, scope, t.Entry)
	if err != nil {
		return err
	}
	defer session.End()
	argv := t.Check
	if argv == nil {
		if argv, err = testrun.Usual(ctx, session); err != nil {
			t.Notes = append(t.Notes, "No check is proposed, since no tests were recognised.")
			return ctx.Err()
		}
	}
	sandbox.Notify(ctx, "checking with `"+text.JoinCommand(argv)+"`")
	ran, err := session.Exec(ctx, sandbox.Command{Argv: argv, By: policy.Operator()})
	if err != nil {
		return err
	}
	if t.Checked = &ran; t.Check == nil && (ran.TimedOut || change.CouldNotStart(ran.ExitCode)) {
		t.Notes = append(t.Notes, fmt.Sprintf("`%s` is not proposed as the check, since it did not run to its end.", text.JoinCommand(argv)))
		return nil
	}
	t.Check = argv
	return nil
}
