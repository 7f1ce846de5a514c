package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"understudy/internal/text"
)

const (
	sessionHeader = "Mcp-Session-Id"
	sessionLife   = 12 * time.Hour // when idle
	readTimeout   = time.Minute    // for a request's headers, and again for its body
	flushTimeout  = 2 * time.Second
)

// ServeStreamable serves Streamable HTTP at /mcp until ctx ends. Calls that are
// then running get the configured grace; after it they are cancelled, and stage what they wrote.
func (s *Server) ServeStreamable(ctx context.Context, l net.Listener) error {
	settings := s.app.Config().HTTP
	if settings.Token == "" && !settings.Public {
		return errors.Join(errors.New("a token is required, unless http.public is true"), l.Close())
	}
	calls, cancelCalls := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelCalls()
	protocol := s.sdkServer(calls, nil)
	protocol.AddReceivingMiddleware(limitSessions(protocol, maxSessions))
	guard := newGuard(settings)
	routes := http.NewServeMux()
	routes.Handle("/mcp", guard.Private(newEndpoint(ctx, protocol, &s.exchanges, int64(settings.MaxBodyBytes))))
	routes.Handle("GET /metrics", guard.Private(s.metrics))
	routes.HandleFunc("GET /healthz", s.health)
	routes.HandleFunc("GET /{$}", s.landing)
	server := &http.Server{
		Handler: s.metrics.count(routes, guard.Public(routes)), ReadHeaderTimeout: readTimeout, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(l) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}

	answered, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer time.AfterFunc(settings.ShutdownGrace.Duration(), cancelCalls).Stop()
	drained := make(chan struct{})
	go func() {
		s.app.Drain() // for good: no call may start now
		time.AfterFunc(flushTimeout, giveUp)
		close(drained)
	}()
	_ = server.Shutdown(answered) // a client that does not read its answer is cut off below
	<-drained
	_ = server.Close()
	for session := range protocol.Sessions() {
		_ = session.Close()
	}
	return err
}

// endpoint routes a message to one of two handlers. Only a client that shakes hands has a session.
type endpoint struct {
	serving             context.Context
	sessions, stateless http.Handler
	exchanges           *exchanges
	maxBody             int64
}

func newEndpoint(serving context.Context, protocol *sdk.Server, open *exchanges, maxBody int64) *endpoint {
	handler := func(opts sdk.StreamableHTTPOptions) http.Handler {
		opts.DisableLocalhostProtection, opts.MaxRequestBodyBytes = true, maxBody // the guard checks Host
		return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return protocol }, &opts)
	}
	return &endpoint{
		serving: serving, exchanges: open, maxBody: maxBody,
		sessions:  handler(sdk.StreamableHTTPOptions{SessionTimeout: sessionLife}),
		stateless: handler(sdk.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true}),
	}
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet { // the server says nothing unasked, and the protocol lets it offer no stream for that
		w.Header().Set("Allow", "POST, DELETE")
		refuse(w, http.StatusMethodNotAllowed, codeRefused, "MCP messages are sent here by POST; the page at / shows how to connect")
		return
	}
	body, ok := e.readBody(w, r)
	if !ok {
		return
	}
	var message struct{ Method string }
	if r.Method == http.MethodPost && !json.Valid(body) {
		refuse(w, http.StatusBadRequest, jsonrpc.CodeParseError, "the body is not JSON; send one JSON-RPC 2.0 message in UTF-8")
		return
	}
	_ = json.Unmarshal(body, &message) // a batch has no method
	r.Body = io.NopCloser(bytes.NewReader(body))
	if message.Method == "subscriptions/listen" { // a stream that would never end
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(e.serving, cancel)()
		r = r.WithContext(ctx)
	}
	next := e.stateless
	if message.Method == "initialize" || r.Header.Get(sessionHeader) != "" {
		next = e.sessions
	}
	e.exchanges.serve(next, w, r, decodeAll(body))
}

// decodeAll has nil for what is no message, which the SDK refuses.
func decodeAll(body []byte) (messages []jsonrpc.Message) {
	members, _ := split(body)
	for _, member := range members {
		msg, _ := jsonrpc.DecodeMessage(member)
		messages = append(messages, msg)
	}
	return messages
}

func (e *endpoint) readBody(w http.ResponseWriter, r *http.Request) (body []byte, ok bool) {
	var err error = &http.MaxBytesError{}
	if r.ContentLength <= e.maxBody {
		connection := http.NewResponseController(w)
		_ = connection.SetReadDeadline(time.Now().Add(readTimeout))
		body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, e.maxBody))
		_ = connection.SetReadDeadline(time.Time{})
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		refuse(w, http.StatusRequestEntityTooLarge, jsonrpc.CodeInvalidRequest,
			fmt.Sprintf("the request is past the limit of %d bytes; name large files by path, or raise http.max_body_bytes", e.maxBody))
	} else if err != nil {
		refuse(w, http.StatusBadRequest, jsonrpc.CodeInvalidRequest, "the request's body did not arrive whole; send it again")
	}
	return text.Decode(body), err == nil
}

// refuse answers with a JSON-RPC error, which clients show.
func refuse(w http.ResponseWriter, status int, code int64, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(refusal(code, message))
}
