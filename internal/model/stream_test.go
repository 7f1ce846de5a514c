package model_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/internal/model"
	"understudy/internal/sys/fault"
)

// serveOllama starts an Ollama with one model, which it shows as given.
func serveOllama(t *testing.T, shown string, chat http.HandlerFunc) model.Provider {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /api/tags", whole(200, "", `{"models":[{"name":"m"}]}`))
	routes.HandleFunc("POST /api/show", whole(200, "", shown))
	routes.HandleFunc("POST /api/chat", chat)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	p := provider(server.URL)
	p.DefaultModel = "m"
	return p
}

// streamer is a kind of server, and how it sends a part of a message.
type streamer struct {
	open     func(*testing.T, http.HandlerFunc) model.Model
	part     func(fields string) string
	thinking string // the field's name
}

var streamers = map[string]streamer{
	"Ollama": {
		open: func(t *testing.T, chat http.HandlerFunc) model.Model {
			m, err := model.Open(t.Context(), serveOllama(t, "{}", chat), model.Params{})
			Check(t, err)
			return m
		},
		part:     func(fields string) string { return `{"message":{` + fields + "}}\n" },
		thinking: "thinking",
	},
	"OpenAI": {
		open: func(t *testing.T, chat http.HandlerFunc) model.Model {
			m, _ := serveChat(t, model.Params{}, chat)
			return m
		},
		part:     func(fields string) string { return "data: " + delta(fields) + "\n\n" },
		thinking: "reasoning_content",
	},
}

func TestEnoughEndsAReplyAndHangsUp(t *testing.T) {
	pieces := []string{"<think>", "```\n", "no\n```\n", "</think>", "```\n", "ye", "s\n", "```", "\nMore words.\n"}
	for name, server := range streamers {
		t.Run(name, func(t *testing.T) {
			hungUp := make(chan bool)
			m := server.open(t, func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				w.Header().Set("Content-Type", "text/event-stream")
				for _, piece := range pieces {
					fmt.Fprint(w, server.part(fmt.Sprintf(`"content":%q`, piece)))
				}
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
				close(hungUp)
			})
			var asked []string
			req := ask("Write twenty letters")
			req.Enough = func(content string) bool {
				asked = append(asked, content)
				return strings.Count(content, "```") == 2
			}
			reply, err := m.Chat(t.Context(), req)
			Check(t, err)
			<-hungUp
			Equal(t, asked, []string{"", "", "```\n", "```\nyes\n", "```\nyes\n```"})
			want := model.Message{Role: model.Assistant, Content: "```\nyes\n```", Thinking: "```\nno\n```"}
			Equal(t, reply, model.Reply{Message: want, PromptTokens: 10, CompletionTokens: 9})
		})
	}
}

// endless sends a piece again and again, and counts the requests.
func endless(contentType, piece string, requests *atomic.Int32) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("Content-Type", contentType)
		for {
			if _, err := io.WriteString(w, piece); err != nil {
				return
			}
		}
	}
}

func TestAReplyThatNeverEndsIsCappedAndNotTriedAgain(t *testing.T) {
	words := strings.Repeat("word ", 10_000)
	for name, server := range streamers {
		for kind, c := range map[string]struct{ piece, limit string }{
			"content":   {server.part(`"content":"` + words + `"`), "4MiB"},
			"thinking":  {server.part(`"` + server.thinking + `":"` + words + `"`), "4MiB"},
			"arguments": {server.part(`"tool_calls":[{"function":{"name":"a","arguments":{"b":"` + words + `"}}}]`), "4MiB"},
			"calls":     {server.part(`"tool_calls":[{"function":{"name":"a","arguments":{}}}]`), "1000 tool calls"},
			"one line":  {words, "16MiB"},
			"nothing":   {strings.Repeat(" ", 32<<10) + "\n", "256MiB"},
		} {
			t.Run(name+"/"+kind, func(t *testing.T) {
				var requests atomic.Int32
				m := server.open(t, endless("text/event-stream", c.piece, &requests))
				_, err := m.Chat(t.Context(), ask("hi"))
				WantError(t, err, "past the limit of "+c.limit)
				Equal(t, fault.KindOf(err), fault.OverLimit)
				Equal(t, requests.Load(), 1)
			})
		}
	}
}

func TestAnAnswerThatIsNoStreamIsCappedToo(t *testing.T) {
	var requests atomic.Int32
	answer := endless("application/json", strings.Repeat("[", 1<<20), &requests)
	m, _ := serveChat(t, model.Params{}, answer)
	_, err := m.Chat(t.Context(), ask("hi"))
	WantError(t, err, "past the limit of 16MiB")
	Equal(t, requests.Load(), 1)

	server := httptest.NewServer(answer)
	defer server.Close()
	for _, p := range []model.Provider{provider(server.URL), compatible(t, server.URL)} {
		WantText(t, model.CheckHealth(t.Context(), p).Error, "past the limit of 16MiB")
	}
}
