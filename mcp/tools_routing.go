package mcp

import (
	"cmp"
	"context"

	"understudy/internal/app"
	"understudy/internal/model/discover"
	"understudy/internal/model/manage"
	"understudy/internal/routing"
	"understudy/internal/routing/outcomes"
	"understudy/internal/routing/skill"
)

type discoverArgs struct {
	Hosts      []string `json:"hosts,omitempty" jsonschema:"of loopback and discovery.hosts; default: all of them"`
	ScanSubnet bool     `json:"scan_subnet,omitempty" jsonschema:"also the ranges in discovery.hosts"`
}

type auditArgs struct {
	Fresh      bool `json:"fresh,omitempty" jsonschema:"scan again"`
	ScanSubnet bool `json:"scan_subnet,omitempty" jsonschema:"also the ranges in discovery.hosts"`
}

type routeTaskArgs struct {
	TaskType   string   `json:"task_type" jsonschema:"such as classification, simple_qa, code_review, architecture or security_audit"`
	InputText  string   `json:"input_text"`
	Complexity *float64 `json:"complexity,omitempty" jsonschema:"scales the estimate of the reply; default 1"`
	projectArgs
}

type autoRouteArgs struct {
	Prompt      string `json:"prompt"`
	TaskType    string `json:"task_type,omitempty" jsonschema:"as in route_task"`
	Execute     bool   `json:"execute,omitempty" jsonschema:"also ask the model that is chosen"`
	MaxTokens   int    `json:"max_tokens,omitempty" jsonschema:"default 512"`
	ExecutionID string `json:"execution_id,omitempty" jsonschema:"your own id, so that a retry is logged once"`
	projectArgs
}

type feedbackArgs struct {
	FeedbackID   string `json:"feedback_id"`
	CorrectRoute string `json:"correct_route" jsonschema:"local or cloud"`
}

type findSkillsArgs struct {
	Query    string   `json:"query"`
	Roots    []string `json:"roots,omitempty" jsonschema:"folders in the roots or in skill_dirs; default: all"`
	TopK     int      `json:"top_k,omitempty" jsonschema:"default 5"`
	UseLocal bool     `json:"use_local,omitempty" jsonschema:"have the local model order the matches"`
}

type conductArgs struct {
	Goal string `json:"goal"`
}

func routingTools() []tool {
	return []tool{
		define("discover_backends", reads, "Look for model servers, such as Ollama or LM Studio, on this machine and on the hosts in the config. Not a way to use one: only the config adds a provider.",
			func(ctx context.Context, c *app.Call, args discoverArgs) (*discover.Found, error) {
				return c.Discover(ctx, args.Hosts, args.ScanSubnet)
			}).slow(),
		define("audit_local_usage", reads, "Report this machine's hardware and model servers, a model that suits them, and the next steps to set up. Not for savings: use get_usage_stats.",
			func(ctx context.Context, c *app.Call, args auditArgs) (*manage.Audit, error) {
				return c.Audit(ctx, args.Fresh, args.ScanSubnet)
			}).slow(),
		define("route_task", reads, "Say which tier of model a type of task needs, who should do it, and its cost. Not for a prompt of no known type: use auto_route.",
			func(ctx context.Context, c *app.Call, args routeTaskArgs) (*routing.Suggestion, error) {
				return c.SuggestRoute(ctx, args.Project, args.TaskType, args.InputText, *cmp.Or(args.Complexity, new(1.0)))
			}),
		define("auto_route", stages,
			"Rate a prompt, choose the cheapest configured model that is able, and with execute ask it. The mode none means: do it yourself. Not for work on files: use run_local_agent.",
			func(ctx context.Context, c *app.Call, args autoRouteArgs) (any, error) {
				req := routing.Request{Prompt: args.Prompt, TaskType: args.TaskType, MaxTokens: args.MaxTokens, ExecutionID: args.ExecutionID}
				if args.Execute {
					return c.ExecuteRoute(ctx, args.Project, req)
				}
				return c.DecideRoute(ctx, args.Project, req)
			}).slow().online(),
		define("route_feedback", stages, "Say which route an executed auto_route should have taken, so that like prompts go there. Not before you have checked its answer.",
			func(ctx context.Context, c *app.Call, args feedbackArgs) (*outcomes.Feedback, error) {
				return c.CorrectRoute(ctx, args.FeedbackID, args.CorrectRoute)
			}),
		define("find_skills", reads, "Find the SKILL.md files that suit a query, without reading them all. Not for this server's tools: use find_tool.",
			func(ctx context.Context, c *app.Call, args findSkillsArgs) (*skill.Found, error) {
				return c.FindSkills(ctx, args.Roots, args.Query, args.TopK, args.UseLocal)
			}).slow(),
		define("conduct", reads, "Plan which skills to use for a goal, and in what order. Not to carry it out: nothing is run.",
			func(ctx context.Context, c *app.Call, args conductArgs) (*skill.Plan, error) {
				return c.PlanSkills(ctx, args.Goal)
			}).slow(),
	}
}
