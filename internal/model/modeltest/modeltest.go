// Package modeltest is a scripted server with Ollama's API, for tests of the
// logic around a model.
package modeltest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/types/model"
)

// Turn is one scripted reply.
type Turn struct {
	Say    string          `json:"say"`
	Call   string          `json:"call"`
	With   json.RawMessage `json:"with"`
	CutOff bool            `json:"cut_off"`
	Status int             `json:"status"` // fail with this status, and Say as the error
	Break  bool            `json:"break"`  // end the stream before it is done
	Hang   bool            `json:"hang"`   // answer only when the client gives up

	Before func() `json:"-"`
}

// Call returns a turn that calls a tool with arguments in JSON.
func Call(tool, arguments string) Turn { return Turn{Call: tool, With: json.RawMessage(arguments)} }

// Server has the models "able", which calls tools, "plain", which does not, and
// "relay", which it would forward to a cloud.
type Server struct {
	*httptest.Server

	mu       sync.Mutex
	script   []Turn
	requests []api.ChatRequest
	models   []string
	reply    func(api.ChatRequest) Turn
}

// Answering serves what reply makes of each request, and keeps none. Calls of reply do not overlap.
func Answering(reply func(api.ChatRequest) Turn) *Server {
	s := Start()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reply = reply
	return s
}

// Start serves the script on loopback, until Close.
func Start(script ...Turn) *Server {
	s := &Server{script: script, models: []string{"relay", "plain", "able"}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/tags", s.tags)
	mux.HandleFunc("GET /api/version", func(w http.ResponseWriter, _ *http.Request) { send(w, map[string]string{"version": "0.0.1"}) })
	mux.HandleFunc("GET /api/ps", func(w http.ResponseWriter, _ *http.Request) {
		send(w, api.ProcessResponse{Models: []api.ProcessModelResponse{{Name: "able", Size: 400, SizeVRAM: 300}}})
	})
	mux.HandleFunc("POST /api/pull", pull)
	mux.HandleFunc("POST /api/show", s.show)
	mux.HandleFunc("POST /api/chat", s.chat)
	s.Server = httptest.NewServer(mux)
	return s
}

// Install replaces the list of installed models. One named "tiny" says that it has a billion parameters.
func (s *Server) Install(models ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.models = models
}

// Requests returns the chat requests so far.
func (s *Server) Requests() []api.ChatRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) tags(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var list api.ListResponse
	for _, name := range s.models {
		list.Models = append(list.Models, api.ListModelResponse{Name: name, RemoteHost: map[string]string{"relay": "https://cloud.invalid"}[name]})
	}
	send(w, list)
}

func (s *Server) show(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var req api.ShowRequest
	if json.NewDecoder(r.Body).Decode(&req) != nil || !slices.Contains(s.models, req.Model) {
		fail(w, http.StatusNotFound, "model not found")
		return
	}
	shown := api.ShowResponse{Capabilities: []model.Capability{model.CapabilityCompletion}}
	if req.Model != "plain" {
		shown.Capabilities = append(shown.Capabilities, model.CapabilityTools, model.CapabilityThinking)
	}
	if req.Model == "tiny" {
		shown.ModelInfo = map[string]any{"general.parameter_count": 1e9}
	}
	if req.Model == "relay" {
		shown.RemoteHost = "https://cloud.invalid"
	}
	send(w, shown)
}

// pull installs nothing. That of "endless" never gets past a quarter.
func pull(w http.ResponseWriter, r *http.Request) {
	var req api.PullRequest
	_ = json.NewDecoder(r.Body).Decode(&req)
	if send(w, api.ProgressResponse{Status: "pulling 1a2b", Digest: "sha256:1a2b", Completed: 25, Total: 100}); req.Model == "endless" {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
	send(w, api.ProgressResponse{Status: "success"})
}

func (s *Server) chat(w http.ResponseWriter, r *http.Request) {
	var req api.ChatRequest
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		fail(w, http.StatusBadRequest, err.Error())
		return
	}
	turn := s.next(req)
	if turn.Before != nil {
		turn.Before()
	}
	message := api.Message{Role: "assistant", Content: turn.Say}
	if turn.Call != "" {
		call := api.ToolCallFunction{Name: turn.Call}
		if err := json.Unmarshal(turn.With, &call.Arguments); err != nil {
			turn = Turn{Status: http.StatusInternalServerError, Say: "bad script: " + err.Error()}
		}
		message.ToolCalls = []api.ToolCall{{Function: call}}
	}
	switch {
	case turn.Hang:
		<-r.Context().Done()
	case turn.Status != 0:
		fail(w, turn.Status, turn.Say)
	default:
		send(w, api.ChatResponse{Message: message})
		last := api.ChatResponse{Done: !turn.Break, DoneReason: "stop", Metrics: api.Metrics{PromptEvalCount: 100, EvalCount: 10}}
		if turn.CutOff {
			last.DoneReason = "length"
		}
		send(w, last)
	}
}

func (s *Server) next(req api.ChatRequest) Turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reply != nil {
		return s.reply(req)
	}
	if s.requests = append(s.requests, req); len(s.requests) > len(s.script) {
		return Turn{Status: http.StatusInternalServerError, Say: "the script has ended"}
	}
	return s.script[len(s.requests)-1]
}

func send(w http.ResponseWriter, v any) { _ = json.NewEncoder(w).Encode(v) }

func fail(w http.ResponseWriter, status int, message string) {
	w.WriteHeader(status)
	send(w, map[string]string{"error": message})
}
