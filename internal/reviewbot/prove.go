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
	maxProofs = 10 // functions of one review
	maxRounds = 2  // of cases for one function
)

// prover has the model write tests, and runs them.
type prover struct {
	*run
	model  model.Model
	checks []*compared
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
	plans, err := v.planTests(ctx, suspicions[:min(len(suspicions), maxProofs)])
	if err != nil {
		return err
	}
	p := prover{run: v, model: m, checks: checks}
	for _, s := range suspicions {
		if plan, isPlanned := plans[s]; !isPlanned {
			v.unconfirm(fmt.Sprintf("a review tests only %d functions", maxProofs), s.claims...)
		} else if plan == nil {
			v.unconfirm("no tests are written for files such as "+filepath.Base(s.Path), s.claims...)
		} else if err := p.settle(ctx, s, *plan); err != nil {
			v.unconfirm(text.Shorten(err.Error(), 300), s.claims...)
		}
	}
	return nil
}

func (s *suspicion) id() string { return idOf(s.Path, s.function, s.Diff) }

// planTests gives nil for a language whose tests are not known. Its container ends before any test's starts, since a cluster may have room for only one.
func (v *run) planTests(ctx context.Context, suspicions []*suspicion) (map[*suspicion]*proof.Plan, error) {
	head, err := v.open(ctx, headVersion)
	if err != nil {
		return nil, err
	}
	defer head.End()
	listed, err := head.Search(ctx, executor.Query{Path: head.Dir, Names: true, Max: 200_000})
	if err != nil {
		return nil, err
	}
	project := proof.Project{Read: func(name string) string {
		content, _, _ := head.ReadText(ctx, v.subject.abs(name))
		return content
	}}
	for _, match := range listed.Matches {
		project.Files = append(project.Files, filepath.ToSlash(head.Show(match.Path)))
	}
	plans := map[*suspicion]*proof.Plan{}
	for _, s := range suspicions {
		plans[s] = nil
		if plan, isKnown := project.PlanFor(s.Path, s.function, s.id()[:6]); isKnown {
			plans[s] = &plan
		}
	}
	return plans, nil
}

// settle files a suspicion that a test bears out. Otherwise its error says why there is no such test.
func (p prover) settle(ctx context.Context, s *suspicion, plan proof.Plan) error {
	finding := s.claims[0]
	finding.ID = s.id()
	p.tell("writing a test for %s:%d", s.Path, finding.Line)
	if isChecked := p.checkOf(plan.Runner) != nil; plan.Compile != nil && !isChecked { // or else each run would compile everything
		_, _ = p.runCheck(ctx, Command{"compiling", plan.Compile}, p.subject.baseVersion()) // the test's own run shows any failure
	}
	shown, err := p.search(ctx, plan, s)
	if err != nil {
		return err
	}
	finding.Proof = &Proof{Suspicion: finding.Message, Path: plan.Path, Content: shown.test.Content, Output: shown.failure.Message}
	finding.Test, finding.Severity = shown.failure.Test, "warning"
	finding.Message = fmt.Sprintf("%s no longer gives %s", text.Squeezed(shown.Call), text.Shorten(shown.recorded, 200))
	if finding.Why = p.whyIntended(ctx, s, finding.Proof); finding.Why != "" {
		finding.Severity = "note"
		p.report.Intended = append(p.report.Intended, finding)
		return nil
	}
	p.offerTest(ctx, finding.Proof)
	p.report.Findings = append(p.report.Findings, finding)
	return nil
}

// difference is a case whose test passes on each run of the base, and fails on each of the head.
type difference struct {
	proof.Case
	recorded string
	test     proof.Test
	failure  testrun.Failure
}

// noDifference says why a case shows none.
type noDifference struct{ error }

func (p prover) search(ctx context.Context, plan proof.Plan, s *suspicion) (*difference, error) {
	request, reply := plan.Example()
	talk := []model.Message{{Role: model.User, Content: request}, {Role: model.Assistant, Content: reply}, {Role: model.User, Content: plan.Ask(s.Suspicion)}}
	var tried []proof.Case
	var outcomes []string
	for range maxRounds {
		reply, err := p.report.Usage.Ask(ctx, p.model, model.Request{Messages: talk, Format: json.RawMessage(proof.CasesFormat)})
		cases, unread := plan.CasesIn(reply.Content)
		if err = cmp.Or(err, unread); err != nil {
			return nil, fmt.Errorf("the model wrote no test: %w", err)
		}
		for _, c := range cases {
			if slices.Contains(tried, c) {
				continue
			}
			found, err := p.try(ctx, plan, c)
			if !errors.As(err, new(noDifference)) {
				return found, err
			}
			tried, outcomes = append(tried, c), append(outcomes, text.Shorten(text.Squeezed(c.Call+": "+err.Error()), 400))
		}
		if len(tried) == 0 {
			return nil, errors.New("the model wrote no test")
		}
		talk = append(talk, reply.Message, model.Message{Role: model.User, Content: proof.AskAgain(outcomes)})
	}
	return nil, fmt.Errorf("%s showed no difference, such as %s", text.Count(len(tried), "test"), outcomes[0])
}

// try returns a noDifference, unless the tests cannot be run at all.
func (p prover) try(ctx context.Context, plan proof.Plan, c proof.Case) (*difference, error) {
	ran, recorded, err := p.runTest(ctx, plan.Recorder(c), p.subject.baseVersion())
	if err != nil {
		return nil, err
	} else if recorded == nil {
		return nil, noDifference{fmt.Errorf("it gives no short result on the base: %s", ran.Brief(300))}
	}
	d := &difference{Case: c, recorded: string(recorded)}
	if d.test, err = plan.Expecting(c, d.recorded); err != nil {
		return nil, noDifference{err}
	}
	for range 1 + reruns {
		head, _, err := p.runTest(ctx, d.test, headVersion)
		if err != nil {
			return nil, err
		}
		var shows bool
		if d.failure, shows = d.test.Failure(head, p.subject.sources()); d.test.Passes(head) {
			return nil, noDifference{fmt.Errorf("the head gives %s too", d.recorded)}
		} else if !shows {
			return nil, noDifference{errors.New("it fails on the head, but by no assertion and not in the changed code")}
		}
		if base, _, err := p.runTest(ctx, d.test, p.subject.baseVersion()); err != nil {
			return nil, err
		} else if !d.test.Passes(base) {
			return nil, noDifference{errors.New("its result on the base varies from run to run")}
		}
	}
	return d, nil
}

// runTest starts the runner as a check does, if one does. recorded is nil unless the test wrote down a result.
func (p prover) runTest(ctx context.Context, test proof.Test, on version) (_ *testrun.Observed, recorded []byte, err error) {
	on.isBase = false // a model's test fills no cache
	on.mixed = map[string][]byte{test.Path: []byte(test.Content)}
	session, err := p.open(ctx, on)
	if err != nil {
		return nil, nil, err
	}
	defer session.End()
	ran, err := test.Request(p.checkOf(test.Runner)).Observe(ctx, session)
	if err != nil {
		return nil, nil, fmt.Errorf("its test could not be run: %w", err)
	}
	if content, err := session.ReadFile(ctx, proof.RecordPath, proof.MaxRecorded); err == nil {
		recorded = append([]byte{}, content...)
	}
	return &ran.Observed, recorded, nil
}

// checkOf returns the check that starts a runner, or nil.
func (p prover) checkOf(runner string) []string {
	if i := slices.IndexFunc(p.checks, func(c *compared) bool { return c.runner == runner }); i >= 0 {
		return p.checks[i].argv
	}
	return nil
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
