package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"understudy/internal/app"
	"understudy/internal/config"
	"understudy/internal/reading/draft"
	"understudy/internal/text"
	"understudy/internal/text/schema"
)

type fitMode string

func (fitMode) JSONSchema() *jsonschema.Schema { return schema.Enum("whole", "trim") }

type localLLMArgs struct {
	Instruction string   `json:"instruction"`
	Paths       []string `json:"paths,omitempty" jsonschema:"files (gzip too), FILE:FIRST-LAST, folders, globs, or ids of outputs or changes"`
	OutputPath  string   `json:"output_path,omitempty" jsonschema:"a .md or .txt file: stage the answer there, and do not return it"`
	Overwrite   bool     `json:"overwrite,omitempty"`
	Fit         fitMode  `json:"fit,omitempty" jsonschema:"whole, the default, reads all. trim is quicker: it keeps the head and tail of large files"`
	picking
	onChange
	generation
}

type renderPDFArgs struct {
	MarkdownPath string `json:"markdown_path"`
	OutputPath   string `json:"output_path" jsonschema:"a .pdf file"`
	Title        string `json:"title,omitempty" jsonschema:"default: the Markdown file's stem"`
	Overwrite    bool   `json:"overwrite,omitempty"`
	onChange
}

type providerArgs struct {
	Provider string `json:"provider,omitempty"`
}

type localChatArgs struct {
	Prompt    string `json:"prompt"`
	System    string `json:"system,omitempty"`
	MaxTokens int    `json:"max_tokens,omitempty" jsonschema:"default 1024"`
	generation
}

// draftTools answer in plain text, and start their errors as the systems that they come from do.
func draftTools(cfg *config.Config) []tool {
	const localWorker = "local-worker error: "
	return []tool{
		define("local_llm", writing(cfg, "local_llm"),
			"Have a local model follow one instruction over several files of any size, and return the answer or stage it as a draft document. Not for code edits, or for facts that you will not check.",
			func(ctx context.Context, c *app.Call, args localLLMArgs) (string, error) {
				return c.Draft(ctx, args.choice(0), draft.Request{
					Instruction: args.Instruction, Paths: args.Paths, Pattern: args.pattern(), Trim: args.Fit == "trim", On: args.On,
					Output: draft.Output{Path: args.OutputPath, Overwrite: args.Overwrite},
				})
			}).slow().failingWith(localWorker),
		define("render_pdf", writing(cfg, "render_pdf"), "Print a Markdown file with a browser in a container, and stage the PDF. No model is involved. Raw HTML shows as text. Not for images, unless they are data: URIs.",
			func(ctx context.Context, c *app.Call, args renderPDFArgs) (string, error) {
				return c.RenderPDF(ctx, draft.PDFRequest{
					Markdown: args.MarkdownPath, Title: args.Title, On: args.On, Output: draft.Output{Path: args.OutputPath, Overwrite: args.Overwrite},
				})
			}).slow().failingWith(localWorker),
		define("local_status", reads, "Show whether the model server is up, which models are installed and loaded, and how much of each is on the GPU. Not to choose a model: use recommend_model.",
			func(ctx context.Context, c *app.Call, args providerArgs) (string, error) {
				return c.ModelStatus(ctx, args.Provider)
			}).failingWith(localWorker),
		define("local_chat", reads, "Have a local model answer one prompt, in plain text. Not for files, which it cannot see: use local_llm.",
			func(ctx context.Context, c *app.Call, args localChatArgs) (string, error) {
				if strings.TrimSpace(args.Prompt) == "" {
					return "", errors.New("the prompt is empty")
				}
				a, err := replyArgs{MaxTokens: cmp.Or(args.MaxTokens, 1024), generation: args.generation}.ask(ctx, c, oneTurn(args.System, args.Prompt))
				if err != nil {
					return "", err
				}
				facts := fmt.Sprintf("%s | %s | %d tokens", a.Usage.Provider, a.Usage.Model, a.Usage.PromptTokens+a.Usage.CompletionTokens)
				if a.FinishReason == "length" {
					facts += " | cut off by max_tokens"
				}
				return "[" + text.OneLine(facts) + "]\n" + a.Content, nil
			}).slow().failingWith("ERROR: "),
	}
}
