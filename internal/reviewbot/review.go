// Package reviewbot judges a change that nobody trusts yet: by checks on its base and
// its head, and by a model's reading of its diff. Even git runs in a container.
package reviewbot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"understudy/internal/agent"
	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/model"
	"understudy/internal/reading"
	"understudy/internal/sandbox"
	"understudy/internal/sys/gitrepo"
	"understudy/internal/text/advice"
	"understudy/policy"
)

// Reviewer reviews the work tree of a repository.
type Reviewer struct {
	Config    *config.Config
	Providers model.Providers
	Sandbox   *sandbox.Sandbox
	Reader    *reading.Reader
	Agent     *agent.Agent
	Changes   *change.Store
}

// Request is what to review, and how. One of Base and Change is required.
type Request struct {
	By          policy.Caller // who chose Checks
	Dir         string
	Base        string
	Change      string // the id of a staged change, to be held against the project as it is
	Checks      []Command
	Timeout     config.Seconds // of one run of a check
	Conventions []string       // files of the base; nil: the usual ones
	NoModel     bool
	Provider    string
	Params      model.Params
	Fix         bool
	Attempts    int
	Strength    config.Seconds // if set, how long the checks may run on altered versions of the head
	FailOn      string         // one of config.FailOn; "" is the first
	Accept      []string       // the ids of findings and gaps that are not to count
	Progress    func(message string)
}

// Command is a check as its user wrote it, and as it is run.
type Command struct {
	Text string
	Argv []string
}

// run is the state of one Review.
type run struct {
	*Reviewer
	Request
	scope   *policy.Scope
	subject *subject
	report  *Report
}

// Review compares the work tree, with what is not committed, to its merge base with req.Base, or a staged change to the project.
func (r *Reviewer) Review(ctx context.Context, scope *policy.Scope, req Request) (_ *Report, err error) {
	switch words := advice.Of(ctx); {
	case req.Base == "" && req.Change == "":
		return nil, fmt.Errorf("%s is empty; give the id of a staged change", words.Name("op_id"))
	case req.NoModel && len(req.Checks) == 0:
		return nil, fmt.Errorf("%s needs %s", words.Name("no_model"), words.Name("checks"))
	case req.Strength > 0 && len(req.Checks) == 0:
		return nil, errors.New("--strength needs a --check")
	case req.NoModel && req.Fix:
		return nil, errors.New("--no-model cannot go with --fix")
	}
	if req.FailOn = cmp.Or(req.FailOn, config.FailOn[0]); !slices.Contains(config.FailOn, req.FailOn) {
		return nil, fmt.Errorf("--fail-on takes one of %s", strings.Join(config.FailOn, ", "))
	}
	ctx, end := sandbox.EndOnLoss(ctx)
	defer end()
	defer func() { err = cmp.Or(sandbox.Loss(ctx), err) }()
	v := &run{Reviewer: r, Request: req, report: newReport()}
	if req.Change != "" {
		err = v.describeStaged(ctx, scope)
	} else {
		err = v.describeWorkTree(ctx, scope)
	}
	if err != nil {
		return nil, err
	}
	v.report.Base, v.report.Head, v.report.Files = v.subject.base, v.subject.head, len(v.subject.files)
	if err := v.examine(ctx); err != nil {
		return nil, sandbox.Cause(ctx, err)
	}
	if ctx.Err() != nil {
		return nil, sandbox.Cause(ctx, ctx.Err())
	}
	v.accept()
	v.report.settle(req.FailOn)
	return v.report, nil
}

func (v *run) examine(ctx context.Context) error {
	var checks []*compared
	for _, command := range v.Checks {
		c, err := v.compare(ctx, command)
		if err != nil {
			return err
		}
		checks, v.report.Checks = append(checks, c), append(v.report.Checks, c.Checked)
		for _, f := range c.findings(v.subject.head) {
			f.Quote = v.subject.quote(f.Path, f.Line)
			v.report.Findings = append(v.report.Findings, f)
		}
	}
	if v.Strength > 0 {
		if err := v.measureStrength(ctx, checks); err != nil {
			return err
		}
	}
	if v.NoModel {
		return nil
	}
	reader, claims := v.read(ctx)
	if err := v.prove(ctx, reader, claims, checks); err != nil {
		return err
	}
	for _, c := range checks {
		if v.Fix && c.Status == NewlyFails && (c.Head.ExitCode != 0 || len(c.failures) > 0) && len(c.removed) == 0 {
			v.fix(ctx, c)
		}
	}
	return nil
}

func (v *run) describeWorkTree(ctx context.Context, scope *policy.Scope) (err error) {
	if v.scope, err = v.confine(scope, v.Dir); err != nil {
		return err
	}
	if err := v.describe(ctx); err != nil {
		return err
	}
	v.scope = v.scope.Limited(v.subject.needs)
	return nil
}

// accept sets aside what a maintainer has let through.
func (v *run) accept() {
	r := v.report
	for _, id := range v.Accept {
		if i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.ID == id }); i >= 0 {
			f := r.Findings[i]
			r.Accepted, r.Findings = append(r.Accepted, Gap{id, cmp.Or(f.Test, f.Path, f.Check) + ": " + f.Message}), slices.Delete(r.Findings, i, i+1)
		} else if i := slices.IndexFunc(r.Gaps, func(g Gap) bool { return g.ID == id }); i >= 0 {
			r.Accepted = append(r.Accepted, r.Gaps[i])
			r.Gaps = slices.Delete(r.Gaps, i, i+1)
		} else {
			v.warn("--accept %s names no finding or gap of this review", id)
		}
	}
}

// confine leaves the change no other root and no package to look at, and no say in the policy.
func (r *Reviewer) confine(scope *policy.Scope, dir string) (*policy.Scope, error) {
	dir, err := scope.Resolve(dir)
	if err != nil {
		return nil, err
	}
	repo, ok := gitrepo.Find(dir)
	if !ok {
		return nil, fmt.Errorf("%s is not in a git repository", dir)
	} else if !scope.Contains(repo.Top) {
		return nil, fmt.Errorf("a review takes the whole repository; run it in %s", repo.Top)
	}
	if _, err := os.Lstat(r.Config.Path); err == nil {
		if entry, _ := scope.Abs(r.Config.Path); policy.Within(repo.Top, entry) || policy.Within(repo.Top, policy.RealPath(entry)) {
			return nil, fmt.Errorf("the config %s lies in the repository under review, which could then set its own policy; keep it outside", r.Config.Path)
		}
	}
	return scope.Narrow(repo.Top).Limited(&policy.Dependencies{}), nil
}

func (v *run) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(v.report.Warnings, warning) {
		v.report.Warnings = append(v.report.Warnings, warning)
	}
}

func (v *run) tell(format string, args ...any) {
	if v.Progress != nil {
		v.Progress(fmt.Sprintf(format, args...))
	}
}
