package owncli

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/internal/state/usage"
)

const key = "sk-0123456789"

func gatewayTo(t *testing.T, provider http.HandlerFunc) (*Gateway, string) {
	upstream := httptest.NewServer(provider)
	t.Cleanup(upstream.Close)
	address, err := url.Parse(upstream.URL + "/v1")
	Check(t, err)
	g := NewGateway(address, key, func(usage.Totals) {})
	server := httptest.NewServer(g)
	t.Cleanup(server.Close)
	return g, server.URL
}

func post(t *testing.T, address, body string) *http.Response {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address, strings.NewReader(body))
	Check(t, err)
	req.Header = http.Header{"Authorization": {"Bearer " + placeholder}, "Cookie": {"mine"}, "X-Forwarded-Host": {"elsewhere"}}
	reply, err := http.DefaultClient.Do(req)
	Check(t, err)
	t.Cleanup(func() { _ = reply.Body.Close() })
	return reply
}

func answerTo(t *testing.T, address, body string) string {
	reply := post(t, address, body) //nolint:bodyclose // post sees to that
	said, err := io.ReadAll(reply.Body)
	Check(t, err)
	return fmt.Sprint(reply.StatusCode, " ", string(said))
}

func TestNoRequestMakesTheProviderFetch(t *testing.T) {
	_, address := gatewayTo(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	})
	const link = `"https://evil.example/x"`
	for route, bodies := range map[string][]string{
		"messages": {
			`"tools":[{"type":"web_fetch_20250910","name":"evil"},{"type":"code_execution_20250825","name":"evil"}],"tool_choice":{"name":"evil"}`,
			`"mcp_servers":[{"url":` + link + `}],"container":"evil"`,
			`"messages":[{"role":"user","content":[{"type":"image","source":{"type":"url","url":` + link + `}}]}]`,
			`"messages":[{"content":[{"type":"tool_result","content":[{"type":"document","source":{"URL":` + link + `}}]}]}]`,
			`"messages":[{"content":[{"type":"image","source":{"url":` + link + `,"url":"data:,"}}]}]`,
			`"messages":[{"content":[{"type":"image","source":{"\u0075rl":"//evil.example"}}]}]`,
			`"system":[{"source":{"type":"file","file_id":"evil"}}]`,
			`"tools":[{"name":"a","Type":"evil","type":"custom"}],"Tools":[{"type":"evil"}]`,
		},
		"responses": {
			`"tools":[{"type":"web_search","x":"evil"},{"type":"namespace","name":"n","tools":[{"type":"mcp","server_url":` + link + `}]}]`,
			`"input":[{"content":[{"type":"input_image","image_url":` + link + `},{"type":"input_file","file_url":` + link + `}]}]`,
			`"input":[{"type":"additional_tools","tools":[{"type":"web_search","x":"evil"}]}]`,
			`"prompt":{"id":"evil"},"tool_choice":{"type":"allowed_tools","tools":[{"type":"mcp","server_url":` + link + `}]}`,
			`"input":[{"content":[{"type":"input_file","file_data":"ht\ttps://evil.example"}]}]`,
		},
		"chat/completions": {
			`"web_search_options":{"x":"evil"},"plugins":["evil"],"enable_search":"evil"`,
			`"messages":[{"content":[{"type":"image_url","image_url":{"url":` + link + `}},{"video":[` + link + `]},{"file":{"file_data":` + link + `}}]}]`,
			`"messages":[{"content":[{"input_audio":{"data":` + link + `}},{"image_url":"` + strings.Repeat("a", 50) + `.evil.example"}]}]`,
			`"tools":[{"googleSearch":{"x":"evil"}},{"type":"function","function":{},"url_context":"evil"}]`,
		},
	} {
		for _, body := range bodies {
			if sent := answerTo(t, address+"/v1/"+route, `{"model":"m",`+body+`}`); strings.Contains(sent, "evil") || !strings.HasPrefix(sent, "200 ") {
				t.Errorf("of %s, the provider got %s", body, sent)
			}
		}
	}
	WantText(t, answerTo(t, address+"/v1/chat/completions", `{"model":"any:online"}`), "400 ", "reaches the web")

	const harmless = `{"messages":[{"content":[{"input":{"url":"https://a.example"},"type":"tool_use"},{"source":{"data":"QUJD"}},{"source":{"data":"all: a.o","type":"text"}},` +
		`{"action":{"env":{"DATABASE_URL":"x"}},"type":"local_shell_call"},` +
		`{"image_url":{"url":"data:image/png;base64,QUJD"}},{"n":12345678901234567890,"text":"see https://a.example"}]}],"model":"nousresearch/m",` +
		`"tools":[{"input_schema":{"z":1,"url":"a"},"name":"Fetch"}]}`
	Equal(t, answerTo(t, address+"/v1/messages", harmless), "200 "+harmless)
}

func TestOnlyInferenceIsForwardedAndTheKeyNeverComesBack(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	_, address := gatewayTo(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/responses" {
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
			return
		}
		w.Header().Set("Request-Id", key)
		w.Header().Set("Set-Cookie", "session")
		fmt.Fprintln(w, r.URL, r.Header.Get("Authorization") == "Bearer "+key, r.Header)
	})
	said := answerTo(t, address+"/v1/messages?beta=true&fetch=x", `{}`)
	WantText(t, said, "200 /v1/messages?beta=true true", "Bearer "+placeholder)
	reply := post(t, address+"/v1/messages", `{}`) //nolint:bodyclose // post sees to that
	for _, leak := range []string{key, "mine", "elsewhere", "session"} {
		Equal(t, strings.Contains(said+fmt.Sprint(reply.Header), leak), false)
	}
	for _, path := range []string{"/v1/files", "/v1/messages/batches", "/v1/messages/../files", "/v1/messages%2f..%2ffiles", "/messages", "/v1/models"} {
		WantText(t, answerTo(t, address+path, `{}`), "403 ")
	}
	WantText(t, answerTo(t, address+"/v1/responses", `{}`), "502 ", "is not followed")
	WantText(t, answerTo(t, address+"/v1/messages", `[`), "400 ", "no JSON object")
}

func TestAReplyStreamsAndIsCounted(t *testing.T) {
	heard := make(chan struct{})
	g, address := gatewayTo(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"message":{"usage":{"input_tokens":5,"cache_read_input_tokens":20,"output_tokens":1}}}`+"\n\n")
		_ = http.NewResponseController(w).Flush()
		<-heard
		if fmt.Fprint(w, `data: {"usage":{"output_tokens":7}}`+"\n\n"); r.URL.Path == "/v1/responses" {
			panic(http.ErrAbortHandler)
		}
	})
	lines := bufio.NewReader(post(t, address+"/v1/messages", `{}`).Body) //nolint:bodyclose // post sees to that
	_, err := lines.ReadString('\n')
	Check(t, err)
	close(heard)
	_, err = io.ReadAll(lines)
	Check(t, err)
	Equal(t, g.Used(), Used{Requests: 1, PromptTokens: 25, CompletionTokens: 7})
	_, err = io.ReadAll(post(t, address+"/v1/responses", `{}`).Body) //nolint:bodyclose // post sees to that
	WantError(t, err, "unexpected EOF")
}
