package mcp

import (
	"cmp"
	"context"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"understudy/internal/agent"
	"understudy/internal/reading"
	"understudy/internal/state/output"
	"understudy/internal/text/fold"
	"understudy/internal/text/schema"
)

// sources is the arguments that say what to read.
type sources struct {
	Path  string   `json:"path,omitempty" jsonschema:"a file or a folder"`
	Paths []string `json:"paths,omitempty"`
	Glob  string   `json:"glob,omitempty" jsonschema:"such as logs/**/*.log"`
	Text  string   `json:"text,omitempty"`
	onChange
}

func (s sources) sources() reading.Sources {
	if s.Path != "" {
		s.Paths = append([]string{s.Path}, s.Paths...)
	}
	return reading.Sources{Text: s.Text, Paths: s.Paths, Glob: s.Glob, On: s.On}
}

type concurrency int

func (concurrency) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "integer", Minimum: new(1.0), Maximum: new(float64(reading.MaxConcurrency))}
}

func (g generation) reading(c call, n concurrency) reading.Call {
	return reading.Call{Scope: c.scope, Provider: g.Provider, Params: g.params(), Concurrency: int(n), Progress: c.tell}
}

type summarizeArgs struct {
	sources
	Instruction     string      `json:"instruction,omitempty" jsonschema:"what you want to know"`
	MaxSummaryChars int         `json:"max_summary_chars,omitempty" jsonschema:"default 600"`
	MaxCharsPerFile int         `json:"max_chars_per_file,omitempty" jsonschema:"of head and tail; default: all"`
	Concurrency     concurrency `json:"concurrency,omitempty"`
	generation
}

type extractArgs struct {
	Instruction string     `json:"instruction"`
	Schema      jsonObject `json:"schema,omitzero" jsonschema:"a JSON schema that the data must keep to"`
	sources
	Concurrency concurrency `json:"concurrency,omitempty"`
	generation
}

type classifyArgs struct {
	Labels     []string `json:"labels" jsonschema:"two or more"`
	MultiLabel bool     `json:"multi_label,omitempty" jsonschema:"any number of labels, not one"`
	sources
	Concurrency concurrency `json:"concurrency,omitempty"`
	generation
}

type mapOutput string

func (mapOutput) JSONSchema() *jsonschema.Schema { return schema.Enum("report", "stage_writes") }

type mapFilesArgs struct {
	Glob        string      `json:"glob"`
	Instruction string      `json:"instruction"`
	Output      mapOutput   `json:"output,omitempty" jsonschema:"report, the default: an answer for each file. stage_writes: rewrite each, in one staged change"`
	MaxFiles    int         `json:"max_files,omitempty"`
	Concurrency concurrency `json:"concurrency,omitempty"`
	onChange
	generation
}

type contentType string

func (contentType) JSONSchema() *jsonschema.Schema {
	return schema.Enum(fold.Auto, fold.Text, fold.JSON, fold.Log, fold.ToolOutput, fold.Code)
}

type compressArgs struct {
	Content     string      `json:"content"`
	ContentType contentType `json:"content_type,omitempty"`
	Reversible  bool        `json:"reversible,omitempty" jsonschema:"keep the original; get_output returns it by reversible_key"`
}

type compressed struct {
	fold.Compressed
	ReversibleKey *string `json:"reversible_key"`
	GroundingID   *string `json:"grounding_id"`
}

func readingTools(r *reading.Reader, a *agent.Agent, outputs *output.Store) []tool {
	return []tool{
		define("summarize", reads,
			"Have a local model read logs, diffs or documents of any size, and return a few lines with checked quotes. Not for code that you will edit, or for security decisions.",
			func(ctx context.Context, c call, args summarizeArgs) (*reading.Summaries, error) {
				return r.Summarize(ctx, args.reading(c, args.Concurrency), args.sources.sources(),
					reading.SummaryRequest{Instruction: args.Instruction, MaxCharsPerFile: args.MaxCharsPerFile, MaxSummaryChars: args.MaxSummaryChars})
			}).slow(),
		define("extract", reads,
			"Have a local model read files of any size, and return validated JSON for each. Not if a pattern would find it: use search_codebase.",
			func(ctx context.Context, c call, args extractArgs) (*reading.Extracted, error) {
				if string(args.Schema.RawMessage) == "null" {
					args.Schema.RawMessage = nil
				}
				return r.Extract(ctx, args.reading(c, args.Concurrency), args.sources.sources(), args.Instruction, args.Schema.RawMessage)
			}).slow(),
		define("classify", reads, "Have a local model give each file one of your labels, for triage. Not where a wrong label does harm.",
			func(ctx context.Context, c call, args classifyArgs) (*reading.Classified, error) {
				return r.Classify(ctx, args.reading(c, args.Concurrency), args.sources.sources(), args.Labels, args.MultiLabel)
			}).slow(),
		define("map_files", stages,
			"Have a local model apply one instruction to each file of a glob, for a report or one staged change. Not with a check: use run_local_agent with for_each.",
			func(ctx context.Context, c call, args mapFilesArgs) (any, error) {
				if cmp.Or(args.Output, "report") == "report" {
					return r.Map(ctx, args.reading(c, args.Concurrency), args.Glob, args.On, args.Instruction, args.MaxFiles)
				}
				return a.Rewrite(ctx, c.scope, agent.Rewrite{
					Glob: args.Glob, Instruction: args.Instruction, MaxFiles: args.MaxFiles, Concurrency: int(args.Concurrency),
					On: args.On, Provider: args.Provider, Params: args.params(), Progress: c.tell,
				})
			}).slow(),
		define("compress", reads, "Shorten text with no model: fold repeated lines, drop terminal escapes, minify JSON. Not for code, or for a file: use summarize.",
			func(_ context.Context, _ call, args compressArgs) (compressed, error) {
				result := compressed{Compressed: fold.Compress(args.Content, string(args.ContentType))}
				if args.Reversible {
					key, err := outputs.Keep(args.Content)
					if err != nil {
						return result, fmt.Errorf("the original cannot be kept: %w", err)
					}
					result.ReversibleKey, result.GroundingID = &key, new(key[:16])
				}
				return result, nil
			}),
	}
}
