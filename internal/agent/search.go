package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"understudy/executor"
	"understudy/internal/agent/direct"
	"understudy/internal/agent/toolcall"
	"understudy/internal/model"
	"understudy/internal/project/check"
	"understudy/internal/sandbox"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
)

// search is the strategy Direct: it asks for code, and lets the check decide.
type search struct {
	*run
	sources []*direct.Source
	views   []*direct.View
	read    time.Time // when the sources were
	first   model.Info
	info    executor.Info // of the container that they were read in

	tried       map[string]bool
	tally       tally
	shown       []*direct.View
	transcript  []model.Message
	calledTools *model.Reply // a reply that asks for the loop

	ahead     map[int]*opening
	aheadCtx  context.Context
	stopAhead context.CancelFunc
	asking    sync.WaitGroup
	counting  sync.Mutex
	cost      Result
}

// tally counts what came of the replies.
type tally struct{ replies, failed, repeated, unusable int }

func (t tally) String() string {
	var fates []string
	for i, count := range []int{t.failed, t.repeated, t.unusable} {
		if count > 0 {
			fates = append(fates, fmt.Sprint(count, []string{" failed the check", " changed nothing new", " could not be used"}[i]))
		}
	}
	if len(fates) == 0 {
		return "It finished no answer."
	}
	return fmt.Sprintf("Of its %s, %s.", text.Count(t.replies, "answer"), strings.Join(fates, ", "))
}

// ErrNoLead reports that Direct has no code to show.
var ErrNoLead = fault.NotFound.Errorf("the task and its check lead to no code that may be changed")

const failureBytes = 4000

func (r *run) directTask() direct.Task {
	task := direct.Task{Text: r.task.Text, Context: r.task.Context}
	if r.earlierTask != "" {
		task.Text = r.earlierTask + "\nThat was begun, and the code is as it now stands. " + task.Text
	}
	if len(r.baseline) > 0 && r.baseline.decisive().Verdict.Failed() {
		task.Failure = failureOf(r.baseline.decisive())
	}
	return task
}

func failureOf(o *check.Outcome) *direct.Failure {
	f := &direct.Failure{Tests: telling(o).Failures, Printed: telling(o).Brief(failureBytes)}
	if f.Reason, _, _ = strings.Cut(o.Verdict.Reason, ";"); o.TimedOut { // the rest is advice for the caller
		f.Reason = "it does not end in time"
	}
	return f
}

// roomOf gives a small model little, since it reads slowly and loses its way.
func roomOf(m model.Info) direct.Room {
	room := direct.Room{Bytes: min(12_000, m.NumCtx), Functions: 10, MostBytes: m.NumCtx * 3 / 2}
	if isSmall(m) {
		room.Bytes, room.Functions = min(1200, m.NumCtx), 3
	}
	return room
}

func (r *run) newSearch(ctx context.Context, first model.Info) (*search, error) {
	s := &search{run: r, first: first, read: time.Now().Add(-sandbox.ClockLag), tried: map[string]bool{}, ahead: map[int]*opening{}}
	session, err := r.openSession(ctx, r.on)
	if err != nil {
		return nil, err
	}
	defer session.End()
	s.info = session.Info()
	if s.sources, err = r.gather(ctx, &workspace{Session: session, globs: r.task.WriteGlobs}); err != nil {
		return nil, err
	}
	if s.views = direct.Views(r.directTask(), s.sources, roomOf(first)); len(s.views) == 0 {
		return nil, fmt.Errorf("%w; name the file in %s, or set %s to loop", ErrNoLead, r.words.Name("files"), r.words.Name("strategy"))
	}
	return s, nil
}

// repliesPerAttempt is a fresh one, and one that mends it.
const repliesPerAttempt = 2

// attempt gives keep a result for each candidate, and at least one. An error means that the model has not replied.
func (s *search) attempt(ctx context.Context, n int, keep func(*Result)) error {
	o, err := s.open(ctx, n)
	if o != nil && err != nil && ctx.Err() != nil {
		keep(s.nothing(o, sandbox.Cause(ctx, err).Error()))
		return nil
	} else if err != nil {
		return err
	}
	talk, reply := o.talk, o.reply
	defer func() { s.transcript = append(s.transcript, talk[min(len(s.transcript), 1):]...) }()
	if !slices.Contains(s.shown, o.view) {
		s.shown = append(s.shown, o.view)
		s.cost.DelegatedBytes += len(talk[1].Content)
	}
	var on direct.Candidate
	for step := 1; ; step++ {
		if s.task.Strategy != Direct && (len(reply.Calls) > 0 || toolcall.Attempted(reply.Content)) {
			s.calledTools = &reply
			return nil
		}
		talk = append(talk, model.Message{Role: model.Assistant, Content: reply.Content})
		result, candidate, complaint := s.judge(ctx, o, reply, on)
		if keep(result); complaint == "" || step == min(repliesPerAttempt, s.maxSteps()) || ctx.Err() != nil {
			return nil
		}
		if candidate != nil && s.isProgress(result) { // or else wrong edits pile up
			on = candidate
		}
		heard, err := s.heed(ctx)
		for _, instruction := range heard[o.heard:] {
			complaint = "A further instruction: " + instruction + "\n" + complaint
		}
		talk = append(talk, model.Message{Role: model.User, Content: o.view.Again(o.move, complaint)})
		s.tellStep(step+1, o.model)
		if err == nil {
			reply, err = s.ask(ctx, o, talk, on)
		}
		if err != nil {
			keep(s.nothing(o, sandbox.Cause(ctx, err).Error()))
			return nil
		}
	}
}

// isProgress reports that fewer tests fail than before the work.
func (s *search) isProgress(result *Result) bool {
	return len(s.baseline) > 0 && result.failures > 0 && result.failures < len(telling(s.baseline.decisive()).Failures)
}

// judge makes a candidate of a reply, and checks it. The complaint is for the model, and is "" if it has nothing more to do.
func (s *search) judge(ctx context.Context, o *opening, reply model.Reply, on direct.Candidate) (_ *Result, _ direct.Candidate, complaint string) {
	s.tally.replies++
	candidate, said, err := o.view.Apply(reply.Content, on, reply.CutOff)
	if err == nil && s.tried[candidate.Key()] {
		err = direct.ErrUnchanged
	}
	var result *Result
	if err == nil {
		s.tried[candidate.Key()] = true
		result, err = s.stage(ctx, candidate)
	}
	switch {
	case errors.Is(err, direct.ErrUnchanged):
		s.tally.repeated++
		return s.nothing(o, "the model gave the code back as it was"), nil, "That code was tried already, and it is wrong. Change what it does."
	case err != nil:
		s.tally.unusable++
		return s.nothing(o, "the model's reply could not be used: "+text.Shorten(sandbox.Cause(ctx, err).Error(), 200)), nil, "That reply cannot be used: " + err.Error() + "."
	}
	result.Usage = usageOf(o.model)
	result.FinalAnswer = cmp.Or(text.Shorten(text.OneLine(strings.TrimSuffix(said, ":")), maxDiagnosis), "It rewrote "+text.Some(o.view.Names(), 3)+".")
	if len(s.task.Checks) == 0 {
		return result, candidate, ""
	}
	last := s.checkChange(ctx, result.Change, s.task.Checks)
	if s.run.report(result, last); last.passed() || last.isHopeless() {
		return result, candidate, ""
	}
	s.tally.failed++
	return result, candidate, "That is still wrong. " + strings.TrimSpace(failureOf(last.decisive()).Describe(s.sources, false))
}

const maxDiagnosis = 160

func usageOf(m model.Model) model.Usage {
	return model.Usage{Provider: m.Info().Provider, Model: m.Info().Name}
}

// nothing is the result of a reply that changed no file.
func (s *search) nothing(o *opening, why string) *Result {
	result := &Result{Aborted: why, Steps: []Step{}, Strategy: Direct, Usage: usageOf(o.model), dir: s.dir}
	if len(s.baseline) > 0 && len(s.baseline) == len(s.task.Checks) {
		s.run.report(result, s.baseline)
	}
	return result
}

// report completes the best result, once the search has ended.
func (s *search) report(ctx context.Context, best *Result) {
	if best.Change == nil && s.on != nil { // a result holds the change that it was made on
		if same, err := s.stage(context.WithoutCancel(ctx), nil); err == nil {
			best.Receipt, best.Sandbox = same.Receipt, same.Sandbox
			s.record(ctx, best.Change, s.baseline)
		}
	}
	best.Sandbox.Backend, best.Sandbox.Staging = cmp.Or(best.Sandbox.Backend, s.info.Backend), cmp.Or(best.Sandbox.Staging, s.info.Staging)
	best.transcript, best.TimedOut = s.transcript, s.clock.hasRunOut() && !best.willDo()
	if best.Succeeded() {
		return
	}
	var names []string
	for _, v := range s.shown {
		names = append(names, v.Names()...)
	}
	best.Tried = fmt.Sprintf("The model saw %s. %s", text.Some(names, 4), s.tally)
	if best.TimedOut {
		best.Tried += " Then its time ran out."
	}
}
