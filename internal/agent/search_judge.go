package agent

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"understudy/internal/agent/direct"
	"understudy/internal/model"
	"understudy/internal/sandbox"
	"understudy/internal/text"
)

// firstThoughtWillDo also tries the code that a reply began with. That counts as no further answer.
func (s *search) firstThoughtWillDo(ctx context.Context, o *opening, reply model.Reply, on direct.Candidate, keep func(*Result)) bool {
	first := o.view.FirstThought(reply.Content, on)
	if first == "" || len(s.task.Checks) == 0 {
		return false
	}
	defer func(was tally) { s.tally = was }(s.tally)
	result, _, complaint := s.judge(ctx, o, model.Reply{Message: model.Message{Content: first}}, on)
	keep(result)
	return complaint == ""
}

// isProgress reports that fewer tests fail than before the work.
func (s *search) isProgress(result *Result) bool {
	return len(s.baseline) > 0 && result.failures > 0 && result.failures < len(s.baseline.decisive().Telling().Failures)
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
		result, err = s.stage(ctx, candidate, "")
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
