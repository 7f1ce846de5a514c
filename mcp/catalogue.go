package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"understudy/internal/app"
	"understudy/internal/config"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/internal/text/rank"
)

const (
	callTool      = "call_tool"
	callAdminTool = "call_admin_tool"
)

var (
	// alwaysListed let a client that calls only what is listed reach the rest.
	alwaysListed = []string{"wait", "find_tool", callTool, callAdminTool}
	core         = []string{"run_local_agent", "run_command", "run_tests", "summarize", "propose_edit", "stage_edits", "get_diff", "verify_staged", "commit_write", "discard_write"}
	// remoteTools are all that remote mode has. None takes a command, calls a model or changes a file.
	remoteTools = []string{"get_issue", "analyze_issue", "search_codebase", "get_docs", "run_tests", "summarize_test_failures", "get_output", "wait"}
)

// inSet puts groups of tools in one of config.Toolsets.
func inSet(name string, groups ...[]tool) []tool {
	tools := slices.Concat(groups...)
	for i := range tools {
		tools[i].set = name
	}
	return tools
}

// listed returns nil for a tool that the config does not list. One that is there only as part of the core has its short schema.
func (s *Server) listed(t tool) *sdk.Tool {
	switch cfg := s.app.Config(); {
	case cfg.IsRemote(), slices.Contains(cfg.Tools, "all"), slices.Contains(cfg.Tools, t.set):
		return t.described(t.schema())
	case slices.Contains(alwaysListed, t.Name), slices.Contains(cfg.Tools, "core") && slices.Contains(core, t.Name):
		return t.described(t.short())
	}
	return nil
}

// Entry describes a tool, for the reference.
type Entry struct {
	Name, Description string
	Toolset           string
	Via               string // the tool that forwards to it; "" if it is listed by default
	Input             *jsonschema.Schema
}

// Catalogue describes every tool as it is under the default settings, by toolset.
func Catalogue() (entries []Entry) {
	for _, t := range new(Server).allTools(config.Defaults()) {
		entry := Entry{Name: t.Name, Description: t.Description, Toolset: t.set, Input: t.schema()}
		if !slices.Contains(core, t.Name) && !slices.Contains(alwaysListed, t.Name) {
			entry.Via = t.route()
		}
		entries = append(entries, entry)
	}
	return entries
}

// ToolNames returns the name of every tool that can be called.
func (s *Server) ToolNames() (names []string) {
	for _, t := range s.tools {
		names = append(names, t.Name)
	}
	return names
}

func (s *Server) tool(name string) (tool, error) {
	if i := slices.IndexFunc(s.tools, func(t tool) bool { return t.Name == name }); i >= 0 {
		return s.tools[i], nil
	}
	return tool{}, fault.NotFound.Errorf("unknown tool %q; the tools are %s", text.Shorten(name, 60), strings.Join(s.ToolNames(), ", "))
}

// listing leaves in a listing the tools that the config chooses, and gives them their own schemas.
func (s *Server) listing(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, req)
		if listing, ok := result.(*sdk.ListToolsResult); ok && listing != nil {
			listing.Tools = nil
			for _, t := range s.tools {
				if listed := s.listed(t); listed != nil {
					listing.Tools = append(listing.Tools, listed)
				}
			}
		}
		return result, err
	}
}

type findToolArgs struct {
	Query string `json:"query" jsonschema:"a few words, or a name"`
	TopK  int    `json:"top_k,omitempty"`
}

type foundTools struct {
	Query       string      `json:"query"`
	Matches     []foundTool `json:"matches"`
	CloudTokens int         `json:"cloud_tokens"`
	Others      []string    `json:"tools,omitempty"` // if none matches
}

type foundTool struct {
	Name        string             `json:"name"`
	Score       float64            `json:"score"`
	Description string             `json:"description"`
	CallWith    string             `json:"call_with"`
	Schema      *jsonschema.Schema `json:"inputSchema,omitempty"` // of the best, and of those nearly as good
}

type forwardArgs struct {
	Name      string     `json:"name"`
	Arguments jsonObject `json:"arguments,omitzero"`
}

func (s *Server) catalogueTools() []tool {
	forwarding := func(name string, e effect, description string) tool {
		t := define(name, e, description, func(_ context.Context, _ *app.Call, args forwardArgs) (forwardArgs, error) { return args, nil }).online()
		t.forwards = true
		return t
	}
	return []tool{
		define("find_tool", reads, "Find an unlisted tool, with its schema: to search code, review a change, read issues, extract, undo, or manage models and settings. A listed tool's name gives its rarer arguments. Not for files.",
			func(_ context.Context, _ *app.Call, args findToolArgs) (*foundTools, error) { return s.find(args) }),
		forwarding(callTool, stages, "Call an unlisted tool. Not for one that writes, downloads, deletes or changes policy."),
		forwarding(callAdminTool, alters, "Call an unlisted tool that writes, downloads, deletes or changes policy. Not for others: use call_tool."),
	}
}

func (s *Server) find(args findToolArgs) (*foundTools, error) {
	if args.TopK < 0 || len(args.Query) > 2000 {
		return nil, errors.New("query must be a few words, and top_k more than 0")
	}
	hits := rank.Best(args.Query, s.tools, func(t tool) rank.Text {
		return rank.Text{Title: t.Name, Summary: purposeOf(t.Description), Body: t.set + " " + strings.Join(t.schema().PropertyOrder, " ")}
	})
	if i := slices.IndexFunc(hits, func(h rank.Hit[tool]) bool { return h.Item.Name == strings.TrimSpace(args.Query) }); i >= 0 {
		hits[i].Score = 1
		hits[0], hits[i] = hits[i], hits[0]
	}
	found := &foundTools{Query: args.Query, Matches: []foundTool{}}
	for i, hit := range hits[:min(len(hits), cmp.Or(args.TopK, 5))] {
		match := foundTool{Name: hit.Item.Name, Score: hit.Score, Description: hit.Item.Description, CallWith: hit.Item.route()}
		if i < 3 && hit.Score >= 0.85*hits[0].Score {
			match.Schema = hit.Item.schema()
		}
		found.Matches = append(found.Matches, match)
	}
	if len(hits) == 0 {
		found.Others = s.ToolNames()
	}
	return found, nil
}

// purposeOf drops what a description says that its tool is not for.
func purposeOf(description string) string {
	purpose, _, _ := strings.Cut(description, " Not ")
	return purpose
}

// route names the tool through which a client reaches t.
func (t tool) route() string {
	if *t.Annotations.DestructiveHint {
		return callAdminTool
	}
	return callTool
}

// forwarded returns the call that a call of call_tool or call_admin_tool stands for.
func (s *Server) forwarded(ctx context.Context, via tool, arguments json.RawMessage) (tool, json.RawMessage, error) {
	decoded, err := via.run(ctx, nil, arguments)
	if err != nil {
		return via, nil, err
	}
	args := decoded.(forwardArgs)
	t, err := s.tool(args.Name)
	switch {
	case err != nil:
	case t.forwards:
		err = fmt.Errorf("%s cannot be called through %s; call it directly", t.Name, via.Name)
	case via.Name == callTool && t.route() != callTool:
		err = fmt.Errorf("%s can write, download, delete or change policy, so call it through %s", t.Name, callAdminTool)
	}
	return t, args.Arguments.RawMessage, err
}
