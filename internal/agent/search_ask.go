package agent

import (
	"context"
	"fmt"
	"slices"

	"understudy/internal/agent/direct"
	"understudy/internal/model"
	"understudy/internal/sys/bounded"
)

// opening is the first exchange of an attempt. It depends on no other attempt, so several can be made side by side.
type opening struct {
	view   *direct.View
	move   direct.Move
	model  model.Model
	isCold bool // it has the provider's own temperature
	talk   []model.Message
	heard  int // of the run's mail

	done  chan struct{}
	reply model.Reply
	err   error
}

// temperatures are the least for each later try at one view. The first has the provider's own.
var temperatures = []float64{0.6, 0.8, 1}

// open returns an attempt's opening, and starts as many of the next as the server has room for.
func (s *search) open(ctx context.Context, n int) (*opening, error) {
	heard, err := s.heed(ctx)
	if err != nil {
		return nil, err
	}
	if s.stopAhead == nil {
		s.aheadCtx, s.stopAhead = context.WithCancel(ctx)
	}
	last := n
	if len(s.escalation()) == 0 && len(s.task.Checks) > 0 {
		last = min(n+s.first.Slots-1, s.attempts())
	}
	for next := n; next <= max(last, n); next++ {
		if o := s.ahead[next]; o == nil || o.heard < len(heard) {
			if s.ahead[next], err = s.start(s.aheadCtx, next, heard); err != nil {
				return nil, err
			}
		}
	}
	o := s.ahead[n]
	s.tellStep(1, o.model)
	<-o.done
	return o, o.err
}

func (s *search) start(ctx context.Context, n int, heard []string) (_ *opening, err error) {
	m, err := s.openModel(ctx, n, 0)
	if err != nil {
		return nil, err
	}
	views := s.viewsFor(m.Info())
	if len(views) == 0 {
		return nil, fmt.Errorf("%w: the code is too large for %s", model.ErrContextFull, m.Info().Name)
	}
	view, earlier := direct.Pick(views, s.earlierTries(n))
	o := &opening{view: view, move: view.Move(earlier), model: m, isCold: true, heard: len(heard), done: make(chan struct{})}
	if earlier > 0 {
		if err := s.warm(ctx, o, n, temperatures[min(earlier, len(temperatures))-1]); err != nil {
			return nil, err
		}
	}
	o.talk = []model.Message{{Role: model.System, Content: direct.System, Pinned: true}, {Role: model.User, Content: view.Prompt(o.move, heard), Pinned: true}}
	s.asking.Go(func() {
		defer close(o.done)
		defer bounded.CatchPanic(&o.err)
		o.reply, o.err = s.ask(ctx, o, o.talk, nil)
	})
	return o, nil
}

func (s *search) warm(ctx context.Context, o *opening, n int, temperature float64) error {
	m, err := s.openModel(ctx, n, temperature)
	if err == nil {
		o.model, o.isCold = m, false
	}
	return err
}

// ask ends the reply once its code is complete.
func (s *search) ask(ctx context.Context, o *opening, talk []model.Message, on direct.Candidate) (model.Reply, error) {
	isRunaway := false
	var used model.Usage
	reply, err := used.Ask(ctx, o.model, model.Request{Messages: slices.Clone(talk), Enough: func(content string) bool {
		isRunaway = o.view.IsRunaway(content)
		return isRunaway || o.view.IsComplete(content, on)
	}})
	reply.CutOff = reply.CutOff || isRunaway
	s.counting.Lock()
	defer s.counting.Unlock()
	s.cost.Usage.Add(used)
	return reply, err
}

// end stops the replies that were asked for ahead.
func (s *search) end() {
	if s.stopAhead != nil {
		s.stopAhead()
	}
	s.asking.Wait()
}

func (s *search) tellStep(step int, m model.Model) {
	if watch := s.task.Watch; watch != nil {
		watch(Event{Step: step, MaxSteps: min(repliesPerAttempt, s.maxSteps()), Model: m.Info().Name})
	}
}
