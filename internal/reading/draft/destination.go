// Package draft stages documents: a model's answer as Markdown or text, and Markdown as a PDF.
package draft

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/reading"
	"understudy/internal/sandbox"
	"understudy/internal/sys/inode"
	"understudy/internal/text"
	"understudy/internal/text/advice"
)

// Drafter is safe for concurrent use.
type Drafter struct {
	sandbox *sandbox.Sandbox
	reader  *reading.Reader
}

// New returns a drafter.
func New(box *sandbox.Sandbox, reader *reading.Reader) *Drafter {
	return &Drafter{sandbox: box, reader: reader}
}

// Output is where a document is to go.
type Output struct {
	Path      string
	Overwrite bool
}

// resolve returns the real path, or why no document may go there. Whatever happens to
// that path after the session began is a conflict, which a commit refuses.
func (o Output) resolve(ctx context.Context, session *sandbox.Session, extensions ...string) (string, error) {
	path, err := session.Scope.Abs(o.Path)
	if err != nil {
		return "", err
	}
	var info executor.FileInfo
	if err = session.Scope.Check(path); err == nil {
		info, err = session.Stat(ctx, path)
	}
	if err == nil {
		path, err = info.Path, session.Check(info.Path)
	}
	if err != nil {
		return "", fmt.Errorf("output_path: %w", err)
	}
	var problem string
	switch onHost, err := os.Lstat(path); {
	case !slices.Contains(extensions, strings.ToLower(filepath.Ext(path))):
		problem = "must end in " + strings.Join(extensions, " or ")
	case session.Scope.Protected(path) != "":
		problem = "is " + session.Scope.Protected(path) + "; choose another"
	case info.Type != executor.Absent && info.Type != executor.File:
		problem = fmt.Sprintf("is a %s, not a regular file", info.Type)
	case err == nil && inode.Of(onHost).Links > 1:
		problem = "has other hard links; choose another"
	case info.Type == executor.File && !o.Overwrite:
		problem = "exists; set overwrite to true to replace it"
	default:
		return path, nil
	}
	return "", fmt.Errorf("output_path: %s %s", path, problem)
}

// reserve shows before the work whether the path can be written. It must follow the reading, since it empties the container's file.
func reserve(ctx context.Context, session *sandbox.Session, path string) error {
	if err := session.Put(ctx, path, executor.File, 0, strings.NewReader("")); err != nil {
		return fmt.Errorf("output_path: %w", err)
	}
	return nil
}

// deliver stages content at path, commits it if the config says so, and tells which in a sentence.
func deliver(ctx context.Context, session *sandbox.Session, origin change.Origin, path string, content []byte, size string) (string, error) {
	if err := session.Put(ctx, path, executor.File, 0, bytes.NewReader(content)); err != nil {
		return "", err
	}
	session.Keep(path)
	receipt, err := session.Stage(ctx, origin)
	if err != nil {
		return "", err
	}
	shown := text.OneLine(path)
	if receipt.Change == nil || !slices.Contains(receipt.Change.Ops.Paths(), path) {
		if len(receipt.LeftOut) > 0 {
			return "", fmt.Errorf("%s cannot be staged: it is %s", path, receipt.LeftOut[0].Reason)
		}
		return fmt.Sprintf("%s already holds these %s.", shown, size), nil
	}
	commitID, err := session.AutoCommit(ctx, origin.Source, receipt.Change)
	if commitID != "" {
		return fmt.Sprintf("Wrote %s to %s. %s", size, shown, advice.Of(ctx).Say(advice.Undo, advice.Facts{ID: commitID})), nil
	}
	said := fmt.Sprintf("Staged %s for %s as change_id %s. %s", size, shown, receipt.ChangeID, receipt.Next)
	if err != nil {
		said += " " + err.Error()
	}
	return said, nil
}
