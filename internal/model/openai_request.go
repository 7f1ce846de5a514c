package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"

	"understudy/internal/config"
	"understudy/internal/model/openai"
)

// anyObject is AnyJSON as a schema.
var anyObject = json.RawMessage(`{"type":"object"}`)

// request returns the body of a chat request, in words that the server has not refused.
func (m *compatible) request(req Request, refused wording) ([]byte, error) {
	wire := openai.Request{Model: m.info.Name, Messages: ToOpenAI(req.Messages), Format: formatOf(req, refused), Stream: true}
	for _, t := range req.Tools {
		declared := openai.Declaration{Name: t.Name, Description: t.Description, Parameters: t.Input}
		wire.Tools = append(wire.Tools, openai.Tool{Type: "function", Function: declared})
	}
	fixed, err := json.Marshal(wire)
	if err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage // a struct's own order is kept within each, which a grammar follows
	if err := json.Unmarshal(fixed, &fields); err != nil {
		return nil, err
	}
	body := m.settings(req, refused)
	for name, value := range fields {
		body[name] = value
	}
	return json.Marshal(body)
}

func formatOf(req Request, refused wording) *openai.Format {
	schema := req.Format
	switch isAny := bytes.Equal(schema, AnyJSON); {
	case schema == nil:
		return nil
	case isAny && !refused.has(jsonObject):
		return &openai.Format{Type: "json_object"}
	case isAny:
		schema = anyObject
	}
	return &openai.Format{Type: "json_schema", Schema: &openai.NamedSchema{Name: "reply", Schema: schema}}
}

// settings are the fields that the provider's options may replace.
func (m *compatible) settings(req Request, refused wording) config.Options {
	settings := thinkSettings(req.think(m.think), refused)
	if !refused.has(streamOptions) {
		settings["stream_options"] = config.Options{"include_usage": true}
	}
	// vLLM refuses a limit that is more than the prompt leaves, so the default is only for a prompt that surely leaves it.
	if Size(req) <= m.info.NumCtx {
		settings["max_tokens"] = m.info.NumCtx / 2
	}
	maps.Copy(settings, m.sampling)
	if refused.has(temperature) {
		delete(settings, "temperature")
	}
	if refused.has(maxTokens) {
		limit := cmp.Or(settings["max_completion_tokens"], settings["max_tokens"])
		delete(settings, "max_tokens")
		if limit != nil {
			settings["max_completion_tokens"] = limit
		}
		return capped(settings, "max_completion_tokens", req.MaxTokens)
	}
	if settings["max_completion_tokens"] != nil { // it wins where the server knows it
		settings = capped(settings, "max_completion_tokens", req.MaxTokens)
	}
	return capped(settings, "max_tokens", req.MaxTokens)
}

func thinkSettings(think config.Think, refused wording) config.Options {
	on, isSwitch := think.Value().(bool)
	switch {
	case think == "":
		return config.Options{}
	case !isSwitch:
		return config.Options{"reasoning_effort": think}
	case !refused.has(templateSwitch):
		return config.Options{"chat_template_kwargs": config.Options{"enable_thinking": on}}
	case on:
		return config.Options{"reasoning_effort": "medium"}
	}
	return config.Options{"reasoning_effort": "none"}
}
