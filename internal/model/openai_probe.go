package model

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
)

// beside returns the URL of a path at the top of the server, if the API is at its /v1.
func (p Provider) beside(path string) (string, bool) {
	top, ok := strings.CutSuffix(p.BaseURL, "/v1")
	return top + path, ok
}

// askLlamaServer learns what llama.cpp's server does not say in its list: the context, and whether it would drop tools unsaid.
// It returns what tells the weights that it has loaded from others.
func (m *compatible) askLlamaServer(ctx context.Context) (loaded string) {
	var props struct {
		Path     string `json:"model_path"`
		Marker   string `json:"media_marker"` // drawn anew at each start
		Slots    int    `json:"total_slots"`
		Settings struct {
			Context int `json:"n_ctx"`
		} `json:"default_generation_settings"`
		Template struct {
			Tools *bool `json:"supports_tools"`
		} `json:"chat_template_caps"`
	}
	if m.askBeside(ctx, "/props", &props) {
		m.lowerContext(props.Settings.Context)
		m.info.Slots = min(cmp.Or(props.Slots, m.info.Slots), m.provider.concurrency())
		m.callsTools = *cmp.Or(props.Template.Tools, new(true))
	}
	return props.Path + " " + props.Marker
}

// askLMStudio learns the context that the model was loaded with. Of one that is not loaded, only the most is known.
func (m *compatible) askLMStudio(ctx context.Context) {
	var list struct {
		Models []struct {
			Key        string `json:"key"`
			MaxContext int    `json:"max_context_length"`
			Instances  []struct {
				ID     string `json:"id"`
				Config struct {
					Context int `json:"context_length"`
				} `json:"config"`
			} `json:"loaded_instances"`
		} `json:"models"`
	}
	if !m.askBeside(ctx, "/api/v1/models", &list) {
		return
	}
	for _, one := range list.Models {
		least := one.MaxContext
		for _, loaded := range one.Instances {
			if loaded.ID == m.info.Name {
				m.lowerContext(loaded.Config.Context)
				return
			}
			least = min(least, loaded.Config.Context)
		}
		if one.Key == m.info.Name { // any of its instances may answer
			m.lowerContext(least)
		}
	}
}

// askBeside reads the JSON at a path that only one kind of server has, and reports whether it could.
func (m *compatible) askBeside(ctx context.Context, path string, into any) bool {
	url, ok := m.provider.beside(path)
	if !ok {
		return false
	}
	body, err := m.get(ctx, url)
	return err == nil && json.Unmarshal(body, into) == nil
}

// lowerContext takes a size that the server gave, or zero if it gave none.
func (m *compatible) lowerContext(tokens int) {
	if tokens > 0 {
		m.info.NumCtx = min(m.info.NumCtx, tokens)
	}
}
