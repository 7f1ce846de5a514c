package model_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"understudy/internal/config"
	. "understudy/internal/dev/testkit"
	"understudy/internal/model"
)

func compatible(t *testing.T, url string) model.Provider {
	p, err := config.Provider{Type: config.OpenAI, BaseURL: url, NumCtx: 2048, RequestTimeout: time.Minute}.Normalized()
	Check(t, err)
	return model.Provider{Provider: p}
}

// serveChat answers each chat request with the next handler, and returns the model and the bodies so far.
func serveChat(t *testing.T, params model.Params, answers ...http.HandlerFunc) (model.Model, func() []string) {
	var (
		mu     sync.Mutex
		bodies []string
	)
	routes := http.NewServeMux()
	routes.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data":[{"id":"first","max_model_len":1000}]}`)
	})
	routes.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		bodies = append(bodies, string(body))
		answer := answers[min(len(bodies), len(answers))-1]
		mu.Unlock()
		answer(w, r)
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	m, err := model.Open(t.Context(), compatible(t, server.URL), params)
	Check(t, err)
	return m, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return bodies
	}
}

func stream(events ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, ": hello\r\n\r\ndata: "+strings.Join(events, "\r\n\r\ndata:")+"\r\n\r\n")
	}
}

func whole(status int, retryAfter, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func delta(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }

var hello = whole(200, "", `{"choices":[{"message":{"content":"hello"},"finish_reason":"stop"}]}`)

func TestAStreamIsPutTogether(t *testing.T) {
	params := model.Params{Think: "false", TopP: new(0.5), Seed: new(7), Stop: []string{"x"}, MaxTokens: 9, Options: config.Options{"top_k": 3}}
	m, bodies := serveChat(t, params, stream(
		delta(`"reasoning_content":"Hm.","content":null`), delta(`"content":"A"`),
		delta(`"tool_calls":[{"index":0,"id":"a","function":{"name":"read_file","arguments":"{\"pa"}}]`),
		delta(`"tool_calls":[{"index":1,"id":"b","function":{"name":"read_file","arguments":"{bad"}}]`),
		delta(`"tool_calls":[{"index":0,"function":{"arguments":"th\":\"a\"}"}}]`),
		`{"choices":[{"delta":{},"finish_reason":"tool_calls"}]}`, `{"choices":[],"usage":{"prompt_tokens":5,"completion_tokens":6}}`, "[DONE]"))
	Equal(t, m.Info(), model.Info{Name: "first", NumCtx: 1000, Slots: 1, Key: m.Info().Key})
	req := ask("hi", readTool)
	reply, err := m.Chat(t.Context(), req)
	Check(t, err)
	Equal(t, reply, model.Reply{PromptTokens: 5, CompletionTokens: 6, Message: model.Message{Role: model.Assistant, Content: "A", Thinking: "Hm.", Calls: []model.Call{
		{Name: "read_file", Arguments: []byte(`{"path":"a"}`)}, {Name: "read_file", Arguments: []byte(`"{bad"`)},
	}}})
	req.Messages, req.Format = append(req.Messages, reply.Message, model.Message{Role: model.ToolRole}, model.Message{Role: model.ToolRole}), model.AnyJSON
	_, err = m.Chat(t.Context(), req)
	Check(t, err)
	WantText(t, bodies()[1], `"enable_thinking":false`, `"top_p":0.5`, `"seed":7`, `"stop":["x"]`, `"max_tokens":9`, `"top_k":3`, `"stream":true`,
		`"id":"c00001001"`, `"tool_call_id":"c00001001"`, `"response_format":{"type":"json_object"}`, `"parameters":{"type":"object"`)
}

func TestFaultsAreTriedAgainOnlyWhereThatCanHelp(t *testing.T) {
	for _, c := range []struct {
		answer http.HandlerFunc
		want   string
		tries  int
	}{
		{stream(delta(`"content":"hal"`)), "ended early", 3},
		{stream(delta(`"content":"hal"`), `{"error":{"message":"out of memory"}}`, "[DONE]"), "out of memory", 3},
		{whole(200, "", `{"error":"overloaded"}`), "overloaded", 3},
		{whole(429, "3600", "slow down"), "a wait of 1h0m0s", 1},
		{whole(404, "", `{"error":{"message":"no such model"}}`), `has the model "first"`, 1},
		{whole(401, "", "bad key sk-1"), "api_key_env", 1},
		{whole(400, "", `{"error":{"message":"This model's maximum context length is 1000"}}`), "does not fit", 1},
	} {
		m, bodies := serveChat(t, model.Params{}, c.answer)
		_, err := m.Chat(t.Context(), ask("hi"))
		WantError(t, err, c.want)
		Equal(t, len(bodies()), c.tries)
	}
	m, _ := serveChat(t, model.Params{}, whole(429, "1", ""), hello)
	began := time.Now()
	reply, err := m.Chat(t.Context(), ask("hi"))
	Check(t, err)
	Equal(t, reply.Content == "hello" && time.Since(began) >= time.Second, true)

	m, bodies := serveChat(t, model.Params{}, whole(500, "", `{"error":{"message":"tools param requires --jinja flag"}}`), hello)
	_, err = m.Chat(t.Context(), ask("hi", readTool))
	Check(t, err)
	WantText(t, bodies()[1], `"json_schema"`, "final_answer")
}

func TestAProvidersCallsQueue(t *testing.T) {
	var running, over atomic.Int32
	m, _ := serveChat(t, model.Params{}, func(w http.ResponseWriter, r *http.Request) {
		if running.Add(1) > 4 {
			over.Add(1)
		}
		time.Sleep(20 * time.Millisecond)
		running.Add(-1)
		hello(w, r)
	})
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			if _, err := m.Chat(t.Context(), ask("hi")); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	Equal(t, over.Load(), 0)
}

// Ollama's own /v1 would cut the long prompt unsaid, and llama-server would drop the tools.
func TestSlowRealCompatibleServers(t *testing.T) {
	for name, url := range map[string]func(testing.TB) string{"llama-server": RealLlamaServer, "Ollama": RealOllama} {
		t.Run(name, func(t *testing.T) {
			p := compatible(t, url(t))
			if name == "Ollama" {
				p.DefaultModel, p.NumCtx = os.Getenv("TEST_OLLAMA_MODEL"), 512
			}
			Equal(t, model.CheckHealth(t.Context(), p).Status, "online")
			answer, err := model.Ask(t.Context(), p, model.Params{MaxTokens: 3}, ask("Count from one to fifty."))
			Check(t, err)
			Equal(t, answer.FinishReason == "length" && answer.Content != "" && answer.Usage.CompletionTokens == 3, true)

			m, err := model.Open(t.Context(), p, model.Params{Temperature: new(0.0)})
			Check(t, err)
			reply, err := m.Chat(t.Context(), ask(`Call read_file with {"path": "notes.txt"}`, readTool))
			if Check(t, err); len(reply.Calls) != 1 || !strings.Contains(string(reply.Calls[0].Arguments), "notes.txt") {
				t.Fatalf("got %+v", reply)
			}
			if _, err = m.Chat(t.Context(), ask(strings.Repeat("one two three ", 3000))); !errors.Is(err, model.ErrContextFull) {
				t.Fatalf("a prompt past the context gave %v", err)
			}
		})
	}
}

func TestAModelThatIsSwappedHasAnotherKey(t *testing.T) {
	var answers atomic.Pointer[[2]string]
	routes := http.NewServeMux()
	routes.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"data":[%s]}`, answers.Load()[0]) })
	routes.HandleFunc("GET /props", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answers.Load()[1]) })
	server := httptest.NewServer(routes)
	defer server.Close()
	keyWith := func(listed, props string) string {
		answers.Store(&[2]string{listed, props})
		m, err := model.Open(t.Context(), compatible(t, server.URL), model.Params{Model: "local"})
		Check(t, err)
		return m.Info().Key
	}
	keys := map[string]bool{}
	for _, c := range [][2]string{
		{`{"id":"a.gguf"}`}, {`{"id":"b.gguf"}`}, {`{"id":"local"}`}, {`{"id":"local","created":1}`}, {`{"id":"local","root":"/a"}`},
		{`{"id":"local"}`, `{"model_path":"/a"}`}, {`{"id":"local"}`, `{"model_path":"/a","media_marker":"x"}`},
	} {
		key := keyWith(c[0], c[1])
		Equal(t, keys[key] || key == "", false)
		keys[key] = true
	}
	Equal(t, keyWith(`{"id":"local"},{"id":"other"}`, ""), keyWith(`{"id":"local"}`, ""))
	Equal(t, keyWith(`{"id":"local","owned_by":"vllm","created":1}`, ""), keyWith(`{"id":"local","owned_by":"vllm","created":2}`, ""))
	Equal(t, keyWith("", ""), "")
}

func TestThinkingIsNoPartOfAReply(t *testing.T) {
	const rejected = "```\nbad\n```\nNo.\n"
	for _, c := range []struct{ asked, said, want string }{
		{"", rejected + "</think>\n\ngood", "good"},
		{"", "<think>" + rejected + "</think>good", "good"},
		{"", "[THINK]" + rejected + "[/THINK]good", "good"},
		{"", "<think>" + rejected, ""},
		{"", `{"tag":"</think>"}`, `{"tag":"</think>"}`},
		{"Fix:\nIt ends with\n\n</think>\na tag", "It ends with\n\n</think>\nthe tag", "It ends with\n\n</think>\nthe tag"},
		{"Strip </think>.", "```\ncut('</think>')\n```", "```\ncut('</think>')\n```"},
		{"Strip </think>.", rejected + "</think>\ncut('</think>')", "cut('</think>')"},
	} {
		said, err := json.Marshal(c.said)
		Check(t, err)
		m, _ := serveChat(t, model.Params{}, whole(200, "", `{"choices":[{"message":{"content":`+string(said)+`},"finish_reason":"stop"}]}`))
		reply, err := m.Chat(t.Context(), model.Request{Messages: []model.Message{{Role: model.User, Content: c.asked}}})
		Check(t, err)
		Equal(t, reply.Content, c.want)
	}
}

func TestOneDeadlineCoversTheProbesAndTheRetries(t *testing.T) {
	ask := func(kind string, serve http.HandlerFunc) error {
		server := httptest.NewServer(serve)
		defer server.Close()
		p, err := config.Provider{Type: kind, BaseURL: server.URL + map[string]string{config.OpenAI: "/v1"}[kind], DefaultModel: "m", NumCtx: 2048}.Normalized()
		Check(t, err)
		p.RequestTimeout = 200 * time.Millisecond
		_, err = model.Ask(t.Context(), model.Provider{Provider: p}, model.Params{}, model.Request{Messages: []model.Message{{Role: model.User, Content: "Hi"}}})
		return err
	}
	for _, kind := range []string{config.OpenAI, config.Ollama} {
		var requests atomic.Int32
		WantError(t, ask(kind, func(_ http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		}), "no whole reply within 200ms")
		Equal(t, requests.Load() <= 1, true)
	}
	WantError(t, ask(config.OpenAI, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }), "no whole reply within 200ms")
}
