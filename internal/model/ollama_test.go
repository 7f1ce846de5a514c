package model_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"understudy/internal/config"
	. "understudy/internal/dev/testkit"
	"understudy/internal/model"
	"understudy/internal/model/modeltest"
	"understudy/internal/text/schema"
)

func provider(url string) model.Provider {
	return model.Provider{Provider: config.Provider{Name: "local", Type: config.Ollama, BaseURL: url, NumCtx: 2048, RequestTimeout: 5 * time.Minute}}
}

func scripted(t *testing.T, script ...modeltest.Turn) *modeltest.Server {
	server := modeltest.Start(script...)
	t.Cleanup(server.Close)
	return server
}

func ask(content string, tools ...model.Tool) model.Request {
	return model.Request{Messages: []model.Message{{Role: model.User, Content: content}}, Tools: tools}
}

var (
	readInput = schema.For[struct {
		Path string `json:"path"`
	}]()
	readTool = model.Tool{Name: "read_file", Description: "Read a file.", Input: readInput.Schema}
)

func TestTheServerMayNotTruncate(t *testing.T) {
	server := scripted(t, modeltest.Call("read_file", `{"path":"a"}`))
	m, err := model.Open(t.Context(), provider(server.URL), model.Params{Think: "false"})
	Check(t, err)
	reply, err := m.Chat(t.Context(), ask("hi", readTool))
	Check(t, err)
	Equal(t, reply.Calls, []model.Call{{Name: "read_file", Arguments: []byte(`{"path":"a"}`)}})
	sent := server.Requests()[0]
	Equal(t, sent.Model, "able")
	Equal(t, []*bool{sent.Truncate, sent.Shift}, []*bool{new(false), new(false)})
	Equal(t, sent.Options, map[string]any{"num_ctx": 2048.0, "num_predict": 1024.0, "temperature": 0.2})
	Equal(t, sent.Think.Value, any(false))
}

func TestAModelWithoutToolsGetsASchema(t *testing.T) {
	server := scripted(t, modeltest.Turn{Say: `{"tool":"read_file","arguments":{"path":"a"}}`}, modeltest.Turn{Say: `{"tool":"final_answer","arguments":{"answer":"done"}}`})
	m, err := model.Open(t.Context(), provider(server.URL), model.Params{Model: "plain", Think: "true"})
	Check(t, err)
	req := ask("hi", readTool)
	reply, err := m.Chat(t.Context(), req)
	Check(t, err)
	Equal(t, reply.Calls[0].Name, "read_file")
	req.Messages = append(req.Messages, reply.Message, model.Message{Role: model.ToolRole, Tool: "read_file", Content: "text"})
	reply, err = m.Chat(t.Context(), req)
	Check(t, err)
	Equal(t, reply.Message, model.Message{Role: model.Assistant, Content: "done"})
	sent := server.Requests()[1]
	Equal(t, sent.Tools == nil && sent.Think == nil, true)
	WantText(t, string(sent.Format), `"read_file"`, `"final_answer"`)
	Equal(t, sent.Messages[3].Role+": "+sent.Messages[3].Content, "user: Result of read_file:\ntext")
}

func TestPromptsGoOnlyWhereTheConfigSays(t *testing.T) {
	server := scripted(t)
	server.Install("relay", "big:120b-cloud")
	p := provider(server.URL)
	for name, want := range map[string]string{"relay": "its cloud", "big:120b-cloud": "its cloud", "": "no local chat model"} {
		_, err := model.Open(t.Context(), p, model.Params{Model: name})
		WantError(t, err, want)
	}
	p.DefaultModel = "relay"
	_, err := model.Open(t.Context(), p, model.Params{})
	Check(t, err)

	redirector := httptest.NewServer(http.RedirectHandler(server.URL+"/api/show", http.StatusTemporaryRedirect))
	defer redirector.Close()
	p.BaseURL = redirector.URL
	_, err = model.Open(t.Context(), p, model.Params{})
	WantError(t, err, "not a configured provider")
}

func TestFailuresNameTheNextStep(t *testing.T) {
	broken, unparsed := modeltest.Turn{Say: "half", Break: true}, modeltest.Turn{Status: 500, Say: "error parsing tool call: raw='SECRET'"}
	server := scripted(t, broken, broken, broken, broken, unparsed, unparsed, modeltest.Turn{Hang: true})
	p := provider(server.URL)
	_, err := model.Open(t.Context(), p, model.Params{Model: "none"})
	WantError(t, err, `no model "none"`, "ollama pull")
	m, err := model.Open(t.Context(), p, model.Params{})
	Check(t, err)
	_, err = m.Chat(t.Context(), ask("hi"))
	WantError(t, err, "ended early", "tried 3 times")
	_, err = m.Chat(t.Context(), ask("hi"))
	WantError(t, err, "error parsing tool call")
	Equal(t, strings.Contains(err.Error(), "SECRET"), false)

	p.RequestTimeout = 50 * time.Millisecond
	m, err = model.Open(t.Context(), p, model.Params{})
	Check(t, err)
	_, err = m.Chat(t.Context(), ask("hi"))
	WantError(t, err, "limits.request_timeout_s")
	server.Close()
	_, err = model.Open(t.Context(), p, model.Params{})
	WantError(t, err, "cannot reach Ollama", "ollama serve")
}

func TestRealOllama(t *testing.T) {
	p := provider(RealOllama(t))
	p.NumCtx = 512
	_, err := model.Open(t.Context(), p, model.Params{Model: "no-such-model"})
	WantError(t, err, "ollama pull")
	m, err := model.Open(t.Context(), p, model.Params{Model: os.Getenv("TEST_OLLAMA_MODEL"), Temperature: new(0.0)})
	Check(t, err)

	req := ask("Read the file notes.txt.")
	req.Format = model.FormatOf(readInput.Schema)
	reply, err := m.Chat(t.Context(), req)
	Check(t, err)
	_, err = readInput.Decode([]byte(reply.Content))
	Check(t, err)

	_, err = m.Chat(t.Context(), ask(strings.Repeat("one two three ", 300)))
	if !errors.Is(err, model.ErrContextFull) {
		t.Fatalf("a prompt past the context gave %v", err)
	}
}
