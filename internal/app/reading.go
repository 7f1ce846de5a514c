package app

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"understudy/internal/model"
	"understudy/internal/reading"
	"understudy/internal/reading/draft"
	"understudy/internal/sandbox"
	"understudy/internal/sys/fault"
	"understudy/internal/text/fold"
)

// ModelChoice says which model answers, and how. The zero value is the default model.
type ModelChoice struct {
	Provider    string
	Params      model.Params
	Concurrency int // of requests, for work on several files
}

func (c *Call) readingWith(m ModelChoice) reading.Call {
	return reading.Call{Scope: c.Scope, Provider: m.Provider, Params: m.Params, Concurrency: m.Concurrency, Progress: c.tell}
}

// Ask has a model answer some messages. It sees no files and has no tools.
func (c *Call) Ask(ctx context.Context, m ModelChoice, req model.Request) (*model.Answer, error) {
	provider, err := c.providers.Get(m.Provider)
	if err != nil {
		return nil, err
	}
	return model.Ask(ctx, provider, m.Params, req)
}

// Summarize returns a few lines on each source, with quotes that were found in it.
func (c *Call) Summarize(ctx context.Context, m ModelChoice, from reading.Sources, req reading.SummaryRequest) (*reading.Summaries, error) {
	return c.reader.Summarize(ctx, c.readingWith(m), from, req)
}

// SourcesOf returns a person's files as sources, wherever they are. A relative name starts at dir, unless it is an id.
func (c *Call) SourcesOf(dir string, names []string) (from reading.Sources, err error) {
	if !c.caller.IsPerson() {
		return from, fault.Denied.Errorf("only a person may have a file outside the roots read")
	}
	for _, name := range names {
		path := name
		if !filepath.IsAbs(name) {
			path = filepath.Join(dir, name)
		}
		switch _, absent := os.Lstat(path); {
		case absent != nil && sandbox.MayBeID(name):
			from.Paths = append(from.Paths, name)
		case reading.IsOutside(c.Scope, path):
			from.Given = append(from.Given, reading.Given{Name: path})
		default:
			from.Paths = append(from.Paths, path)
		}
	}
	return from, nil
}

// Extract returns JSON for each source, which keeps to the schema if one is given.
func (c *Call) Extract(ctx context.Context, m ModelChoice, from reading.Sources, instruction string, schema json.RawMessage) (*reading.Extracted, error) {
	return c.reader.Extract(ctx, c.readingWith(m), from, instruction, schema)
}

// Classify gives each source one of the labels, or with several any number of them.
func (c *Call) Classify(ctx context.Context, m ModelChoice, from reading.Sources, labels []string, several bool) (*reading.Classified, error) {
	return c.reader.Classify(ctx, c.readingWith(m), from, labels, several)
}

// ReportOnFiles answers one instruction for each file of a glob.
func (c *Call) ReportOnFiles(ctx context.Context, m ModelChoice, req reading.MapRequest) (*reading.Mapped, error) {
	return c.reader.Map(ctx, c.readingWith(m), req)
}

// Draft follows one instruction over several files. It returns the answer, or stages it and says so.
func (c *Call) Draft(ctx context.Context, m ModelChoice, req draft.Request) (string, error) {
	return c.drafter.Answer(ctx, c.readingWith(m), req)
}

// RenderPDF prints a Markdown file, stages the PDF and says so.
func (c *Call) RenderPDF(ctx context.Context, req draft.PDFRequest) (string, error) {
	return c.drafter.PDF(ctx, c.Scope, req)
}

// Compress shortens text with no model. With keepOriginal, ReadOutput returns the original by the key.
func (c *Call) Compress(content, contentType string, keepOriginal bool) (_ fold.Compressed, key string, err error) {
	if keepOriginal {
		if key, err = c.outputs.Keep(content); err != nil {
			return fold.Compressed{}, "", fmt.Errorf("the original cannot be kept: %w", err)
		}
	}
	return fold.Compress(content, contentType), key, nil
}
