package agent

import (
	"cmp"
	"context"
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
	views   map[direct.Room][]*direct.View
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
	f := &direct.Failure{Tests: o.Telling().Failures, Printed: o.Telling().Brief(failureBytes)}
	if f.Reason, _, _ = strings.Cut(o.Verdict.Reason, ";"); o.TimedOut { // the rest is advice for the caller
		f.Reason = "it does not end in time"
	}
	return f
}

// roomOf gives a small model little, since it reads slowly and loses its way.
func roomOf(m model.Info) direct.Room {
	room := direct.Room{Bytes: min(12_000, m.NumCtx), Functions: 10, MostBytes: m.NumCtx * 3 / 2}
	if isSmall(m) {
		room.Bytes, room.Functions = min(800, m.NumCtx), 3
	}
	return room
}

func (r *run) newSearch(ctx context.Context, first model.Info) (*search, error) {
	s := &search{run: r, first: first, read: time.Now().Add(-sandbox.ClockLag), views: map[direct.Room][]*direct.View{}, tried: map[string]bool{}, ahead: map[int]*opening{}}
	session, err := r.openSession(ctx, r.on)
	if err != nil {
		return nil, err
	}
	defer session.End()
	s.info = session.Info()
	if s.sources, err = r.gather(ctx, &workspace{Session: session, globs: r.task.WriteGlobs}); err != nil {
		return nil, err
	}
	if len(s.viewsFor(first)) == 0 {
		return nil, fmt.Errorf("%w; name the file in %s, or set %s to loop", ErrNoLead, r.words.Name("files"), r.words.Name("strategy"))
	}
	return s, nil
}

func (s *search) viewsFor(m model.Info) []*direct.View {
	room := roomOf(m)
	if s.views[room] == nil {
		s.views[room] = direct.Views(s.directTask(), s.sources, room)
	}
	return s.views[room]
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
		heard, err := s.heed(ctx)
		var complaint string
		if len(heard) > o.heard { // the reply is to an earlier task
			complaint = "A further instruction: " + strings.Join(heard[o.heard:], "\n")
			o.heard, o.move = len(heard), direct.Correct
			step--
		} else if err == nil {
			var result *Result
			var candidate direct.Candidate
			result, candidate, complaint = s.judge(ctx, o, reply, on)
			if complaint != "" && s.firstThoughtWillDo(ctx, o, reply, on, keep) {
				complaint = ""
			}
			if keep(result); complaint == "" || step == min(repliesPerAttempt, s.maxSteps()) || ctx.Err() != nil {
				return nil
			}
			if candidate != nil && s.isProgress(result) { // or else wrong edits pile up
				on = candidate
			}
		}
		talk = append(talk, model.Message{Role: model.User, Content: o.view.Again(o.move, complaint)})
		s.tellStep(step+1, o.model)
		if err == nil && o.isCold { // or else it would say the same again
			err = s.warm(ctx, o, n, temperatures[0])
		}
		if err == nil {
			reply, err = s.ask(ctx, o, talk, on)
		}
		if err != nil {
			keep(s.nothing(o, sandbox.Cause(ctx, err).Error()))
			return nil
		}
	}
}

// report completes the best result, once the search has ended.
func (s *search) report(ctx context.Context, best *Result) error {
	if best.Change == nil && !best.adds && s.on != nil { // a result holds the change that it was made on
		same, err := s.stage(context.WithoutCancel(ctx), nil, best.Aborted)
		if err != nil {
			return err
		}
		best.Receipt, best.Sandbox = same.Receipt, same.Sandbox
		s.record(ctx, best.Change, s.baseline)
	}
	best.Sandbox.Backend, best.Sandbox.Staging = cmp.Or(best.Sandbox.Backend, s.info.Backend), cmp.Or(best.Sandbox.Staging, s.info.Staging)
	best.transcript, best.TimedOut = s.transcript, s.clock.hasRunOut() && !best.willDo()
	if best.Succeeded() || best.wentStale {
		return nil
	}
	var names []string
	for _, v := range s.shown {
		names = append(names, v.Names()...)
	}
	best.Tried = fmt.Sprintf("The model saw %s. %s", text.Some(names, 4), s.tally)
	if best.TimedOut {
		best.Tried += " Then its time ran out."
	}
	return nil
}
