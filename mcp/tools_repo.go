package mcp

import (
	"cmp"
	"context"

	"github.com/google/jsonschema-go/jsonschema"

	"understudy/internal/app"
	"understudy/internal/project/codebase"
	"understudy/internal/project/testrun"
	"understudy/internal/text/schema"
)

// inProject is the arguments that choose where a repository tool works.
type inProject struct {
	Repo string `json:"repo,omitempty" jsonschema:"owner/name, on a server with several" rare:"true"`
	Cwd  string `json:"cwd,omitempty" jsonschema:"default: the first root"`
	onChange
}

func (in inProject) place() app.Place { return app.Place{Repo: in.Repo, Dir: in.Cwd, On: in.On} }

type runnerName string

func (runnerName) JSONSchema() *jsonschema.Schema { return schema.Enum(testrun.Runners...) }

type runTestsArgs struct {
	Filter  string     `json:"filter,omitempty" jsonschema:"a test file or folder, or a pattern for names"`
	Filters []string   `json:"filters,omitempty" jsonschema:"several; each is run"`
	Runner  runnerName `json:"runner,omitempty" jsonschema:"default: detected"`
	Args    []string   `json:"args,omitempty" jsonschema:"more for the runner"`
	NewOnly bool       `json:"new_only,omitempty" jsonschema:"with on: only failures that the project lacks"`
	inProject
	brevity
}

type searchForm string

func (searchForm) JSONSchema() *jsonschema.Schema {
	return schema.Enum(string(codebase.Matches), string(codebase.Lines), string(codebase.Files), string(codebase.Count))
}

type failuresArgs struct {
	RunID       string `json:"run_id"`
	MaxFailures int    `json:"max_failures,omitempty" jsonschema:"default: 8"`
}

type searchCodeArgs struct {
	Query        string     `json:"query" jsonschema:"found within a line; in any letter case, unless it has a capital"`
	Output       searchForm `json:"output,omitempty" jsonschema:"lines is as grep -n, files as grep -l. matches, the default, has context and costs three times as much"`
	IsRegex      bool       `json:"is_regex,omitempty" jsonschema:"RE2"`
	PathGlob     string     `json:"path_glob,omitempty" jsonschema:"such as src/**/*.ts. Without it, lockfiles and minified files are skipped"`
	MaxResults   int        `json:"max_results,omitempty" jsonschema:"for matches: default 30, at most 200"`
	ContextLines *int       `json:"context_lines,omitempty" jsonschema:"at most 10; default 2 for matches, and 0 for lines"`
	inProject
}

type getDocsArgs struct {
	Topic    string `json:"topic,omitempty" jsonschema:"a few words"`
	Path     string `json:"path,omitempty" jsonschema:"one file, as from available_docs, or FILE:FIRST-LAST"`
	MaxChars int    `json:"max_chars,omitempty" jsonschema:"default 8000"`
	inProject
}

func repoTools() []tool {
	return []tool{
		define("run_tests", stages,
			"Run the project's tests in a container, and group the failures. Trust success. Not for other commands.",
			func(ctx context.Context, c *app.Call, args runTestsArgs) (any, error) {
				req := testrun.Request{Filters: append(args.Filters, args.Filter), Runner: string(args.Runner), Args: args.Args, NewOnly: args.NewOnly}
				result, err := c.RunTests(ctx, args.place(), req)
				return inForm(args.brevity, result, err)
			}).slow(),
		define("summarize_test_failures", reads,
			"List the failed tests of a run_tests call, grouped by cause, with frames and likely source files. Not needed if the groups in that result say enough.",
			func(_ context.Context, c *app.Call, args failuresArgs) (*testrun.Summary, error) {
				return c.TestFailures(args.RunID, args.MaxFailures)
			}),
		define("search_codebase", reads,
			"Search the project's code for lines, like grep, with no model. Give output: lines, files or count, which are far shorter than the default. Not for what git ignores or what is denied.",
			func(ctx context.Context, c *app.Call, args searchCodeArgs) (any, error) {
				q := codebase.Query{
					Text: args.Query, IsRegex: args.IsRegex, Glob: args.PathGlob, MaxResults: args.MaxResults, Context: args.ContextLines,
					Form: cmp.Or(codebase.Form(args.Output), codebase.Matches),
				}
				if q.Form == codebase.Matches {
					return c.SearchCode(ctx, args.place(), q)
				}
				return c.ListCode(ctx, args.place(), q)
			}).slow(),
		define("get_docs", reads,
			"Return the sections of the project's README and documentation on a topic, word for word. Not for code: use search_codebase.",
			func(ctx context.Context, c *app.Call, args getDocsArgs) (*codebase.Docs, error) {
				return c.Docs(ctx, args.place(), codebase.DocsQuery{Topic: args.Topic, Path: args.Path, MaxChars: args.MaxChars})
			}).slow(),
	}
}
