package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"understudy/executor"
	"understudy/internal/model"
	"understudy/internal/sandbox"
	"understudy/internal/text"
)

const (
	maxIdenticalCalls = 3 // with no new edit or command between them
	maxUselessReplies = 3
	bytesPerToken     = 4
)

// loop is the state of one run.
type loop struct {
	model     model.Model
	workspace *workspace
	tools     toolbox
	maxSteps  int
	watch     func(Event)
	limit     int // on a tool's result, in bytes

	messages []model.Message
	repeats  map[string]int
	result   Result
}

func newLoop(ctx context.Context, session *sandbox.Session, task Task) (*loop, error) {
	cfg := session.Config
	l := &loop{watch: task.Watch, limit: cfg.Limits.MaxToolResultChars, repeats: map[string]int{}, result: Result{Steps: []Step{}}}
	if l.maxSteps = cmp.Or(task.MaxSteps, cfg.Limits.MaxSteps); l.maxSteps > cfg.Limits.MaxSteps {
		l.maxSteps = cfg.Limits.MaxSteps
		l.result.Warnings = []string{fmt.Sprintf("max_steps is capped at %d by limits.max_steps", l.maxSteps)}
	}
	w := &workspace{Session: session}
	l.workspace = w
	tools, err := w.tools().only(task.AllowedTools)
	if err != nil {
		return nil, err
	}
	prompt, inlined, err := w.prompt(ctx, task)
	if err != nil {
		return nil, err
	}
	provider, err := cfg.Provider(task.Provider)
	if err != nil {
		return nil, err
	}
	if l.model, err = model.Open(ctx, provider, task.Params); err != nil {
		return nil, err
	}
	info := l.model.Info()
	l.tools, l.messages = tools, []model.Message{{Role: model.System, Content: systemPrompt}, {Role: model.User, Content: prompt}}
	l.result.DelegatedBytes, l.result.Usage = inlined, Usage{Provider: info.Provider, Model: info.Name}
	// Ollama counts exactly, and refuses. This spares it a prompt that is far too large.
	if tokens := len(prompt) / bytesPerToken; tokens > 2*info.NumCtx {
		return nil, fmt.Errorf("%w of %d tokens: it has about %d; name large files in paths rather than files, or raise num_ctx",
			model.ErrContextFull, info.NumCtx, tokens)
	} else if tokens*10 > info.NumCtx*6 {
		l.result.ContextWarning = fmt.Sprintf("the task and its files take about %d of the context's %d tokens", tokens, info.NumCtx)
	}
	return l, nil
}

// run returns nil once the model has answered, or else why it has not.
func (l *loop) run(ctx context.Context) error {
	useless := 0
	for step := 1; step <= l.maxSteps; step++ {
		l.tell(Event{Step: step})
		reply, err := l.model.Chat(ctx, model.Request{Messages: l.messages, Tools: l.tools.specs()})
		if err != nil {
			return err
		}
		usage := &l.result.Usage
		usage.LLMCalls++
		usage.PromptTokens += reply.PromptTokens
		usage.CompletionTokens += reply.CompletionTokens

		if fault := faultOf(reply); fault != "" {
			// Nothing of it is run or kept: half a file would pass for a whole one.
			if useless++; useless == maxUselessReplies {
				return fmt.Errorf("the model gave %d replies that could not be used, the last %s; try a smaller task, think: false or another model", useless, fault)
			}
			l.messages = append(l.messages, model.Message{Role: model.User, Content: "Your reply was " + fault + ", so nothing was done. Take one small step."})
			continue
		}
		l.messages = append(l.messages, reply.Message)
		if len(reply.Calls) == 0 {
			l.result.FinalAnswer = strings.TrimSpace(reply.Content)
			return nil
		}
		l.result.Steps = append(l.result.Steps, Step{Step: step, ToolCalls: []Outcome{}})
		for _, call := range reply.Calls {
			if err := l.call(ctx, step, call); err != nil {
				return err
			}
		}
	}
	return fmt.Errorf("stopped at the limit of %s; split the task, or raise max_steps", text.Count(l.maxSteps, "step"))
}

func faultOf(reply model.Reply) string {
	switch {
	case reply.CutOff:
		return "cut off by the length limit"
	case len(reply.Calls) == 0 && strings.TrimSpace(reply.Content) == "":
		return "empty"
	}
	return ""
}

// call runs one tool. Its failure goes back to the model; an error ends the run.
func (l *loop) call(ctx context.Context, step int, call model.Call) error {
	t := l.tools.find(call.Name)
	calls := &l.result.Steps[len(l.result.Steps)-1].ToolCalls
	*calls = append(*calls, Outcome{Name: t.Name})
	key := call.Name + string(call.Arguments)
	if l.repeats[key]++; l.repeats[key] == maxIdenticalCalls {
		return fmt.Errorf("the model made the same %s call %d times; make the task more exact, or try another model", t.Name, maxIdenticalCalls)
	}
	said, err := t.run(ctx, call.Arguments)
	if cause := cmp.Or(ctx.Err(), err); ctx.Err() != nil || errors.Is(err, executor.ErrLost) {
		return cause
	}
	event := Event{Step: step, Tool: t.Name, Subject: subject(call.Arguments)}
	if err != nil {
		event.Failure = err.Error()
		said = cmp.Or(said, "Error: "+err.Error())
	}
	if err == nil && t.progresses && l.repeats[key] == 1 {
		l.repeats = map[string]int{key: 1}
	}
	if len(said) > l.limit+200 { // tools keep to the limit themselves, and say how to go on
		said = text.Head(said, l.limit/3) + "\n[… cut …]\n" + text.Tail(said, l.limit*2/3)
	}
	l.messages = append(l.messages, model.Message{Role: model.ToolRole, Tool: call.Name, Content: said})
	l.result.DelegatedBytes += len(said)
	(*calls)[len(*calls)-1].OK = err == nil
	l.tell(event)
	return nil
}

func (l *loop) tell(e Event) {
	if l.watch != nil {
		e.MaxSteps, e.Model = l.maxSteps, l.result.Usage.Model
		l.watch(e)
	}
}
