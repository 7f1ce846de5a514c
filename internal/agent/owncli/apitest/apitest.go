// Package apitest is a provider on loopback that has any coding agent run one shell command, and then say that it is done.
// It speaks Anthropic's Messages, and OpenAI's Responses and Chat Completions.
package apitest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// Server takes only its Key.
type Server struct {
	*httptest.Server

	command string
	mu      sync.Mutex
	bodies  []string
}

// What a Server wants, says last, and counts for each reply.
const (
	Key                            = "sk-real-0123456789abcdef"
	Done                           = "The work is done."
	PromptTokens, CompletionTokens = 100, 10
)

// Start returns one that must be closed.
func Start(command string) *Server {
	s := &Server{command: command}
	s.Server = httptest.NewServer(http.HandlerFunc(s.serve))
	return s
}

// Bodies returns those of the requests so far.
func (s *Server) Bodies() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.bodies)
}

const (
	callID = "call_scripted_1"
	// scriptTool is Codex's, which takes JavaScript that calls its others.
	scriptTool = "exec"
)

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	s.bodies = append(s.bodies, string(body))
	s.mu.Unlock()
	if r.Header.Get("X-Api-Key") != Key && r.Header.Get("Authorization") != "Bearer "+Key {
		http.Error(w, `{"error":{"message":"wrong key"}}`, http.StatusUnauthorized)
		return
	}
	tool, arguments := s.call(body)
	var events []string
	switch {
	case strings.HasSuffix(r.URL.Path, "/messages"):
		events = messages(tool, arguments)
	case strings.HasSuffix(r.URL.Path, "/responses"):
		events = responses(tool, arguments)
	case strings.HasSuffix(r.URL.Path, "/chat/completions"):
		events = chat(tool, arguments)
	default:
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		var typed struct{ Type string }
		if _ = json.Unmarshal([]byte(event), &typed); typed.Type != "" {
			fmt.Fprintf(w, "event: %s\n", typed.Type)
		}
		fmt.Fprintf(w, "data: %s\n\n", event)
		_ = http.NewResponseController(w).Flush()
	}
}

// call returns the agent's tool for commands, with its arguments as a JSON string, unless it has been called.
func (s *Server) call(request []byte) (tool, arguments string) {
	if bytes.Contains(request, []byte(callID)) {
		return "", ""
	}
	if bytes.Contains(request, []byte(`"name":"`+scriptTool+`"`)) {
		return scriptTool, quote(fmt.Sprintf(`text((await tools.exec_command({cmd: %s})).output)`, quote(s.command)))
	}
	for _, t := range [][2]string{{"Bash", "command"}, {"exec_command", "cmd"}, {"shell_command", "command"}, {"run_shell_command", "command"}} {
		if bytes.Contains(request, []byte(`"name":"`+t[0]+`"`)) {
			return t[0], quote(fmt.Sprintf(`{%q:%s}`, t[1], quote(s.command)))
		}
	}
	return "", ""
}

func quote(s string) string {
	quoted, _ := json.Marshal(s) // it is a string
	return string(quoted)
}

func messages(tool, arguments string) []string {
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":"`+Done+`"}`, "end_turn"
	if tool != "" {
		block = fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, callID, tool)
		delta, stop = `{"type":"input_json_delta","partial_json":`+arguments+`}`, "tool_use"
	}
	return []string{
		fmt.Sprintf(`{"type":"message_start","message":{"id":"msg_%s","type":"message","role":"assistant","model":"scripted","content":[],"usage":{"input_tokens":%d,"output_tokens":1}}}`, stop, PromptTokens),
		`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
		`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
		`{"type":"content_block_stop","index":0}`,
		fmt.Sprintf(`{"type":"message_delta","delta":{"stop_reason":%q},"usage":{"output_tokens":%d}}`, stop, CompletionTokens),
		`{"type":"message_stop"}`,
	}
}

func responses(tool, arguments string) []string {
	item := `{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":"` + Done + `"}]}`
	if tool == scriptTool {
		item = fmt.Sprintf(`{"type":"custom_tool_call","call_id":%q,"name":%q,"input":%s}`, callID, tool, arguments)
	} else if tool != "" {
		item = fmt.Sprintf(`{"type":"function_call","call_id":%q,"name":%q,"arguments":%s}`, callID, tool, arguments)
	}
	return []string{
		`{"type":"response.created","response":{"id":"resp_1"}}`,
		`{"type":"response.output_item.done","item":` + item + `}`,
		fmt.Sprintf(`{"type":"response.completed","response":{"id":"resp_1","usage":{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d}}}`,
			PromptTokens, CompletionTokens, PromptTokens+CompletionTokens),
	}
}

func chat(tool, arguments string) []string {
	delta, stop := `{"role":"assistant","content":"`+Done+`"}`, "stop"
	if tool != "" {
		delta = fmt.Sprintf(`{"role":"assistant","tool_calls":[{"index":0,"id":%q,"type":"function","function":{"name":%q,"arguments":%s}}]}`, callID, tool, arguments)
		stop = "tool_calls"
	}
	const chunk = `{"id":"1","object":"chat.completion.chunk","model":"scripted","choices":[{"index":0,"delta":%s,"finish_reason":%s}]%s}`
	usage := fmt.Sprintf(`,"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}`, PromptTokens, CompletionTokens, PromptTokens+CompletionTokens)
	return []string{fmt.Sprintf(chunk, delta, "null", ""), fmt.Sprintf(chunk, "{}", quote(stop), usage), "[DONE]"}
}
