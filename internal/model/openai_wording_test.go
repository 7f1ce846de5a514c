package model_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"understudy/internal/config"
	. "understudy/internal/dev/testkit"
	"understudy/internal/model"
)

func badRequest(message string) http.HandlerFunc {
	return whole(400, "", fmt.Sprintf(`{"error":{"message":%q}}`, message))
}

// These are in the servers' own words.
var (
	onlySchemas    = whole(400, "", `{"error":"'response_format.type' must be 'json_schema' or 'text'"}`)
	noMaxTokens    = badRequest("Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
	oneTemperature = badRequest("Unsupported value: 'temperature' does not support 0.2 with this model.")
	noKwargs       = badRequest("Unknown parameter: 'chat_template_kwargs'.")
)

func TestARefusedRequestIsPutAnotherWay(t *testing.T) {
	const (
		talk  = `"messages":[{"role":"user","content":"hi"}],"model":"first",`
		usage = `"stream":true,"stream_options":{"include_usage":true}`
	)
	for name, c := range map[string]struct {
		params   model.Params
		format   []byte
		limit    int
		refusals []http.HandlerFunc
		want     string
	}{
		"JSON of any form": {
			format: model.AnyJSON, refusals: []http.HandlerFunc{onlySchemas},
			want: `{"max_tokens":500,` + talk + `"response_format":{"type":"json_schema","json_schema":{"name":"reply","schema":{"type":"object"}}},` +
				usage + `,"temperature":0.2}`,
		},
		"a reasoning model": {
			params: model.Params{Think: "false"}, refusals: []http.HandlerFunc{noKwargs, noMaxTokens, oneTemperature},
			want: `{"max_completion_tokens":500,` + talk + `"reasoning_effort":"none",` + usage + `}`,
		},
		"a budget's limit under either name": {
			params: model.Params{Options: config.Options{"max_completion_tokens": 900}}, limit: 70, refusals: []http.HandlerFunc{noMaxTokens},
			want: `{"max_completion_tokens":70,` + talk + usage + `,"temperature":0.2}`,
		},
		"no count of tokens": {
			refusals: []http.HandlerFunc{whole(422, "", `{"detail":[{"loc":["body","stream_options"],"msg":"Extra inputs are not permitted"}]}`)},
			want:     `{"max_tokens":500,` + talk + `"stream":true,"temperature":0.2}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			m, bodies := serveChat(t, c.params, append(c.refusals, hello)...)
			req := ask("hi")
			req.Format, req.MaxTokens = c.format, c.limit
			for range 2 {
				reply, err := m.Chat(t.Context(), req)
				Check(t, err)
				Equal(t, reply.Content, "hello")
			}
			Equal(t, bodies()[len(c.refusals):], []string{c.want, c.want})
		})
	}
}

func TestARefusalThatNoWordingMeetsIsReported(t *testing.T) {
	for _, c := range []struct {
		answer http.HandlerFunc
		want   string
		tries  int
	}{
		{badRequest("Unsupported parameter: 'stop' is not supported with this model."), "'stop'", 1},
		{badRequest("Invalid 'temperature': decimal above maximum value."), "above maximum", 1},
		{onlySchemas, "response_format", 1},
		{noMaxTokens, "max_tokens", 2},
	} {
		m, bodies := serveChat(t, model.Params{Stop: []string{"x"}}, c.answer)
		_, err := m.Chat(t.Context(), ask("hi"))
		WantError(t, err, c.want)
		Equal(t, len(bodies()), c.tries)
	}
}

func TestLMStudiosContextIsRead(t *testing.T) {
	routes := http.NewServeMux()
	routes.HandleFunc("/", whole(200, "", `{"error":"Unexpected endpoint or method."}`))
	routes.HandleFunc("GET /api/v1/models", whole(200, "", `{"models":[
		{"key":"twice","max_context_length":32768,"loaded_instances":[
			{"id":"alias","config":{"context_length":512}}, {"id":"twice","config":{"context_length":1024}}]},
		{"key":"renamed","max_context_length":32768,"loaded_instances":[{"id":"mine","config":{"context_length":700}}]},
		{"key":"roomy","max_context_length":32768,"loaded_instances":[{"id":"roomy","config":{"context_length":9000}}]},
		{"key":"cold","max_context_length":1500,"loaded_instances":[]}]}`))
	server := httptest.NewServer(routes)
	defer server.Close()
	for name, want := range map[string]int{"twice": 1024, "alias": 512, "renamed": 700, "roomy": 2048, "cold": 1500, "absent": 2048} {
		m, err := model.Open(t.Context(), compatible(t, server.URL), model.Params{Model: name})
		Check(t, err)
		Equal(t, m.Info().NumCtx, want)
	}
}
