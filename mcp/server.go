// Package mcp declares understudy's tools and serves them over the Model Context
// Protocol. It translates calls and results; the work is done by internal/app.
package mcp

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"understudy/internal/app"
	"understudy/internal/config"
	"understudy/internal/sys/bounded"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/internal/text/advice"
	"understudy/policy"
)

//go:embed instructions.md
var instructions string

const remoteInstructions = "This server reads and tests the repositories that its operator chose, and changes none. " +
	"For a bug: analyze_issue, search_codebase, run_tests, then summarize_test_failures. A long call returns a job_id; wait returns its result."

// Server answers tool calls. It is safe for concurrent use.
type Server struct {
	app       *app.App
	tools     []tool
	prompts   []prompt
	started   time.Time
	metrics   *meters
	questions questions
	exchanges exchanges
	clients   sync.Map // the ids of the sessions that have called a tool
}

// New returns a server with every tool of the app's mode.
func New(a *app.App) *Server {
	s := &Server{app: a, started: time.Now(), metrics: newMeters(), exchanges: exchanges{open: map[string]*exchange{}}}
	s.tools = s.allTools(a.Config())
	s.prompts = []prompt{delegatePrompt, summaryPrompt, triagePrompt}
	if a.Config().IsRemote() {
		s.tools = slices.DeleteFunc(s.tools, func(t tool) bool { return !slices.Contains(remoteTools, t.Name) })
		s.prompts = []prompt{triagePrompt}
	}
	return s
}

func (s *Server) allTools(cfg *config.Config) []tool {
	return slices.Concat(
		inSet("agent", agentTools(), commandTools(), sandboxTools(), dynamicTools()),
		inSet("changes", stagedTools(), reworkTools(), commitTools()),
		inSet("reading", readingTools()),
		inSet("documents", draftTools(cfg)),
		inSet("repo", repoTools(), issueTools()),
		inSet("worker", workerTools(cfg)),
		inSet("models", modelTools(), libraryTools()),
		inSet("routing", routingTools(), qualityTools()),
		inSet("jobs", jobTools()),
		inSet("settings", settingsTools(), usageTools(), s.catalogueTools()),
	)
}

// Call runs a tool as a client with no roots of its own would, and to its end.
func (s *Server) Call(ctx context.Context, name string, arguments json.RawMessage) (json.RawMessage, error) {
	t, err := s.tool(name)
	if err != nil {
		return nil, err
	}
	return s.run(ctx, t, arguments, app.Waiter{Caller: policy.Client()})
}

func (s *Server) run(ctx context.Context, t tool, arguments json.RawMessage, from app.Waiter) (_ json.RawMessage, err error) {
	defer bounded.CatchPanic(&err)
	if t.forwards {
		if t, arguments, err = s.forwarded(ctx, t, arguments); err != nil {
			return nil, err
		}
	}
	work := t.work(arguments)
	work.Watch = func() func(error) { return s.metrics.call(t.Name) }
	return s.app.Do(advice.With(ctx, words), work, from)
}

// sdkServer returns a protocol server whose calls also end when lifetime does. With nil for roots, a client's are ignored.
func (s *Server) sdkServer(lifetime context.Context, roots *clientRoots) *sdk.Server {
	instructions := instructions
	if s.app.Config().IsRemote() {
		instructions = remoteInstructions
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "understudy", Version: app.Version()}, &sdk.ServerOptions{
		Instructions:            instructions,
		Capabilities:            &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}, Prompts: &sdk.PromptCapabilities{}},
		RootsListChangedHandler: roots.changed,
	})
	server.AddReceivingMiddleware(s.countSent, s.listing)
	for _, p := range s.prompts {
		server.AddPrompt(p.Prompt, p.get)
	}
	for _, t := range s.tools {
		server.AddTool(t.Tool, func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(lifetime, cancel)()
			defer s.exchanges.whenOver(req.Extra, cancel)()
			paths, ask := roots.of(ctx, req)
			if ask != nil {
				return ask, nil
			}
			consent, err := s.questions.consentOf(req)
			if err != nil {
				return failure(err), nil
			}
			from := app.Waiter{
				Caller: policy.Client(paths...), Client: s.clientOf(lifetime, req.Session), Consent: consent,
				Lifetime: lifetime, Progress: progressOf(ctx, req),
			}
			result, err := s.run(ctx, t, req.Params.Arguments, from)
			if question, asks := errors.AsType[*app.Question](err); asks {
				return roots.alsoIn(s.questions.ask(req, question), req), nil
			}
			if err != nil {
				return failure(err), nil
			}
			return success(result), nil
		})
	}
	return server
}

func success(result json.RawMessage) *sdk.CallToolResult {
	var plain string
	if json.Unmarshal(result, &plain) == nil {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: plain}}}
	}
	return &sdk.CallToolResult{StructuredContent: result, Content: []sdk.Content{&sdk.TextContent{Text: string(result)}}}
}

// faultKey names the kind of a failure in its _meta.
const faultKey = "understudy/error"

// failure is for the calling model to read, and so is no protocol error.
func failure(err error) *sdk.CallToolResult {
	said := text.Shorten(err.Error(), app.MaxErrorBytes)
	result := &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: said}}}
	if kind := fault.KindOf(err); kind != "" {
		result.Meta = sdk.Meta{faultKey: string(kind)}
	}
	return result
}

// progressOf counts reports, since the number must grow and no total is known.
func progressOf(ctx context.Context, req *sdk.CallToolRequest) func(message string) {
	token, reports := req.Params.GetProgressToken(), 0.0
	return func(message string) {
		if reports++; token != nil { // the work goes on whether or not the client hears of it
			_ = req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Message: message, Progress: reports})
		}
	}
}
