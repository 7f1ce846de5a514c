// Package doctor tries what understudy needs on this machine, and says how to mend what fails.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"understudy/internal/config"
	"understudy/internal/model"
	"understudy/internal/model/manage"
	"understudy/internal/state"
	"understudy/internal/text"
	"understudy/policy"
)

// Finding is how one thing stands.
type Finding struct {
	Area   string `json:"area"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// The states of a Finding. Only the last keeps the main job from working.
const (
	OK      = "ok"
	Warning = "warning"
	Failed  = "failed"
)

// Exam is one look at the machine.
type Exam struct {
	Config    *config.Config
	Scope     *policy.Scope
	DB        *state.DB
	Providers model.Providers
	Library   *manage.Library
	Tell      func(Finding) // of each, as it is made

	StateFault error           // why the state is not open; DB, Providers and Library are then unset
	Repaired   *state.Repaired // or nil

	findings []Finding
}

// Run returns all the findings, and whether none failed.
func (e *Exam) Run(ctx context.Context) (findings []Finding, healthy bool) {
	e.config()
	if e.state(); e.StateFault == nil {
		e.containers(ctx)
		e.model(ctx)
		e.gpus(ctx)
	}
	return e.findings, !slices.ContainsFunc(e.findings, func(f Finding) bool { return f.Status == Failed })
}

func (e *Exam) add(area, status, detail, fix string) {
	e.findings = append(e.findings, Finding{area, status, detail, fix})
	e.Tell(e.findings[len(e.findings)-1])
}

func (e *Exam) config() {
	if _, err := os.Stat(e.Config.Path); err == nil {
		e.add("config", OK, e.Config.Path, "")
	} else {
		e.add("config", OK, "no file, so the defaults hold", "")
	}
	if roots := e.Scope.Tops(); len(roots) > 0 {
		e.add("roots", OK, strings.Join(roots, ", "), "")
	} else {
		e.add("roots", Warning, strings.Join(append([]string{"none here"}, e.Scope.Refused()...), "; "), "start understudy in a project's folder, or set allowed_roots")
	}
}

func (e *Exam) state() {
	if r := e.Repaired; r != nil {
		detail := fmt.Sprintf("repaired, with %s and %s saved", text.Count(r.Changes, "staged change"), text.Count(r.Commits, "commit"))
		if r.LostChanges+r.LostCommits > 0 {
			detail += fmt.Sprintf("; %s and %s were not whole, and are dropped", text.Count(r.LostChanges, "change"), text.Count(r.LostCommits, "commit"))
		}
		e.add("state", Warning, detail+"; what left no trace is not counted", "none is needed; the damaged file is kept as "+r.Kept)
	}
	switch err := e.probeState(); {
	case errors.Is(err, state.ErrDamaged):
		e.add("state", Failed, err.Error(), "run `understudy doctor --repair`; nothing else can be tried until then")
	case err != nil:
		e.add("state", Failed, fmt.Sprintf("%s: %v", e.Config.StateDir, err), "make room there, or move that folder aside; it holds the staged changes and what undo needs")
	default:
		e.add("state", OK, e.Config.StateDir, "")
	}
}

func (e *Exam) probeState() error {
	if e.StateFault != nil {
		return e.StateFault
	}
	probe, err := e.DB.WriteTemp("outputs", func(f *os.File) error {
		_, err := f.WriteString("a full disk would refuse this")
		return err
	})
	_ = os.Remove(probe) // or else it expires
	return err
}

func (e *Exam) model(ctx context.Context) {
	const configure = "start the model server, or run `understudy configure`"
	p, _ := e.Providers.Get("") // the config has been checked
	m, err := model.Open(ctx, p, model.Params{MaxTokens: 8, ThinkLittle: true})
	if err == nil {
		_, err = m.Chat(ctx, model.Request{Messages: []model.Message{{Role: model.User, Content: "Say OK."}}})
	}
	if err != nil {
		e.add("model", Failed, err.Error(), configure)
		return
	}
	e.add("model", OK, fmt.Sprintf("%s answers at %s, with a context of %d tokens", m.Info().Name, p.Summary().BaseURL, m.Info().NumCtx), "")
	if r, err := e.Library.Recommend(ctx, e.Scope, manage.Choice{}); err == nil {
		if i := slices.IndexFunc(r.Ranked, func(one model.Ranked) bool { return model.Same(one.ID, m.Info().Name) }); i >= 0 && r.Ranked[i].Fit == "no" {
			e.add("model", Warning, "it does not fit the memory: "+r.Ranked[i].Reason, "lower limits.num_ctx, or see `understudy models recommend`")
		}
	}
}

func (e *Exam) gpus(ctx context.Context) {
	r, _ := e.Library.Resources(ctx, e.Scope, "")
	switch {
	case r.Unavailable:
		e.add("gpu", OK, r.Reason, "")
	case len(r.GPUs) == 0:
		e.add("gpu", Warning, "none was found, so the model runs on the processor, slowly", "if there is one, install its driver; `understudy gpus` says what could not be read")
	default:
		var names []string
		for _, card := range r.GPUs {
			names = append(names, card.Name+" at "+card.Slot)
		}
		e.add("gpu", OK, text.Count(len(names), "card")+": "+strings.Join(names, ", "), "")
	}
}
