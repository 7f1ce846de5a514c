package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"understudy/internal/app"
	"understudy/internal/config"
	"understudy/internal/sys/fault"
	"understudy/internal/text/advice"
)

// chooseProvider returns the zero Provider if there is no server to use.
func (w *wizard) chooseProvider(ctx context.Context) (config.Provider, error) {
	if _, err := (config.Provider{Type: config.Ollama, Think: config.Think(w.think)}).Normalized(); err != nil {
		return config.Provider{}, fmt.Errorf("--%w", err)
	}
	server, err := w.findServer(ctx)
	if err != nil || server.Name == "" {
		return server.Provider, err
	}
	w.err.printf("The model server is at %s.\n", server.Summary().BaseURL)
	w.call.Adopt(server)
	if server.DefaultModel, err = w.chooseModel(ctx, server); err != nil {
		return server.Provider, err
	}
	server, _ = w.call.AskServer(ctx, server.Provider) // a pull may have added the model
	server.Think, err = w.chooseThink(ctx, server)
	return server.Provider, err
}

// chooseThink offers, and holds --think to, the levels of the chosen model. Only an Ollama tells them.
func (w *wizard) chooseThink(ctx context.Context, server app.ModelServer) (config.Think, error) {
	given := config.Think(strings.ToLower(w.think))
	chosen := server.Find(server.DefaultModel)
	if chosen == nil || chosen.Levels == nil {
		return given, nil
	}
	if err := chosen.Levels.Check(given, chosen.ID); err != nil {
		return "", fmt.Errorf("--%w", err)
	}
	if given != "" {
		return given, nil
	}
	choices, usual := chosen.Levels.Choices(), string(server.Think)
	if !slices.Contains(choices, usual) {
		usual = "false"
	}
	question := "Should it think before it answers? That is slower, and can use up a reply (" + strings.Join(choices, ", ") + ")"
	answer, err := w.ask(ctx, question, usual, choices...)
	return config.Think(answer), err
}

// findServer tries --base-url, or else the default provider and then what discovery finds.
func (w *wizard) findServer(ctx context.Context) (app.ModelServer, error) {
	if w.baseURL != "" {
		return w.call.AskServerAt(ctx, w.baseURL)
	}
	usual, _ := w.call.Config.Provider("") // the config has been checked
	server, silent := w.call.AskServer(ctx, usual)
	mustKeep := w.yes && w.call.Config.NamesProvider() // only a person may replace one
	if silent == nil || usual.CheckKey() != nil || mustKeep {
		return server, silent
	}
	found, err := w.call.Discover(ctx, nil, false)
	if err != nil {
		return server, err
	}
	for _, b := range found.Backends {
		if !b.Chat {
			continue
		}
		agreed, err := w.confirm(ctx, fmt.Sprintf("Nothing answers at %s, but %s does. Use that?", usual.Summary().BaseURL, b))
		if err != nil {
			return server, err
		}
		if agreed {
			return w.call.AskServerAt(ctx, b.BaseURL)
		}
	}
	w.warn("no model server was found. Install and start Ollama (https://ollama.com), or give --base-url, and run this again; " +
		"until then only the tools with no model work")
	if w.model != "" || w.think != "" {
		return app.ModelServer{}, silent
	}
	return app.ModelServer{}, nil
}

func (w *wizard) chooseModel(ctx context.Context, server app.ModelServer) (name string, err error) {
	suggested, why := w.call.SuggestModel(ctx, server)
	if why != "" {
		w.err.printf("%s\n", why)
	}
	if name = w.model; name == "" {
		if name, err = w.ask(ctx, "Which model?", cmp.Or(server.DefaultModel, suggested)); err != nil {
			return "", err
		}
	}
	if name == "" || server.Find(name) != nil {
		return name, nil
	}
	if server.Type != config.Ollama {
		return "", fault.NotFound.Errorf("the server does not list %q", name).Then(advice.ListModels)
	}
	if !w.pull && !w.yes && !w.dryRun {
		if w.pull, err = w.confirm(ctx, name+" is not installed. Pull it? It may be several gigabytes."); err != nil {
			return "", err
		}
	}
	if !w.pull || w.dryRun {
		w.warn(fmt.Sprintf("%s is not installed; `understudy models pull %[1]s` gets it", name))
		return name, nil
	}
	_, err = w.pullModel(ctx, server.Name, name, false)
	return name, err
}
