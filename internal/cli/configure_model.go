package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"understudy/internal/model"
	"understudy/internal/model/manage"
)

// chooseProvider returns the zero Provider if there is no server to use.
func (w *wizard) chooseProvider(ctx context.Context) (p model.Provider, err error) {
	if _, err := (model.Provider{Type: model.Ollama, Think: model.Think(w.think)}).Normalized(); err != nil {
		return p, fmt.Errorf("--%w", err)
	}
	p, installed, err := w.findServer(ctx)
	if err != nil || p.Name == "" {
		return p, err
	}
	w.err.printf("The model server is at %s.\n", p.Summary().BaseURL)
	w.settings.Adopt(p)
	if p.DefaultModel, err = w.chooseModel(ctx, p, installed); err != nil {
		return p, err
	}
	installed, _ = model.List(ctx, p) // a pull may have added it
	i := slices.IndexFunc(installed, func(m model.Installed) bool { return model.Same(m.ID, p.DefaultModel) })
	if w.think == "" && i >= 0 && slices.Contains(installed[i].Capabilities, "thinking") {
		w.think, err = w.ask(ctx, "Should it think before it answers? That is slower, and can use up a reply (false, true, low, medium, high)",
			cmp.Or(string(p.Think), "false"), "false", "true", "low", "medium", "high")
	}
	p.Think = model.Think(w.think)
	return p, err
}

// findServer tries --base-url, or else the default provider and then what discovery finds.
func (w *wizard) findServer(ctx context.Context) (model.Provider, []model.Installed, error) {
	if w.baseURL != "" {
		return w.serverAt(ctx, w.baseURL)
	}
	p, _ := w.settings.Now().Provider("") // the config has been checked
	installed, silent := model.List(ctx, p)
	if silent == nil || p.CheckKey() != nil || w.yes && w.settings.Now().NamesProvider() { // only a person may replace one
		return p, installed, silent
	}
	found, err := w.library.Discover(ctx, nil, false)
	if err != nil {
		return p, nil, err
	}
	for _, b := range found.Backends {
		if !b.Chat {
			continue
		}
		if agreed, err := w.confirm(ctx, fmt.Sprintf("Nothing answers at %s, but %s does. Use that?", p.Summary().BaseURL, b)); err != nil {
			return p, nil, err
		} else if agreed {
			return w.serverAt(ctx, b.BaseURL)
		}
	}
	w.warn([]string{"no model server was found. Install and start Ollama (https://ollama.com), or give --base-url, and run this again; until then only the tools with no model work"})
	if w.model != "" || w.think != "" {
		return model.Provider{}, nil, silent
	}
	return model.Provider{}, nil, nil
}

// serverAt never reuses the name of a provider elsewhere, whose key would then go to this one.
func (w *wizard) serverAt(ctx context.Context, url string) (p model.Provider, installed []model.Installed, err error) {
	cfg := w.settings.Now()
	if p, err = (model.Provider{Type: model.Ollama, BaseURL: url}).Normalized(); err != nil {
		return p, nil, fmt.Errorf("--base-url: %w", err)
	}
	for name, known := range cfg.Providers {
		if known.Server() == p.Server() {
			p, _ = cfg.Provider(name)
			installed, err = model.List(ctx, p)
			return p, installed, err
		}
	}
	p.Name, p.NumCtx, p.RequestTimeout = p.Server(), cfg.Limits.NumCtx, cfg.Limits.RequestTimeout.Duration()
	if installed, err = model.List(ctx, p); err != nil {
		p.Type, p.BaseURL = model.OpenAI, url
		p, _ = p.Normalized() // as above
		installed, err = model.List(ctx, p)
	}
	if _, taken := cfg.Providers[p.Type]; !taken {
		p.Name = p.Type
	}
	return p, installed, err
}

func (w *wizard) chooseModel(ctx context.Context, p model.Provider, installed []model.Installed) (name string, err error) {
	var advised string
	if r, err := w.library.Recommend(ctx, w.scope, manage.Choice{Provider: p.Name}); err == nil && r.Recommended != nil {
		advised = *r.Recommended
		w.err.printf("Of its models, %s suits this machine best: %s.\n", advised, r.Ranked[0].Reason)
	} else if err == nil {
		advised = manage.StarterFor(*cmp.Or(r.BudgetMB, new(int64(0))), r.BudgetSource).Model
		w.err.printf("It has no model yet. %s should suit this machine.\n", advised)
	} else if i := slices.IndexFunc(installed, func(m model.Installed) bool { return model.MayChat(m.ID) }); i >= 0 {
		advised = installed[i].ID
	}
	if name = w.model; name == "" {
		if name, err = w.ask(ctx, "Which model?", cmp.Or(p.DefaultModel, advised)); err != nil {
			return "", err
		}
	}
	if name == "" || slices.ContainsFunc(installed, func(m model.Installed) bool { return model.Same(m.ID, name) }) {
		return name, nil
	} else if p.Type != model.Ollama {
		return "", fmt.Errorf("the server does not list %q; `understudy models` shows what it has", name)
	}
	if !w.pull && !w.yes && !w.dryRun {
		if w.pull, err = w.confirm(ctx, name+" is not installed. Pull it? It may be several gigabytes."); err != nil {
			return "", err
		}
	}
	if !w.pull || w.dryRun {
		w.warn([]string{fmt.Sprintf("%s is not installed; `understudy models pull %[1]s` gets it", name)})
		return name, nil
	}
	_, err = w.pullModel(ctx, p.Name, name, false)
	return name, err
}
