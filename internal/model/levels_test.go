package model_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"understudy/internal/config"
	. "understudy/internal/dev/testkit"
	"understudy/internal/model"
)

// echoThink replies with the request's think.
func echoThink(w http.ResponseWriter, r *http.Request) {
	var req struct{ Think json.RawMessage }
	_ = json.NewDecoder(r.Body).Decode(&req)
	fmt.Fprintf(w, `{"message":{"content":%q},"done":true}`, string(req.Think))
}

func TestThinkingIsHeldToTheModelsLevels(t *testing.T) {
	const (
		graded   = `{"capabilities":["thinking"],"thinking":{"values":[false,"low","medium","xhigh"],"default":"medium"}}`
		onOrOff  = `{"capabilities":["thinking"],"thinking":{"values":[false,true],"default":true}}`
		neverOff = `{"capabilities":["thinking"],"thinking":{"values":["low","medium","high"],"default":"medium"}}`
		unlisted = `{"capabilities":["thinking"]}`
		unable   = `{"thinking":{"values":[false],"default":false}}`
	)
	for _, c := range []struct {
		shown         string
		configured    config.Think
		params        model.Params
		sent, refusal string
	}{
		{shown: graded},
		{shown: graded, params: model.Params{Think: "xhigh"}, sent: `"xhigh"`},
		{shown: graded, configured: "xhigh", params: model.Params{ThinkLittle: true}, sent: `"xhigh"`},
		{shown: graded, configured: "high", params: model.Params{Think: "true"}, sent: "true"},
		{shown: graded, params: model.Params{ThinkLittle: true}, sent: "false"},
		{shown: graded, params: model.Params{Think: "high"}, refusal: `think is "high", but the model "m" takes only false, true, low, medium, xhigh`},
		{shown: graded, params: model.Params{Think: "very much"}, refusal: "must be true, false, or one of the model's levels"},
		{shown: onOrOff, configured: "low", refusal: "takes only false, true"},
		{shown: neverOff, configured: "false", sent: `"low"`},
		{shown: neverOff, params: model.Params{ThinkLittle: true}, sent: `"low"`},
		{shown: `{"capabilities":["thinking"],"details":{"family":"gptoss"}}`, params: model.Params{ThinkLittle: true}, sent: `"low"`},
		{shown: unlisted, configured: "high", sent: `"high"`},
		{shown: unlisted, configured: "xhigh", refusal: "takes only false, true, low, medium, high, max"},
		{shown: unable, configured: "low"},
		{shown: unable, params: model.Params{Think: "low"}, refusal: "cannot think"},
	} {
		p := serveOllama(t, c.shown, echoThink)
		p.Think = c.configured
		answer, err := model.Ask(t.Context(), p, c.params, ask("hi"))
		if c.refusal != "" {
			WantError(t, err, c.refusal)
			continue
		}
		Check(t, err)
		Equal(t, answer.Content, c.sent)
	}
	installed, err := model.List(t.Context(), serveOllama(t, graded, echoThink))
	Check(t, err)
	Equal(t, installed[0].Levels, model.Levels{"false", "low", "medium", "xhigh"})
}

func TestAnotherServerJudgesALevelItself(t *testing.T) {
	configured, err := config.Provider{Type: config.OpenAI, BaseURL: "localhost", Think: "XHigh"}.Normalized()
	Check(t, err)
	m, bodies := serveChat(t, model.Params{Think: configured.Think}, hello)
	_, err = m.Chat(t.Context(), ask("hi"))
	Check(t, err)
	WantText(t, bodies()[0], `"reasoning_effort":"xhigh"`)
}
