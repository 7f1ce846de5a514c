package draft

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"understudy/internal/change"
	"understudy/internal/reading"
	"understudy/internal/sandbox"
	"understudy/internal/text"
	"understudy/internal/text/edit"
)

// Request is an instruction over some files. With no Output.Path, the answer is returned.
type Request struct {
	Instruction string
	Paths       []string
	Pattern     reading.Pattern
	Trim        bool
	On          string
	Output      Output
}

// Answer returns a line in brackets on how the answer was made, and then the answer or where it was staged.
func (d *Drafter) Answer(ctx context.Context, call reading.Call, req Request) (_ string, err error) {
	var session *sandbox.Session
	var path string
	if len(req.Paths) > 0 || req.Output.Path != "" {
		if session, err = d.sandbox.OpenOn(ctx, call.Scope, "", req.On); err != nil {
			return "", err
		}
		defer session.End()
	}
	if req.Output.Path != "" {
		if path, err = req.Output.resolve(ctx, session, ".md", ".txt"); err != nil {
			return "", err
		}
	}
	in, err := reading.Load(ctx, session, reading.Sources{Paths: req.Paths, Pattern: req.Pattern})
	if err == nil && path != "" {
		err = errors.Join(in.Unread(), reserve(ctx, session, path))
	}
	if err != nil {
		return "", err
	}
	a, err := d.reader.Ask(ctx, call, in, reading.Question{Instruction: req.Instruction, Trim: req.Trim, Draft: path != ""})
	switch {
	case err != nil:
		return "", err
	case path == "":
		return heading(a) + a.Text, nil
	case a.CutOff:
		return "", errors.New("nothing was staged: the answer was cut off by the length limit; ask for less, or raise num_ctx")
	}
	content, err := Document(path, a.Text)
	if err != nil {
		return "", fmt.Errorf("nothing was staged: %w", err)
	}
	said, err := deliver(ctx, session, change.Origin{Source: "local_llm", Summary: req.Instruction}, path, []byte(content), text.Count(utf8.RuneCountInString(content), "char"))
	if err != nil {
		return "", sandbox.NotStaged(err, content)
	}
	return heading(a) + said, nil
}

// Document returns an answer as the content of the file of that name: with a final newline, and not wrapped in a code block.
func Document(name, answer string) (string, error) {
	content, _, err := edit.File{Name: filepath.ToSlash(name)}.Unwrap(answer)
	if err != nil {
		return "", fmt.Errorf("the model's answer cannot be used: %w", err)
	}
	return strings.TrimRight(content, "\n") + "\n", nil
}

func heading(a *reading.Answer) string {
	facts := []string{a.Usage.Model, fmt.Sprintf("%.1f s", float64(a.Usage.ElapsedMs)/1000)}
	if c := a.Coverage; a.Files > 0 {
		facts = append(facts, fmt.Sprintf("%d bytes of %s in %s", a.DelegatedBytes, text.Count(a.Files, "file"), text.Count(c.Parts, "part")))
		if c.CachedParts > 0 {
			facts = append(facts, fmt.Sprintf("%d cached", c.CachedParts))
		}
		switch {
		case c.Whole:
			facts = append(facts, "read whole")
		case c.UnreadLines > 0:
			facts = append(facts, fmt.Sprintf("%d of %s and %d bytes left out", c.UnreadLines, text.Count(c.Lines, "line"), c.OmittedBytes))
		default:
			facts = append(facts, fmt.Sprintf("truncated: %d bytes left out", c.OmittedBytes))
		}
	}
	if a.CutOff {
		facts = append(facts, "the answer was cut off by the length limit")
	}
	label := "unverified"
	if q := a.Quotes; q.Found+q.NotFound > 0 {
		label = fmt.Sprintf("%d of %s found, the rest unverified", q.Found, text.Count(q.Found+q.NotFound, "quote"))
	}
	lines := "[" + text.OneLine(strings.Join(append(facts, label), " | ")) + "]\n"
	for _, warning := range a.Warnings {
		lines += "[" + text.OneLine(warning) + "]\n"
	}
	return lines
}
