package mcp

import (
	"context"

	"github.com/google/jsonschema-go/jsonschema"

	"understudy/internal/app"
	"understudy/internal/project/codebase"
	"understudy/internal/project/testrun"
	"understudy/internal/text/schema"
)

// inProject is the arguments that choose where a repository tool works.
type inProject struct {
	Repo string `json:"repo,omitempty" jsonschema:"owner/name, on a server with several"`
	Cwd  string `json:"cwd,omitempty" jsonschema:"default: the first root"`
	onChange
}

func (in inProject) place() app.Place { return app.Place{Repo: in.Repo, Dir: in.Cwd, On: in.On} }

type runnerName string

func (runnerName) JSONSchema() *jsonschema.Schema { return schema.Enum(testrun.Runners...) }

type runTestsArgs struct {
	Filter string     `json:"filter,omitempty" jsonschema:"a test file or folder, or a pattern for names"`
	Runner runnerName `json:"runner,omitempty" jsonschema:"default: detected"`
	inProject
}

type failuresArgs struct {
	RunID       string `json:"run_id"`
	MaxFailures int    `json:"max_failures,omitempty" jsonschema:"default: 8"`
}

type searchCodeArgs struct {
	Query        string `json:"query" jsonschema:"found within a line; in any letter case, unless it has a capital"`
	IsRegex      bool   `json:"is_regex,omitempty" jsonschema:"RE2"`
	PathGlob     string `json:"path_glob,omitempty" jsonschema:"such as src/**/*.ts. Without it, lockfiles and minified files are skipped"`
	MaxResults   int    `json:"max_results,omitempty" jsonschema:"default 30, at most 200"`
	ContextLines *int   `json:"context_lines,omitempty" jsonschema:"default 2, at most 10"`
	inProject
}

type getDocsArgs struct {
	Topic    string `json:"topic,omitempty" jsonschema:"a few words"`
	Path     string `json:"path,omitempty" jsonschema:"one file, as from available_docs"`
	MaxChars int    `json:"max_chars,omitempty" jsonschema:"default 8000"`
	inProject
}

func repoTools() []tool {
	return []tool{
		define("run_tests", stages,
			"Run the project's tests in a container, and group the failures. Trust success. Not for other commands.",
			func(ctx context.Context, c *app.Call, args runTestsArgs) (*testrun.Result, error) {
				return c.RunTests(ctx, args.place(), testrun.Request{Filter: args.Filter, Runner: string(args.Runner)})
			}).slow(),
		define("summarize_test_failures", reads,
			"List the failed tests of a run_tests call, grouped by cause, with frames and likely source files. Not needed if the groups in that result say enough.",
			func(_ context.Context, c *app.Call, args failuresArgs) (*testrun.Summary, error) {
				return c.TestFailures(args.RunID, args.MaxFailures)
			}),
		define("search_codebase", reads,
			"Search the project's code for lines, like grep, with no model. Not for what git ignores or what is denied.",
			func(ctx context.Context, c *app.Call, args searchCodeArgs) (*codebase.Found, error) {
				return c.SearchCode(ctx, args.place(), codebase.Query{
					Text: args.Query, IsRegex: args.IsRegex, Glob: args.PathGlob, MaxResults: args.MaxResults, Context: args.ContextLines,
				})
			}).slow(),
		define("get_docs", reads,
			"Return the sections of the project's README and documentation on a topic, word for word. Not for code: use search_codebase.",
			func(ctx context.Context, c *app.Call, args getDocsArgs) (*codebase.Docs, error) {
				return c.Docs(ctx, args.place(), codebase.DocsQuery{Topic: args.Topic, Path: args.Path, MaxChars: args.MaxChars})
			}).slow(),
	}
}
