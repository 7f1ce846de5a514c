package model

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/ollama/ollama/api"
)

// chatRequest holds its tools as JSON, since they are the same at every step, and slow to write.
type chatRequest struct {
	api.ChatRequest
	Tools []json.RawMessage `json:"tools,omitempty"`
}

// chatChunk is one line of the answer.
type chatChunk struct {
	api.ChatResponse
	Error string `json:"error"`
}

// stream stands in for the client library's Chat, which clears 8 MB for each call: half of what a step costs.
func (m *ollama) stream(ctx context.Context, request *chatRequest, each func(api.ChatResponse) error) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, m.provider.URL().JoinPath("api/chat").String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	answer, err := m.http.Do(req)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		var said chatChunk
		_ = json.NewDecoder(io.LimitReader(answer.Body, maxRefusalBytes)).Decode(&said) // the status says enough
		return api.StatusError{StatusCode: answer.StatusCode, Status: answer.Status, ErrorMessage: said.Error}
	}
	return eachLine(answer.Body, func(line []byte) error {
		if len(bytes.TrimSpace(line)) == 0 {
			return nil
		}
		var chunk chatChunk
		if err := json.Unmarshal(line, &chunk); err != nil {
			return fmt.Errorf("its reply broke off, or is not JSON: %w", err)
		}
		if chunk.Error != "" {
			return errors.New(chunk.Error)
		}
		return each(chunk.ChatResponse)
	})
}

// declaration is a tool in Ollama's form, which each step of a run would otherwise make anew.
type declaration struct {
	of   Tool
	json json.RawMessage
}

func (m *ollama) declare(tool Tool) (json.RawMessage, error) {
	if known, ok := m.declared.Load(tool.Name); ok && known.(declaration).of == tool {
		return known.(declaration).json, nil
	}
	function := api.ToolFunction{Name: tool.Name, Description: tool.Description}
	input, err := json.Marshal(spelledOut(tool.Input.CloneSchemas()))
	if err = errors.Join(err, json.Unmarshal(input, &function.Parameters)); err != nil {
		return nil, fmt.Errorf("the schema of %s: %w", tool.Name, err)
	}
	declared, err := json.Marshal(api.Tool{Type: "function", Function: function})
	if err == nil {
		m.declared.Store(tool.Name, declaration{tool, declared})
	}
	return declared, err
}

func (m *ollama) request(req Request) (*chatRequest, error) {
	request := chatRequest{ChatRequest: m.template}
	request.Think = m.levels.value(req.think(m.think))
	for _, msg := range req.Messages {
		out := api.Message{Role: string(msg.Role), Content: msg.Content, Thinking: msg.Thinking, ToolName: msg.Tool}
		for i, call := range msg.Calls {
			function := api.ToolCallFunction{Index: i, Name: call.Name}
			if err := json.Unmarshal(call.Arguments, &function.Arguments); err != nil {
				return nil, fmt.Errorf("the arguments of %s: %w", call.Name, err)
			}
			out.ToolCalls = append(out.ToolCalls, api.ToolCall{Function: function})
		}
		request.Messages = append(request.Messages, out)
	}
	for _, tool := range req.Tools {
		declared, err := m.declare(tool)
		if err != nil {
			return nil, err
		}
		request.Tools = append(request.Tools, declared)
	}
	request.Format, request.Options = req.Format, capped(request.Options, "num_predict", req.MaxTokens)
	return &request, nil
}

// spelledOut describes each part of a schema that admits anything. In JSON that would be `true`, which Ollama's types refuse.
func spelledOut(s *jsonschema.Schema) *jsonschema.Schema {
	if s == nil {
		return nil
	}
	if s.Type == "" && s.Description == "" {
		s.Description = "any value"
	}
	for _, part := range slices.AppendSeq(slices.Clone(s.AnyOf), maps.Values(s.Properties)) {
		spelledOut(part)
	}
	return s
}

func (m *ollama) Chat(ctx context.Context, req Request) (Reply, error) {
	request, err := m.request(req)
	if err != nil {
		return Reply{}, err
	}
	ctx, cancel := context.WithCancel(ctx) // a reply may be left before its end
	defer cancel()
	var (
		reply             = Reply{Message: Message{Role: Assistant}}
		content, thinking strings.Builder
		callBytes         int
		done              bool
	)
	err = m.stream(ctx, request, func(chunk api.ChatResponse) error {
		content.WriteString(chunk.Message.Content)
		thinking.WriteString(chunk.Message.Thinking)
		for _, call := range chunk.Message.ToolCalls {
			arguments := call.Function.Arguments.String()
			reply.Calls = append(reply.Calls, Call{Name: call.Function.Name, Arguments: json.RawMessage(arguments)})
			callBytes += len(call.Function.Name) + len(arguments)
		}
		if err := checkSize(content.Len()+thinking.Len()+callBytes, len(reply.Calls)); err != nil {
			return err
		}
		if chunk.Done {
			done, reply.CutOff = true, chunk.DoneReason == "length"
			reply.PromptTokens, reply.CompletionTokens = chunk.PromptEvalCount, chunk.EvalCount
		} else if req.hasEnough(content.String(), chunk.Message.Content) {
			return errEnough
		}
		return nil
	})
	reply.Content, reply.Thinking = content.String(), thinking.String()
	if errors.Is(err, errEnough) {
		reply.estimate(req)
		return reply, nil
	}
	if err == nil && !done {
		err = errors.New("its reply ended early; see Ollama's log, and try again")
	}
	if err != nil {
		return Reply{}, m.explain(ctx, m.info.Name, err)
	}
	return reply, nil
}
