package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"understudy/executor"
	"understudy/internal/agent/toolcall"
	"understudy/internal/model"
	"understudy/internal/text"
)

const (
	maxIdenticalCalls = 3 // with no new edit or command between them
	maxUselessReplies = 3
)

// loop is the state of one attempt's conversation.
type loop struct {
	of        *run
	model     model.Model
	workspace *workspace
	tools     toolbox
	specs     []model.Tool
	maxSteps  int
	limit     int // on a tool's result, in bytes
	began     time.Time

	talk    conversation
	pending *model.Reply // one that the model made before the loop began
	step    int
	repeats map[string]int
	useless int
	heard   int  // of the run's mail
	acted   bool // a tool that can write has worked
	nudged  bool
	claimed bool // its answer describes an edit, so there must be a change
	result  Result
}

func newLoop(r *run, m model.Model) *loop {
	limits, info := r.cfg.Limits, m.Info()
	l := &loop{of: r, model: m, limit: min(limits.MaxToolResultChars, info.NumCtx), began: time.Now(), result: Result{Steps: []Step{}, Strategy: Loop}}
	l.workspace, l.talk = &workspace{limit: l.limit, globs: r.task.WriteGlobs}, conversation{numCtx: info.NumCtx, bytesPerToken: 3}
	l.result.Usage = model.Usage{Provider: info.Provider, Model: info.Name}
	if l.maxSteps = r.maxSteps(); r.task.MaxSteps > l.maxSteps {
		l.result.Warnings = []string{fmt.Sprintf("%s is capped at %d by limits.max_steps", r.words.Name("max_steps"), l.maxSteps)}
	}
	return l
}

// begin chooses the tools and writes the prompt, once the workspace has a container.
func (l *loop) begin(ctx context.Context) error {
	extra, err := l.workspace.dynamicTools(l.of.dynamic)
	if err != nil {
		return err
	}
	if l.tools, err = append(l.workspace.tools(), extra...).only(l.of.task.AllowedTools); err != nil {
		return err
	}
	prompt, inlined, err := l.workspace.prompt(ctx, l.of.task, l.of.baseline)
	if err != nil {
		return err
	}
	l.talk.add(model.Message{Role: model.System, Content: systemPrompt, Pinned: true})
	l.talk.add(l.of.history[min(len(l.of.history), 1):]...) // its own first message may be another strategy's
	l.talk.add(model.Message{Role: model.User, Content: prompt, Pinned: true})
	l.specs, l.result.DelegatedBytes = l.tools.specs(), inlined
	l.talk.overhead = model.Size(model.Request{Tools: l.specs})
	// The server counts exactly, and refuses. This spares it a prompt that is far too large.
	if tokens, numCtx := len(prompt)/text.BytesPerToken, l.talk.numCtx; tokens > 2*numCtx {
		words := l.of.words
		return fmt.Errorf("%w of %d tokens: it has about %d; name large files in %s rather than %s, or raise %s",
			model.ErrContextFull, numCtx, tokens, words.Name("paths"), words.Name("files"), words.Name("num_ctx"))
	} else if tokens*10 > numCtx*6 {
		l.result.ContextWarning = fmt.Sprintf("the task and its files take about %d of the context's %d tokens", tokens, numCtx)
	}
	return nil
}

// run returns nil once the model has answered, or else why it has not.
func (l *loop) run(ctx context.Context) error {
	for l.repeats = map[string]int{}; l.step < l.maxSteps; {
		if err := l.heed(ctx); err != nil {
			return err
		}
		l.step++
		l.tell(Event{})
		reply, err := l.ask(ctx)
		if err != nil {
			return err
		}
		if fault := faultOf(reply); fault != "" {
			// Nothing of it is run or kept: half a file would pass for a whole one.
			if l.useless++; l.useless == maxUselessReplies {
				return fmt.Errorf("the model gave %d replies that could not be used, the last %s; try a smaller task, think: false or another model", l.useless, fault)
			}
			l.say("Your reply was " + fault + ", so nothing was done. Take one small step.")
			continue
		}
		if len(reply.Calls) == 0 {
			if l.talk.add(reply.Message); l.accepts(reply.Content) {
				return l.heedLast(ctx)
			}
		} else if err := l.act(ctx, reply.Message); err != nil {
			return err
		}
	}
	return fmt.Errorf("stopped at the limit of %s; split the task, or allow more steps", text.Count(l.maxSteps, "step"))
}

func (l *loop) say(content string) { l.talk.add(model.Message{Role: model.User, Content: content}) }

// heed waits while the run is paused, and passes on what its operator has said.
func (l *loop) heed(ctx context.Context) error {
	mail, err := l.of.heed(ctx)
	for ; l.heard < len(mail); l.heard++ {
		l.talk.add(model.Message{Role: model.User, Content: "A further instruction: " + mail[l.heard], Pinned: true})
	}
	return err
}

// heedLast takes up an instruction that came while the model was answering.
func (l *loop) heedLast(ctx context.Context) error {
	before := len(l.talk.all)
	if err := l.heed(ctx); err != nil || len(l.talk.all) == before {
		return err
	}
	return l.run(ctx)
}

// ask returns the model's next reply, with any calls that it wrote as text.
func (l *loop) ask(ctx context.Context) (reply model.Reply, err error) {
	if l.pending != nil {
		reply, l.pending = *l.pending, nil
		toolcall.Adopt(&reply.Message, l.specs)
		return reply, nil
	}
	for tries := 0; ; tries++ {
		if folded := l.talk.fit(); folded {
			l.repeats = map[string]int{} // it may have to ask again
			l.result.ContextWarning = fmt.Sprintf("earlier steps were folded to fit the context of %d tokens", l.talk.numCtx)
		} else if tries > 0 {
			return reply, err
		}
		if reply, err = l.result.Usage.Ask(ctx, l.model, model.Request{Messages: l.talk.seen, Tools: l.specs}); !errors.Is(err, model.ErrContextFull) {
			break
		}
		l.talk.bytesPerToken = min(l.talk.bytesPerToken, float64(l.talk.size())/float64(l.talk.numCtx))
	}
	l.talk.learn(reply.PromptTokens)
	toolcall.Adopt(&reply.Message, l.specs)
	return reply, err
}

func faultOf(reply model.Reply) string {
	switch {
	case reply.CutOff:
		return "cut off by the length limit"
	case len(reply.Calls) > 0:
		return ""
	case reply.AllThinking():
		return "all thinking"
	case strings.TrimSpace(reply.Content) == "":
		return "empty"
	case toolcall.Attempted(reply.Content):
		return "a tool call that is malformed or names no tool"
	}
	return ""
}

// accepts takes an answer, unless it is the first that describes an edit which was not made.
func (l *loop) accepts(answer string) bool {
	l.result.FinalAnswer = strings.TrimSpace(answer)
	task := l.of.task
	wantsEdit := mayWantEdit(task.Text)
	tellsOfEdit := claimsEdit.MatchString(answer) && !asksSomething(task.Text) || wantsEdit && recountsEdit.MatchString(answer)
	canWrite := slices.ContainsFunc(l.tools, func(t tool) bool { return t.progresses })
	if l.acted { // a command may only have been asked for what it prints
		l.claimed = wantsEdit && tellsOfEdit
		return true
	}
	l.claimed = canWrite && (tellsOfEdit || wantsEdit && strings.Contains(answer, "```"))
	if !l.claimed || l.nudged || l.step == l.maxSteps {
		leavesUndone := needsEdit(task.Text) && !declines.MatchString(answer)
		leavesUndone = leavesUndone || wantsEdit && saysDone.MatchString(answer)
		l.claimed = l.claimed || canWrite && leavesUndone && (len(task.Checks) == 0 || l.of.isProjectsCheck)
		return true
	}
	l.nudged = true
	l.say("You have changed no file: to describe a change does not make it. Make it with the tools now. If none is needed, say so.")
	return false
}

// act runs a reply's calls. Each gets a result even if the run ends, so that the conversation can be continued.
func (l *loop) act(ctx context.Context, reply model.Message) (err error) {
	calls := slices.Clone(reply.Calls)
	for i := range calls {
		calls[i] = toolcall.Repair(calls[i], l.specs)
		if reply.Calls[i] = calls[i]; !strings.HasPrefix(string(calls[i].Arguments), "{") { // a server would refuse it in the history
			reply.Calls[i].Arguments = json.RawMessage("{}")
		}
	}
	l.talk.add(reply)
	step := Step{Step: l.step}
	for _, call := range calls {
		said := "Not run: the work was stopped."
		if t := l.tools.find(call.Name); err == nil {
			outcome := Outcome{Name: t.Name}
			said, outcome.OK, err = l.call(ctx, t, call)
			step.ToolCalls = append(step.ToolCalls, outcome)
		}
		l.talk.add(model.Message{Role: model.ToolRole, Tool: call.Name, Content: said})
		l.result.DelegatedBytes += len(said)
	}
	l.result.Steps = append(l.result.Steps, step)
	return err
}

// call runs one tool. Its failure goes back to the model; an error ends the run.
func (l *loop) call(ctx context.Context, t tool, call model.Call) (said string, ok bool, _ error) {
	key := call.Name + string(call.Arguments)
	if l.repeats[key]++; l.repeats[key] == maxIdenticalCalls {
		return "Not run: it is a repeat.", false, fmt.Errorf("the model made the same %s call %d times; make the task more exact, or try another model", t.Name, maxIdenticalCalls)
	}
	said, err := t.run(ctx, call.Arguments)
	if ctx.Err() != nil || errors.Is(err, executor.ErrLost) {
		return "It was stopped.", false, cmp.Or(ctx.Err(), err)
	}
	event := Event{Tool: t.Name, Subject: subject(call.Arguments)}
	if err != nil {
		event.Failure, said = err.Error(), cmp.Or(said, "Error: "+err.Error())
	}
	if len(said) > l.limit+200 { // tools keep to the limit themselves, and say how to go on
		said = text.Head(said, l.limit/3) + "\n[… cut …]\n" + text.Tail(said, l.limit*2/3)
	}
	if l.repeats[key] > 1 {
		said += "\n[You have made this very call before. Do something else, or give your answer.]"
	} else if err == nil && t.progresses {
		l.repeats, l.acted = map[string]int{key: 1}, true
	}
	l.tell(event)
	return said, err == nil, nil
}

func (l *loop) tell(e Event) {
	if watch := l.of.task.Watch; watch != nil {
		e.Step, e.MaxSteps, e.Model = l.step, l.maxSteps, l.result.Usage.Model
		watch(e)
	}
}
