package workercli

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"understudy/internal/agent/toolcall"
	"understudy/internal/model"
	"understudy/internal/model/openai"
	"understudy/internal/sys/bounded"
)

const (
	maxRequestBytes = 32 << 20
	keepAlive       = 10 * time.Second
)

// gateway is all that a worker CLI can reach: chat with one model, and a list that holds that one.
// No request is passed on as it came, so none can name another model, route or setting.
type gateway struct {
	model model.Model

	mu      sync.Mutex
	usage   model.Usage
	failure error // of the last request
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.Method + " " + r.URL.Path {
	case "GET /v1/models":
		respond(w, http.StatusOK, openai.Models{Object: "list", Data: []openai.Model{{ID: g.model.Info().Name, Object: "model"}}})
	case "POST /v1/chat/completions":
		g.chat(w, r)
	default:
		respond(w, http.StatusForbidden, failed(errors.New("this gateway serves only /v1/chat/completions and /v1/models")))
	}
}

func respond[Body openai.Models | openai.Response](w http.ResponseWriter, status int, body Body) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the worker has gone
}

func failed(err error) openai.Response {
	return openai.Response{Error: &openai.Error{Message: err.Error()}}
}

func (g *gateway) chat(w http.ResponseWriter, r *http.Request) {
	var wire openai.Request
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&wire); err != nil {
		respond(w, http.StatusBadRequest, failed(err))
		return
	}
	answered := make(chan openai.Response, 1)
	go func() {
		answer, err := g.answer(r, wire)
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.failure = err; err != nil {
			answer = failed(err)
		}
		answered <- answer
	}()
	streaming := false
	send := func(event string) {
		if !streaming {
			streaming = true
			w.Header().Set("Content-Type", "text/event-stream")
		}
		fmt.Fprint(w, event, "\n\n")
		_ = http.NewResponseController(w).Flush()
	}
	for {
		select {
		case <-time.After(keepAlive): // the reply comes whole, and a client gives up on silence
			if wire.Stream {
				send(": waiting")
			}
		case answer := <-answered:
			switch event, _ := json.Marshal(answer); { // it holds only strings and numbers
			case answer.Error != nil && !streaming:
				respond(w, http.StatusBadRequest, answer) // what could be tried again has been
			case !wire.Stream:
				respond(w, http.StatusOK, answer)
			default:
				send("data: " + string(event) + "\n\ndata: [DONE]")
			}
			return
		}
	}
}

func (g *gateway) answer(r *http.Request, wire openai.Request) (_ openai.Response, err error) {
	defer bounded.CatchPanic(&err)
	req := model.Request{Messages: model.FromOpenAI(wire.Messages)}
	for _, t := range wire.Tools {
		if t.Function.Parameters == nil {
			t.Function.Parameters = &jsonschema.Schema{Type: "object"}
		}
		req.Tools = append(req.Tools, model.Tool{Name: t.Function.Name, Description: t.Function.Description, Input: t.Function.Parameters})
	}
	if f := wire.Format; f != nil && f.Schema != nil {
		req.Format = f.Schema.Schema
	} else if f != nil && f.Type == "json_object" {
		req.Format = model.AnyJSON
	}
	var usage model.Usage
	reply, err := usage.Ask(r.Context(), g.model, req)
	g.mu.Lock()
	g.usage.Add(usage)
	g.mu.Unlock()
	if err != nil {
		return openai.Response{}, err
	}
	choice := openai.Choice{FinishReason: "stop"}
	toolcall.Adopt(&reply.Message, req.Tools)
	if reply.CutOff { // half a file would pass for a whole one
		choice.FinishReason, reply.Calls = "length", nil
	} else if len(reply.Calls) > 0 {
		choice.FinishReason = "tool_calls"
	}
	message := &model.ToOpenAI(append(req.Messages, reply.Message))[len(req.Messages)]
	object := "chat.completion"
	if choice.Message = message; wire.Stream {
		object, choice.Message, choice.Delta = "chat.completion.chunk", nil, message
		for i := range message.Calls {
			message.Calls[i].Index = &i
		}
	}
	return openai.Response{
		ID: fmt.Sprint("reply-", len(req.Messages)), Object: object, Model: usage.Model, Choices: []openai.Choice{choice},
		Usage: &openai.Usage{Prompt: usage.PromptTokens, Completion: usage.CompletionTokens, Total: usage.PromptTokens + usage.CompletionTokens},
	}, nil
}

func (g *gateway) outcome() (model.Usage, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.usage, g.failure
}
