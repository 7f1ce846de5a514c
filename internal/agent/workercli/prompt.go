package workercli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"understudy/internal/sandbox"
	"understudy/internal/text"
	"understudy/internal/text/edit"
)

// The task lies between these two, since a model heeds a long prompt's ends more than its middle.
const (
	opening = "[Your job is to change the project's files with your tools. Write code that is whole and runs. " +
		"An explanation, an excerpt or a code block in your reply changes nothing.]"
	closing = "[Once more: make the change in the files, with whole code that runs. Do not just describe it.]"

	conventionsFile = "qwen-memory/project-conventions.md"
)

// brief returns what goes before the task, and a note on each context file that is missing.
func brief(ctx context.Context, session *sandbox.Session, task Task) (_ string, notes []string, err error) {
	var b strings.Builder
	conventions, err := read(ctx, session, conventionsFile)
	if err == nil {
		fmt.Fprintf(&b, "The project's conventions:\n%s\n\n", strings.TrimSpace(conventions))
	} else if !errors.Is(err, fs.ErrNotExist) {
		notes = append(notes, "the conventions were not used: "+err.Error())
	}
	for _, name := range task.ContextFiles {
		content, err := read(ctx, session, name)
		switch name = session.Show(name); {
		case errors.Is(err, fs.ErrNotExist):
			fmt.Fprintf(&b, "The file %q does not exist.\n\n", name)
			notes = append(notes, "the context file "+name+" does not exist")
		case err != nil:
			return "", nil, fmt.Errorf("context_files: %w", err)
		default:
			fmt.Fprintf(&b, "The file %q:\n%s\n\n", name, text.Fenced(content))
		}
		if b.Len() > int(session.Config.Limits.MaxReadBytes) {
			return "", nil, errors.New("context_files: together they are past limits.max_read_bytes; name fewer")
		}
	}
	for _, name := range task.Files {
		if _, err := session.Scope.Resolve(inDir(session, name)); err != nil {
			return "", nil, fmt.Errorf("files: %w", err)
		}
		fmt.Fprintf(&b, "Relevant: %s\n", name)
	}
	return b.String(), notes, nil
}

func inDir(session *sandbox.Session, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(session.Dir, name)
}

func read(ctx context.Context, session *sandbox.Session, name string) (string, error) {
	passage, err := session.ReadNamed(ctx, inDir(session, name))
	return edit.Plain(passage.Text), err
}
