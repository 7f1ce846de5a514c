package mcp

import (
	"cmp"
	"context"
	"errors"

	"github.com/google/jsonschema-go/jsonschema"

	"understudy/internal/agent"
	"understudy/internal/app"
	"understudy/internal/reading"
	"understudy/internal/sandbox"
	"understudy/internal/text/fold"
	"understudy/internal/text/schema"
)

// sources is the arguments that say what to read.
type sources struct {
	Path  string   `json:"path,omitempty" jsonschema:"a file (gzip too), FILE:FIRST-LAST, a folder, or the id of an output or a change"`
	Paths []string `json:"paths,omitempty"`
	Glob  string   `json:"glob,omitempty" jsonschema:"such as logs/**/*.log"`
	Text  string   `json:"text,omitempty"`
	picking
	onChange
}

// picking is the arguments that leave lines out before a model sees any.
type picking struct {
	Pattern      string `json:"pattern,omitempty" jsonschema:"RE2: only matching lines are read, which is far quicker"`
	ContextLines *int   `json:"context_lines,omitempty" jsonschema:"on each side of those; default 2" rare:"true"`
}

func (p picking) pattern() reading.Pattern {
	return reading.Pattern{Regexp: p.Pattern, Context: p.ContextLines}
}

func (s sources) sources() reading.Sources {
	if s.Path != "" {
		s.Paths = append([]string{s.Path}, s.Paths...)
	}
	return reading.Sources{Text: s.Text, Paths: s.Paths, Glob: s.Glob, On: s.On, Pattern: s.pattern()}
}

type concurrency int

func (concurrency) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "integer", Minimum: new(1.0), Maximum: new(float64(reading.MaxConcurrency))}
}

type summarizeArgs struct {
	sources
	Instruction     string      `json:"instruction,omitempty" jsonschema:"what you want to know"`
	MaxSummaryChars int         `json:"max_summary_chars,omitempty" jsonschema:"default 600"`
	MaxCharsPerFile int         `json:"max_chars_per_file,omitempty" jsonschema:"of head and tail; default: all" rare:"true"`
	Concurrency     concurrency `json:"concurrency,omitempty" rare:"true"`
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
	Containing  string      `json:"containing,omitempty" jsonschema:"only the files with this text"`
	Instruction string      `json:"instruction"`
	Output      mapOutput   `json:"output,omitempty" jsonschema:"report, the default: an answer for each file. stage_writes: rewrite each, in one staged change"`
	MaxFiles    int         `json:"max_files,omitempty"`
	Concurrency concurrency `json:"concurrency,omitempty"`
	picking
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

func readingTools() []tool {
	return []tool{
		define("summarize", reads,
			"Have a local model read logs, diffs or documents of any size, and return a few lines with checked quotes. Not for code that you will edit, or for security decisions.",
			func(ctx context.Context, c *app.Call, args summarizeArgs) (*reading.Summaries, error) {
				return c.Summarize(ctx, args.choice(args.Concurrency), args.sources.sources(),
					reading.SummaryRequest{Instruction: args.Instruction, MaxCharsPerFile: args.MaxCharsPerFile, MaxSummaryChars: args.MaxSummaryChars})
			}).slow(),
		define("extract", reads,
			"Have a local model read files of any size, and return validated JSON for each. Not if a pattern would find it: use search_codebase.",
			func(ctx context.Context, c *app.Call, args extractArgs) (*reading.Extracted, error) {
				if string(args.Schema.RawMessage) == "null" {
					args.Schema.RawMessage = nil
				}
				return c.Extract(ctx, args.choice(args.Concurrency), args.sources.sources(), args.Instruction, args.Schema.RawMessage)
			}).slow(),
		define("classify", reads, "Have a local model give each file one of your labels, for triage. Not where a wrong label does harm.",
			func(ctx context.Context, c *app.Call, args classifyArgs) (*reading.Classified, error) {
				return c.Classify(ctx, args.choice(args.Concurrency), args.sources.sources(), args.Labels, args.MultiLabel)
			}).slow(),
		define("map_files", stages,
			"Have a local model apply one instruction to each file of a glob, for a report or one staged change. Not with a check: use run_local_agent with for_each.",
			func(ctx context.Context, c *app.Call, args mapFilesArgs) (any, error) {
				files := sandbox.Selector{Glob: args.Glob, Containing: args.Containing}
				if cmp.Or(args.Output, "report") == "report" {
					return c.ReportOnFiles(ctx, args.choice(args.Concurrency), reading.MapRequest{
						Files: files, MaxFiles: args.MaxFiles, Pattern: args.pattern(), On: args.On, Instruction: args.Instruction,
					})
				} else if args.Pattern != "" {
					return nil, errors.New("pattern is for a report, since a rewrite takes all of a file; containing chooses the files")
				}
				return c.Rewrite(ctx, agent.Rewrite{
					Files: files, Instruction: args.Instruction, MaxFiles: args.MaxFiles, Concurrency: int(args.Concurrency),
					On: args.On, Provider: args.Provider, Params: args.params(),
				})
			}).slow(),
		define("compress", reads, "Shorten text with no model: fold repeated lines, drop terminal escapes, minify JSON. Not for code, or for a file: use summarize.",
			func(_ context.Context, c *app.Call, args compressArgs) (compressed, error) {
				shorter, key, err := c.Compress(args.Content, string(args.ContentType), args.Reversible)
				if key == "" {
					return compressed{Compressed: shorter}, err
				}
				return compressed{Compressed: shorter, ReversibleKey: &key, GroundingID: new(key[:16])}, nil
			}),
	}
}
