// Package mcp declares understudy's tools and serves them over the Model Context
// Protocol. It translates calls and results; the work is done in internal/.
package mcp

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"understudy/internal/agent"
	"understudy/internal/agent/customtool"
	"understudy/internal/agent/workercli"
	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/model/manage"
	"understudy/internal/project/check"
	"understudy/internal/project/clones"
	"understudy/internal/project/testrun"
	"understudy/internal/reading"
	"understudy/internal/reading/draft"
	"understudy/internal/routing"
	"understudy/internal/routing/outcomes"
	"understudy/internal/sandbox"
	"understudy/internal/state/job"
	"understudy/internal/state/output"
	"understudy/internal/state/usage"
	"understudy/internal/sys/bounded"
	"understudy/internal/text"
)

//go:embed instructions.md
var instructions string

const remoteInstructions = "This server reads and tests the repositories that its operator chose, and changes none. " +
	"For a bug: analyze_issue, search_codebase, run_tests, then summarize_test_failures. A long call returns a job_id; wait returns its result."

// Options holds what the tools call on. Each group of tools is given only its own part.
type Options struct {
	Version  string
	Settings *config.Live
	Agent    *agent.Agent
	Sandbox  *sandbox.Sandbox
	Changes  *change.Store
	Outputs  *output.Store
	Jobs     *job.Store
	Dynamic  *customtool.Registry
	Worker   *workercli.Worker
	Reader   *reading.Reader
	Drafter  *draft.Drafter
	Usage    *usage.Ledger
	Library  *manage.Library
	Tester   *testrun.Tester
	Router   *routing.Router
	Quality  *outcomes.Ledger
	Clones   *clones.Clones // set only in remote mode
}

// Server answers tool calls. It is safe for concurrent use.
type Server struct {
	version  string
	settings *config.Live
	outputs  *output.Store
	jobs     *job.Store
	usage    *usage.Ledger
	clones   *clones.Clones
	tools    []tool
	prompts  []prompt
	queue    *queue
	started  time.Time
	metrics  *meters
	running  sync.RWMutex // each call holds it for reading
}

// New returns a server with every tool of its mode.
func New(o Options) *Server {
	s := &Server{version: o.Version, settings: o.Settings, outputs: o.Outputs, jobs: o.Jobs, usage: o.Usage, clones: o.Clones, started: time.Now(), metrics: newMeters()}
	s.queue = newQueue(stdioCalls, stdioQueue)
	s.tools, s.prompts = s.allTools(o), []prompt{delegatePrompt, summaryPrompt, triagePrompt}
	if o.Settings.Now().IsRemote() {
		s.tools, s.prompts = slices.DeleteFunc(s.tools, func(t tool) bool { return !slices.Contains(remoteTools, t.Name) }), []prompt{triagePrompt}
	}
	return s
}

func (s *Server) allTools(o Options) []tool {
	cfg, checker := o.Settings.Now(), check.New(o.Sandbox, o.Changes)
	return slices.Concat(
		inSet("agent", agentTools(o.Agent), commandTools(o.Sandbox, checker, o.Outputs), dynamicTools(o.Dynamic)),
		inSet("changes", stagedTools(o.Changes), commitTools(o.Changes)),
		inSet("reading", readingTools(o.Reader, o.Agent, o.Outputs)),
		inSet("documents", draftTools(o.Drafter, cfg)),
		inSet("repo", repoTools(o.Sandbox, checker, o.Tester, o.Clones), issueTools(o.Clones)),
		inSet("worker", workerTools(o.Worker, cfg)),
		inSet("models", modelTools(), libraryTools(o.Library)),
		inSet("routing", routingTools(o.Router, o.Quality, o.Library, o.Sandbox), qualityTools(o.Quality, o.Sandbox)),
		inSet("jobs", jobTools(o.Jobs)),
		inSet("settings", settingsTools(o.Settings, o.Version), usageTools(o.Usage), s.catalogueTools()),
	)
}

// Call runs a tool as a client with no roots of its own would, and to its end.
func (s *Server) Call(ctx context.Context, name string, arguments json.RawMessage) (json.RawMessage, error) {
	t, err := s.tool(name)
	if err != nil {
		return nil, err
	}
	return s.run(ctx, t, arguments, caller{})
}

var errShuttingDown = errors.New("the server is shutting down; call again when it is back")

func (s *Server) run(ctx context.Context, t tool, arguments json.RawMessage, from caller) (result json.RawMessage, err error) {
	if !s.running.TryRLock() {
		return nil, errShuttingDown
	}
	defer s.running.RUnlock()
	defer bounded.CatchPanic(&err)
	if t.forwards {
		if t, arguments, err = s.forwarded(ctx, t, arguments); err != nil {
			return nil, err
		}
	}
	defer func() {
		sent := len(result)
		if err != nil {
			sent = min(len(err.Error()), maxErrorBytes)
		}
		s.usage.Add(t.Name, usage.Totals{Calls: 1, SentBytes: int64(sent)})
	}()
	cfg := s.settings.Now()
	c := call{config: cfg, scope: cfg.Scope(from.roots), progress: func(job.Progress) {}, detach: func(detached) {}}
	if t.lasts && from.lifetime != nil {
		return s.runAsJob(ctx, t, c, arguments, from)
	}
	return s.do(ctx, t, c, arguments)
}

func (s *Server) do(ctx context.Context, t tool, c call, arguments json.RawMessage) (_ json.RawMessage, err error) {
	end := s.metrics.call(t.Name)
	defer func() { end(err) }()
	defer bounded.CatchPanic(&err)
	if t.lasts {
		leave, err := s.queue.enter(ctx)
		if err != nil {
			return nil, err
		}
		defer leave()
	}
	result, err := t.run(usage.With(ctx, func(used usage.Totals) { s.usage.Add(t.Name, used) }), c, arguments)
	if err != nil {
		return nil, fmt.Errorf("%s%w", t.errorPrefix, err)
	}
	return s.outputs.Fit(result, c.config.Limits.MaxResultChars)
}

// sdkServer returns a protocol server whose calls also end when lifetime does. With nil for roots, a client's are ignored.
func (s *Server) sdkServer(lifetime context.Context, roots *clientRoots) *sdk.Server {
	instructions := instructions
	if s.settings.Now().IsRemote() {
		instructions = remoteInstructions
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "understudy", Version: s.version}, &sdk.ServerOptions{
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
			if request, ok := ctx.Value(requestKey{}).(context.Context); ok {
				defer context.AfterFunc(request, cancel)()
			}
			paths, ask := roots.of(ctx, req)
			if ask != nil {
				return ask, nil
			}
			result, err := s.run(ctx, t, req.Params.Arguments, caller{paths, progressOf(ctx, req), lifetime})
			if err != nil { // a failed call is for the calling model to read, not a protocol error
				return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: text.Shorten(err.Error(), maxErrorBytes)}}}, nil
			}
			if plain := ""; json.Unmarshal(result, &plain) == nil {
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: plain}}}, nil
			}
			return &sdk.CallToolResult{StructuredContent: result, Content: []sdk.Content{&sdk.TextContent{Text: string(result)}}}, nil
		})
	}
	return server
}

const maxErrorBytes = 4000

// progressOf counts reports, since the number must grow and no total is known.
func progressOf(ctx context.Context, req *sdk.CallToolRequest) func(message string) {
	token, reports := req.Params.GetProgressToken(), 0.0
	return func(message string) {
		if reports++; token != nil { // the work goes on whether or not the client hears of it
			_ = req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Message: message, Progress: reports})
		}
	}
}
