package reviewbot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/model"
	"understudy/internal/project/stage"
	"understudy/internal/project/testrun"
	"understudy/internal/reviewbot/proof"
	"understudy/internal/text"
)

const (
	maxProofs     = 10 // functions of one review
	maxDrafts     = 3  // of one test
	maxTestTokens = 500
)

// prover has the model write tests, and runs them.
type prover struct {
	*run
	model   model.Model
	project proof.Project
	checks  []*compared
}

// prove sorts the model's claims into the reproduced, the intended and the unconfirmed.
func (v *run) prove(ctx context.Context, m model.Model, claims []Finding, checks []*compared) error {
	if len(claims) == 0 {
		return nil
	}
	suspicions, err := v.suspicions(ctx, claims)
	if err != nil || len(suspicions) == 0 {
		return err
	}
	head, err := v.open(ctx, headVersion)
	if err != nil {
		return err
	}
	defer head.End()
	p := prover{run: v, model: m, checks: checks}
	listed, err := head.Search(ctx, executor.Query{Path: head.Dir, Names: true, Max: 200_000})
	if err != nil {
		return err
	}
	for _, match := range listed.Matches {
		p.project.Files = append(p.project.Files, filepath.ToSlash(head.Show(match.Path)))
	}
	p.project.Read = func(name string) string {
		content, _, _ := head.ReadText(ctx, v.subject.abs(name))
		return content
	}
	for i, s := range suspicions {
		if i >= maxProofs {
			v.unconfirm(fmt.Sprintf("a review tests only %d functions", maxProofs), s.claims...)
		} else if err := p.settle(ctx, s); err != nil {
			v.unconfirm(text.Shorten(err.Error(), 300), s.claims...)
		}
	}
	return nil
}

// settle files a suspicion that a test bears out. Otherwise its error says why there is no such test.
func (p prover) settle(ctx context.Context, s *suspicion) error {
	finding := s.claims[0]
	finding.ID = idOf(s.Path, s.function, s.Diff)
	plan, known := p.project.PlanFor(s.Path, finding.ID[:6])
	if !known {
		return fmt.Errorf("no tests are written for files such as %s", filepath.Base(s.Path))
	}
	p.tell("writing a test for %s:%d", s.Path, finding.Line)
	test, failure, err := p.draft(ctx, plan, s)
	if err != nil {
		return err
	}
	if err := p.repeat(ctx, test); err != nil {
		return err
	}
	finding.Test, finding.Severity = failure.Test, "warning"
	finding.Proof = &Proof{Path: test.Path, Content: test.Content, Output: failure.Message}
	if finding.Why = p.whyIntended(ctx, s, finding.Proof); finding.Why != "" {
		finding.Severity = "note"
		p.report.Intended = append(p.report.Intended, finding)
		return nil
	}
	p.offerTest(ctx, finding.Proof)
	p.report.Findings = append(p.report.Findings, finding)
	return nil
}

// draft returns a test that has passed on the base once, and failed on the head.
func (p prover) draft(ctx context.Context, plan proof.Plan, s *suspicion) (_ *proof.Test, _ testrun.Failure, why error) {
	talk := []model.Message{{Role: model.User, Content: plan.Ask(s.Suspicion)}}
	for range maxDrafts {
		reply, err := p.report.Usage.Ask(ctx, p.model, model.Request{Messages: talk, MaxTokens: maxTestTokens, Enough: proof.HasCode})
		if err != nil {
			return nil, testrun.Failure{}, fmt.Errorf("the model wrote no test: %w", err)
		}
		if slices.ContainsFunc(talk, func(m model.Message) bool { return m.Content == reply.Content }) {
			break
		}
		test, err := plan.TestIn(reply.Content)
		if err != nil {
			return nil, testrun.Failure{}, fmt.Errorf("the model wrote no test: %w", err)
		}
		tried, err := p.try(ctx, test)
		if err != nil || tried.why == nil {
			return test, tried.failure, err
		}
		why, talk = tried.why, append(talk, reply.Message, model.Message{Role: model.User, Content: tried.advice})
	}
	return nil, testrun.Failure{}, why
}

// trial is a test's run on each side. If that shows nothing, it has the reason, and advice for the model.
type trial struct {
	failure testrun.Failure
	why     error
	advice  string
}

func (p prover) try(ctx context.Context, test *proof.Test) (trial, error) {
	base, err := p.runTest(ctx, test, p.subject.baseVersion())
	if err != nil {
		return trial{}, err
	}
	if !test.Passes(base) {
		printed := base.Brief(600)
		return trial{why: fmt.Errorf("its test does not pass on the base: %s", text.Squeezed(printed)), advice: proof.WrongOnBase(printed)}, nil
	}
	head, err := p.runTest(ctx, test, headVersion)
	if err != nil {
		return trial{}, err
	}
	if failure, shows := test.Failure(head, p.subject.sources()); shows {
		return trial{failure: failure}, nil
	} else if test.Passes(head) {
		return trial{why: errPassesOnHead, advice: proof.NoDifference}, nil
	}
	return trial{why: errFailsOtherwise, advice: proof.NoDifference}, nil
}

var (
	errPassesOnHead   = errors.New("its test passes on the head too")
	errFailsOtherwise = errors.New("its test fails on the head, but by no assertion and not in the changed code")
)

func (p prover) repeat(ctx context.Context, test *proof.Test) error {
	for range reruns {
		if tried, err := p.try(ctx, test); err != nil {
			return err
		} else if tried.why != nil {
			return errors.New("its test is flaky")
		}
	}
	return nil
}

// runTest starts the runner as a check does, if one does.
func (p prover) runTest(ctx context.Context, test *proof.Test, on version) (*testrun.Observed, error) {
	on.isBase = false // a model's test fills no cache
	on.mixed = map[string][]byte{test.Path: []byte(test.Content)}
	session, err := p.open(ctx, on)
	if err != nil {
		return nil, err
	}
	defer session.End()
	var command []string
	if i := slices.IndexFunc(p.checks, func(c *compared) bool { return c.runner == test.Runner }); i >= 0 {
		command = p.checks[i].argv
	}
	ran, err := test.Request(command).Observe(ctx, session)
	if err != nil {
		return nil, fmt.Errorf("its test could not be run: %w", err)
	}
	return &ran.Observed, nil
}

// whyIntended returns what shows that the change means the difference, or "".
func (p prover) whyIntended(ctx context.Context, s *suspicion, shown *Proof) string {
	plain := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
	for _, c := range p.checks {
		for _, test := range c.Changed {
			if len(s.function) > 2 && strings.Contains(plain(test), plain(s.function)) {
				return "the change has " + test + " expect something else"
			}
		}
	}
	said := p.subject.announcement()
	if said == "" {
		return ""
	}
	question := model.Message{Role: model.User, Content: proof.AskIntent(said, s.Diff, shown.Content, shown.Output)}
	reply, err := p.report.Usage.Ask(ctx, p.model, model.Request{Messages: []model.Message{question}, Format: json.RawMessage(proof.IntentFormat)})
	var intent proof.Intent
	if err = cmp.Or(err, json.Unmarshal([]byte(reply.Content), &intent)); err != nil {
		p.warn("the model could not say whether the change intends what %s shows: %v", shown.Path, err)
	} else if intent.IsBorneOut(said) {
		return "its author wrote: " + text.Squeezed(intent.Quote)
	}
	return ""
}

func (p prover) offerTest(ctx context.Context, shown *Proof) {
	write := stage.Write{Path: p.subject.abs(shown.Path), Content: shown.Content}
	staged, err := stage.Stage(ctx, p.Sandbox, p.Changes, p.scope, stage.Request{Writes: []stage.Write{write}, Source: "review", On: p.stagedID()})
	if err != nil {
		p.warn("the test %s could not be staged: %v", shown.Path, err)
		return
	}
	shown.ChangeID = staged.ChangeID
}
