//go:build linux

package testclient

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// Server is a running `understudy serve`.
type Server struct {
	Process
	URL string // over HTTP

	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	client *http.Client
	token  string
}

// Initialize is the parameters of a handshake.
const Initialize = `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"drive","version":"1"}}`

// OnStdio starts cmd, and returns once initialize is answered.
func OnStdio(cmd *exec.Cmd) *Server {
	s := &Server{cmd: cmd, in: Must(cmd.StdinPipe()), out: bufio.NewReader(Must(cmd.StdoutPipe()))}
	s.start()
	fmt.Fprintln(s.in, Request("initialize", Initialize))
	Must(s.out.ReadBytes('\n'))
	fmt.Fprintln(s.in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return s
}

// OnHTTP starts cmd, and returns once it listens. What it says after that goes to stderr.
func OnHTTP(cmd *exec.Cmd, stderr io.Writer) *Server {
	s := &Server{cmd: cmd, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 200}}}
	s.token = rand.Text()
	cmd.Env = append(cmd.Environ(), "UNDERSTUDY_HTTP_TOKEN="+s.token)
	said := bufio.NewReader(Must(cmd.StderrPipe()))
	s.start()
	line := Must(said.ReadString('\n'))
	if _, s.URL, _ = strings.Cut(strings.TrimSpace(line), "Serving MCP at "); s.URL == "" {
		log.Panic(line)
	}
	go func() { _, _ = io.Copy(stderr, said) }()
	return s
}

func (s *Server) start() {
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	Check(s.cmd.Start())
	s.Process = Process(strconv.Itoa(s.cmd.Process.Pid))
}

// Stop ends the server in good order.
func (s *Server) Stop() {
	if s.URL == "" {
		Check(s.in.Close())
	} else {
		Check(s.cmd.Process.Signal(syscall.SIGTERM))
	}
	Check(s.cmd.Wait())
}

// Kill is kill -9.
func (s *Server) Kill() {
	Check(s.cmd.Process.Kill())
	_ = s.cmd.Wait() // which says so
}

// Request returns a JSON-RPC request.
func Request(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
}

// ToolCall returns the request that calls a tool with arguments in JSON.
func ToolCall(tool, arguments string) string {
	return Request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
}

// Send writes a call to a server on stdio, and does not wait.
func (s *Server) Send(tool, arguments string) { fmt.Fprintln(s.in, ToolCall(tool, arguments)) }

// Answer is the text of a tool's result, or of whatever came in its place.
type Answer struct {
	Text   string
	Failed bool
}

// Call calls a tool. Over HTTP it needs no session, and is safe for concurrent use.
func (s *Server) Call(tool, arguments string) Answer {
	if s.URL != "" {
		answer, _ := s.HTTP(context.Background(), http.MethodPost, "", ToolCall(tool, arguments))
		return answer
	}
	s.Send(tool, arguments)
	return answerIn(Must(s.out.ReadBytes('\n')))
}

// HTTP sends one message, in a session unless that is empty. It also returns the session that the server names.
func (s *Server) HTTP(ctx context.Context, method, session, message string) (_ Answer, named string) {
	r := Must(http.NewRequestWithContext(ctx, method, s.URL, strings.NewReader(message)))
	r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	s.Authorize(r)
	if session != "" {
		r.Header.Set("Mcp-Session-Id", session)
	}
	reply, err := s.client.Do(r)
	if err != nil {
		return Answer{err.Error(), true}, ""
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body) // one that is cut short is no JSON
	_, event, _ := bytes.Cut(body, []byte("data: "))
	if event == nil {
		event = body
	}
	return answerIn(event), reply.Header.Get("Mcp-Session-Id")
}

// Authorize gives a request the server's token.
func (s *Server) Authorize(r *http.Request) { r.Header.Set("Authorization", "Bearer "+s.token) }

// HangUp closes the connections that are idle.
func (s *Server) HangUp() { s.client.CloseIdleConnections() }

func answerIn(message []byte) Answer {
	var reply struct {
		Result struct {
			IsError bool
			Content []struct{ Text string }
		}
	}
	if json.Unmarshal(message, &reply) != nil || len(reply.Result.Content) == 0 {
		return Answer{string(message), true}
	}
	return Answer{reply.Result.Content[0].Text, reply.Result.IsError}
}

// As decodes an answer that must be a result.
func As[Result any](a Answer) (result Result) {
	if a.Failed {
		log.Panic(a.Text)
	}
	Check(json.Unmarshal([]byte(a.Text), &result))
	return result
}
