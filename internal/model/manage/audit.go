package manage

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/gpu"
	"understudy/internal/model/discover"
	"understudy/internal/model/memory"
	"understudy/internal/sandbox"
	"understudy/policy"
)

// Starter is a model to begin with, for some memory.
type Starter struct {
	BudgetGB float64 `json:"budget_gb"`
	Basis    string  `json:"basis"`
	Model    string  `json:"model"`
	Tier     string  `json:"tier"`
}

// starters call tools, and fit that much memory with the default context.
var starters = []Starter{
	{BudgetGB: 23, Model: "qwen3-coder:30b", Tier: "30b"}, {BudgetGB: 15, Model: "gpt-oss:20b", Tier: "20b"},
	{BudgetGB: 9, Model: "qwen3:8b", Tier: "8b"}, {BudgetGB: 5.5, Model: "qwen3:4b", Tier: "4b"}, {Model: "qwen3:1.7b", Tier: "1.7b"},
}

// maxOnCPU keeps to what is not too slow with no GPU, however much RAM there is.
const maxOnCPU = 9

// starter chooses by the budget. Where that is not known, it chooses one that would also do with no GPU.
func (size sizing) starter() Starter {
	budgetMB, source := size.MB, size.source
	if budgetMB == 0 && size.RAMMB > 0 {
		budgetMB, source = size.RAMMB, "RAM, as no GPU's memory is known"
	}
	gb := float64(budgetMB*10/1024) / 10
	if strings.HasPrefix(source, "RAM") {
		gb = min(float64(budgetMB*6/1024)/10, maxOnCPU)
	}
	s := starters[slices.IndexFunc(starters, func(s Starter) bool { return gb >= s.BudgetGB })]
	s.BudgetGB, s.Basis = gb, source
	return s
}

// Audit is what this host has for local models, and what to do next.
type Audit struct {
	UsesLocalModels bool `json:"uses_local_models"` // a server with a model was found
	Hardware        struct {
		OS     string     `json:"os"`
		Arch   string     `json:"arch"`
		Cores  int        `json:"cpu_cores"`
		RAMGB  float64    `json:"ram_gb"`
		GPUs   []gpu.Card `json:"gpus"`
		VRAMGB float64    `json:"vram_gb"` // of the largest
	} `json:"hardware"`
	Recommended  Starter            `json:"recommended_model"`
	Hints        []string           `json:"project_model_hints"` // files that mention a local server
	Backends     []discover.Backend `json:"backends"`
	ChatBackends []discover.Backend `json:"chat_backends"`
	NextSteps    []string           `json:"next_steps"`
	Warnings     []string           `json:"warnings,omitempty"`
}

// Audit scans if asked to, or if no scan has found anything yet.
func (l *Library) Audit(ctx context.Context, box *sandbox.Sandbox, scope *policy.Scope, fresh, ranges bool) (*Audit, error) {
	if fresh || ranges || len(discover.Last(l.db)) == 0 {
		if _, err := l.Discover(ctx, nil, ranges); err != nil {
			return nil, err
		}
	}
	a := &Audit{Backends: append([]discover.Backend{}, discover.Last(l.db)...), Hints: []string{}}
	a.ChatBackends = slices.DeleteFunc(slices.Clone(a.Backends), func(b discover.Backend) bool { return !b.Chat })
	host, h := memory.Machine{Host: l.host, Scope: scope}.Look(ctx), &a.Hardware
	h.OS, h.Arch, h.Cores, h.RAMGB, h.GPUs, a.Warnings = runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), float64(host.RAM.TotalMB*10/1024)/10, host.GPUs, host.Unread
	for _, card := range host.GPUs {
		if card.TotalMB != nil && !card.Integrated {
			h.VRAMGB = max(h.VRAMGB, float64(*card.TotalMB*10/1024)/10)
		}
	}
	p, err := l.providers().Get("")
	if err != nil {
		return nil, err
	}
	size := l.size(ctx, scope, p, 0)
	if host.OllamaGPU = (&memory.OllamaGPU{}); size.MB == 0 {
		size.MB, size.source = host.Budget().MB, host.Budget().Source
		size.RAMMB = host.RAM.TotalMB
	}
	a.Recommended = size.starter()
	listing, err := l.List(ctx, "")
	a.UsesLocalModels = len(listing.Models) > 0 && p.Tier == "" || slices.ContainsFunc(a.ChatBackends, func(b discover.Backend) bool { return len(b.Models) > 0 })
	switch {
	case err != nil && len(a.ChatBackends) > 0:
		a.NextSteps = []string{fmt.Sprintf("The provider %q does not answer. Run `understudy configure` to use %s.", p.Name, a.ChatBackends[0])}
	case err != nil:
		a.NextSteps = []string{"Install and start Ollama, or another model server.", "Run `understudy configure`."}
	case len(listing.Models) == 0:
		a.NextSteps = []string{"Run `understudy models pull " + a.Recommended.Model + "`."}
	default:
		a.NextSteps = []string{"Run `understudy eval` to see what the model can do.", "Delegate with run_local_agent, and give it a check."}
	}
	if err := a.findHints(ctx, box, scope); err != nil {
		a.Warnings = append(a.Warnings, "the project was not searched: "+err.Error())
	}
	return a, nil
}

func (a *Audit) findHints(ctx context.Context, box *sandbox.Sandbox, scope *policy.Scope) error {
	session, err := box.Open(ctx, scope, "")
	if err != nil {
		return err
	}
	defer session.End()
	found, err := session.Search(ctx, executor.Query{Pattern: `(?i)\b(ollama|lm ?studio|llama\.cpp|vllm|localai)`, Max: 200})
	for _, m := range found.Matches {
		a.Hints = append(a.Hints, session.Show(m.Path))
	}
	if a.Hints = slices.Compact(a.Hints); len(a.Hints) > 10 || found.More {
		a.Hints, a.Warnings = a.Hints[:min(len(a.Hints), 10)], append(a.Warnings, "project_model_hints has only the first files")
	}
	return err
}

// Discover looks for model servers, as discover.Scan does.
func (l *Library) Discover(ctx context.Context, hosts []string, ranges bool) (*discover.Found, error) {
	return discover.Scan(ctx, l.db, l.settings.Now().Discovery, hosts, ranges)
}
