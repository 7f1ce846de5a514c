package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"understudy/internal/app"
	"understudy/internal/change"
	"understudy/internal/config"
	. "understudy/internal/dev/testkit"
	"understudy/internal/model/modeltest"
)

const token = "right-token"

// site is a server on loopback.
type site struct {
	*testing.T
	url  string
	stop func() error
}

func serveHTTP(t *testing.T, server *Server) site {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- server.ServeStreamable(ctx, l) }()
	s := site{T: t, url: "http://" + l.Addr().String(), stop: sync.OnceValue(func() error {
		cancel()
		return <-served
	})}
	t.Cleanup(func() { Check(t, s.stop()) })
	return s
}

type withToken struct{}

func (withToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+token)
	return http.DefaultTransport.RoundTrip(r)
}

func (s site) connect(client *sdk.Client, version string) session {
	transport := &sdk.StreamableClientTransport{Endpoint: s.url + "/mcp", HTTPClient: &http.Client{Transport: withToken{}}, MaxRetries: -1}
	cs, err := client.Connect(s.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	Check(s, err)
	s.Cleanup(func() { _ = cs.Close() })
	Equal(s, cs.InitializeResult().ProtocolVersion, version)
	return session{s.T, cs}
}

// ask makes one request, and returns the status, headers and body as text.
func (s site) ask(method, path string, body io.Reader, headers ...string) string {
	s.Helper()
	r, err := http.NewRequestWithContext(s.Context(), method, s.url+path, body)
	Check(s, err)
	r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			r.Host = value
		} else {
			r.Header.Set(name, value)
		}
	}
	answer, err := http.DefaultClient.Do(r)
	Check(s, err)
	defer answer.Body.Close()
	content, err := io.ReadAll(answer.Body)
	Check(s, err)
	return fmt.Sprintf("status %d\n%v\n%s", answer.StatusCode, answer.Header, content)
}

const authorized = "Authorization: Bearer " + token

func (s site) list(headers ...string) string {
	s.Helper()
	return s.ask(http.MethodPost, "/mcp", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`), headers...)
}

// slowTask writes a file, and then waits in a command.
var slowTask = []modeltest.Turn{
	{Call: "stage_write", With: json.RawMessage(`{"path": "half", "content": "x"}`)},
	{Call: "run_command", With: json.RawMessage(`{"argv": ["tail", "-f", "half"]}`)},
}

// callSlowly returns once the task has reported its second step.
func (s site) callSlowly(ctx context.Context, version string) <-chan *sdk.CallToolResult {
	second, result := make(chan struct{}), make(chan *sdk.CallToolResult, 1)
	client := s.connect(sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, req *sdk.ProgressNotificationClientRequest) {
			if req.Params.Progress == 2 {
				close(second)
			}
		},
	}), version)
	params := &sdk.CallToolParams{Name: "run_local_agent", Arguments: json.RawMessage(`{"task": "Work"}`), Meta: sdk.Meta{"progressToken": "p"}}
	go func() {
		answer, _ := client.CallTool(ctx, params)
		result <- answer
	}()
	<-second
	return result
}

var versions = []string{"2025-03-26", "2025-11-25", "2026-07-28"}

func TestOverHTTPACallReportsProgressAndIsCancelled(t *testing.T) {
	t.Setenv("UNDERSTUDY_HTTP_TOKEN", token)
	t.Setenv("UNDERSTUDY_HTTP_RATE_LIMIT_PER_MIN", "0")
	for _, version := range versions {
		server, _ := newServer(t, nil, slowTask...)
		s := serveHTTP(t, server)
		ctx, cancel := context.WithCancel(t.Context())
		result := s.callSlowly(ctx, version)
		WantText(t, s.ask(http.MethodGet, "/metrics", nil, authorized), "understudy_tool_calls_running 1")
		cancel()
		<-result
		for client := s.connect(newClient(), version); len(resultOf[app.Listing](client, "list_staged", `{}`).Ops) == 0; {
			time.Sleep(20 * time.Millisecond)
		}
	}
}

func TestACallWithNoSessionEndsWithItsRequest(t *testing.T) {
	t.Setenv("UNDERSTUDY_HTTP_TOKEN", token)
	asked := make(chan struct{})
	server, p := newServer(t, nil, slowTask[0], modeltest.Turn{Hang: true, Before: func() { close(asked) }})
	conn, err := net.Dial("tcp", strings.TrimPrefix(serveHTTP(t, server).url, "http://"))
	Check(t, err)
	const call = `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "run_local_agent", "arguments": {"task": "Work"}}}`
	fmt.Fprintf(conn, "POST /mcp HTTP/1.1\r\nHost: localhost\r\n%s\r\nContent-Type: application/json\r\nAccept: */*\r\nContent-Length: %d\r\n\r\n%s", authorized, len(call), call)
	<-asked
	Check(t, conn.Close())
	var staged []*change.Change
	for ; len(staged) == 0; time.Sleep(20 * time.Millisecond) {
		staged, err = p.Changes.List(t.Context(), p.Scope)
		Check(t, err)
	}
	Equal(t, staged[0].Unfinished, "cancelled")
}

func TestACallInASessionEndsWhenItsClientLeavesOrCancels(t *testing.T) {
	t.Setenv("UNDERSTUDY_HTTP_TOKEN", token)
	t.Setenv("UNDERSTUDY_HTTP_RATE_LIMIT_PER_MIN", "0")
	const (
		hello  = `{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}}`
		calls  = `[{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "run_local_agent", "arguments": {"task": "Work"}}}, {"jsonrpc": "2.0", "id": 3, "method": "ping"}]`
		cancel = `{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 2}}`
	)
	for _, how := range []string{"hangs up", "ends its session", "cancels"} {
		asked := make(chan struct{})
		server, p := newServer(t, nil, slowTask[0], modeltest.Turn{Hang: true, Before: func() { close(asked) }})
		s := serveHTTP(t, server)
		_, id, _ := strings.Cut(s.ask(http.MethodPost, "/mcp", strings.NewReader(hello), authorized), sessionHeader+":[")
		session := sessionHeader + ": " + id[:strings.Index(id, "]")]
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
		Check(t, err)
		fmt.Fprintf(conn, "POST /mcp HTTP/1.0\r\nHost: localhost\r\n%s\r\n%s\r\nContent-Type: application/json\r\nAccept: */*\r\nContent-Length: %d\r\n\r\n%s", authorized, session, len(calls), calls)
		<-asked
		switch how {
		case "ends its session":
			WantText(t, s.ask(http.MethodDelete, "/mcp", nil, authorized, session), "status 204")
		case "cancels":
			WantText(t, s.ask(http.MethodPost, "/mcp", strings.NewReader(cancel), authorized, session), "status 202")
			answers, err := io.ReadAll(conn)
			Check(t, err)
			Equal(t, []int{bytes.Count(answers, []byte(`"id":2`)), bytes.Count(answers, []byte(`"id":3`))}, []int{0, 1})
		}
		if how == "hangs up" {
			Check(t, conn.Close())
		}
		var staged []*change.Change
		for ; len(staged) == 0; time.Sleep(20 * time.Millisecond) {
			staged, err = p.Changes.List(t.Context(), p.Scope)
			Check(t, err)
		}
		Equal(t, staged[0].Unfinished, "cancelled")
		_ = conn.Close()
	}
}

func TestShutdownAnswersTheCallsThatItCutsShort(t *testing.T) {
	t.Setenv("UNDERSTUDY_HTTP_TOKEN", token)
	t.Setenv("UNDERSTUDY_HTTP_SHUTDOWN_GRACE_S", "0.1")
	for _, version := range versions {
		server, _ := newServer(t, nil, slowTask...)
		s := serveHTTP(t, server)
		result := s.callSlowly(t.Context(), version)
		Check(t, s.stop())
		answer, err := json.Marshal(<-result)
		Check(t, err)
		WantText(t, string(answer), "cancelled", "change_id")
	}
}

func TestOverHTTPAClientsRootsAreIgnored(t *testing.T) {
	t.Setenv("UNDERSTUDY_HTTP_TOKEN", token)
	server, p := newServer(t, nil)
	s := serveHTTP(t, server)
	for _, version := range versions {
		client := newClient()
		client.AddRoots(&sdk.Root{URI: "file://" + Dir(t)}) //nolint:staticcheck // clients still send them
		Equal(t, resultOf[config.Info](s.connect(client, version), "get_server_info", `{}`).AllowedRoots, p.Scope.Roots())
	}
}

func TestRequestsAreGuarded(t *testing.T) {
	t.Setenv("DEVPILOT_API_KEY", token+"\n")
	t.Setenv("UNDERSTUDY_HTTP_ALLOWED_HOSTS", "MCP.test:443, other.test")
	t.Setenv("UNDERSTUDY_HTTP_CORS_ORIGINS", "https://app.test/")
	t.Setenv("UNDERSTUDY_HTTP_MAX_BODY_BYTES", "2k")
	server, _ := newServer(t, nil)
	s := serveHTTP(t, server)
	for _, header := range []string{"A: b", "Authorization: Bearer wrong", "Authorization: Bearer", "Authorization: Basic " + token, authorized + "x"} {
		WantText(t, s.list(header), "status 401", `"code":-32001`, "Www-Authenticate", "`understudy token`")
		WantText(t, s.ask(http.MethodGet, "/metrics", nil, header), "status 401")
	}
	for _, header := range []string{"Authorization: bearer  " + token, "Host: mcp.test.", "Host: localhost:1", "Host: [::1]:1", "Origin: " + s.url} {
		WantText(t, s.list(authorized, header), "status 200", "run_local_agent")
	}
	for _, path := range []string{"/", "/mcp", "/healthz"} {
		WantText(t, s.ask(http.MethodGet, path, nil, authorized, "Host: mcp.test.evil.test", "X-Forwarded-Host: mcp.test"), "status 403", "ALLOWED_HOSTS")
	}
	for _, origin := range []string{"https://evil.test", "null", "http://app.test", "http://127.0.0.1:1"} {
		WantText(t, s.list(authorized, "Origin: "+origin), "status 403", "CORS_ORIGIN")
	}
	WantText(t, s.list(authorized, "Origin: https://app.test"), "status 200", "Access-Control-Allow-Origin:[https://app.test]", "Mcp-Session-Id")
	WantText(t, s.ask(http.MethodOptions, "/mcp", nil, "Origin: https://app.test", "Access-Control-Request-Method: POST", "Access-Control-Request-Headers: authorization"),
		"status 204", "Access-Control-Allow-Headers:[authorization]")

	large := strings.Repeat(" ", 3000)
	for _, body := range []io.Reader{strings.NewReader(large), io.MultiReader(strings.NewReader(large))} { // with a length, and chunked
		WantText(t, s.ask(http.MethodPost, "/mcp", body, authorized), "status 413", "http.max_body_bytes")
	}
	WantText(t, s.ask(http.MethodPost, "/mcp", strings.NewReader(`{"a`), authorized), "status 400", `"code":-32700`)

	WantText(t, s.ask(http.MethodGet, "/healthz", nil), `"status":"ok"`, `"mode":"local","auth":"bearer","workspaces":[]`)
	page := s.ask(http.MethodGet, "/", nil, "Host: mcp.test", "X-Forwarded-Proto: https")
	WantText(t, page, "understudy 'http://mcp.test/mcp'", "Bearer TOKEN")
	Equal(t, strings.Contains(page, token), false)
	s.connect(newClient(), versions[1]).refused("get_diff", `{"op_id": "absent"}`)
	s.ask(http.MethodGet, `/a"b`, nil)
	WantText(t, s.ask(http.MethodGet, "/metrics", nil, authorized), `understudy_http_requests_total{route="/mcp",code="401"} 5`, `{route="other",code="404"} 1`,
		`understudy_tool_calls_total{tool="get_diff",outcome="error"} 1`, `understudy_tool_call_duration_seconds_count{tool="get_diff"} 1`)
}

func TestTheRateLimitTrustsAProxyOnlyWhenTold(t *testing.T) {
	t.Setenv("UNDERSTUDY_HTTP_TOKEN", token)
	t.Setenv("UNDERSTUDY_HTTP_RATE_LIMIT_PER_MIN", "1")
	for trust, otherClient := range map[string]string{"false": "status 429", "true": "status 200"} {
		t.Setenv("UNDERSTUDY_HTTP_TRUST_PROXY", trust)
		server, _ := newServer(t, nil)
		s := serveHTTP(t, server)
		WantText(t, s.list("X-Forwarded-For: 192.0.2.1"), "status 401")
		WantText(t, s.list(authorized, "X-Forwarded-For: 192.0.2.9, 192.0.2.1"), "status 429", `"code":-32000`, "Retry-After")
		WantText(t, s.list(authorized, "X-Forwarded-For: 192.0.2.2"), otherClient)
		WantText(t, s.ask(http.MethodGet, "/healthz", nil), "status 200")
		cancel := `{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}`
		WantText(t, s.ask(http.MethodPost, "/mcp", strings.NewReader(cancel), authorized, "X-Forwarded-For: 192.0.2.1"), "status 202")
	}
}
