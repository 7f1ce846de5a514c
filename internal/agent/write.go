package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"understudy/executor"
	"understudy/internal/text"
	"understudy/internal/text/edit"
	"understudy/policy"
)

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
	Reason  string `json:"reason,omitempty"`
}

func (w *workspace) stageWrite(ctx context.Context, args writeArgs) (string, error) {
	info, err := w.target(ctx, args.Path)
	if err != nil {
		return "", err
	}
	var old string
	if info.Type != executor.Absent {
		if old, err = w.ReadToEdit(ctx, info.Path); err != nil {
			return "", err
		}
	}
	if !utf8.ValidString(old) && strings.ContainsRune(args.Content, utf8.RuneError) {
		return "", errors.New("the file is not UTF-8, and writing all of it would damage its other characters; use stage_edit")
	}
	content, err := edit.File{Name: filepath.ToSlash(info.Path), Old: old}.FromContent(args.Content)
	if err != nil {
		return "", fmt.Errorf("nothing was changed, for content cannot be the whole file: %w", err)
	}
	return w.save(ctx, info.Path, content)
}

type editArgs struct {
	Path   string      `json:"path"`
	Edits  []edit.Hunk `json:"edits"`
	Reason string      `json:"reason,omitempty"`
}

func (w *workspace) stageEdit(ctx context.Context, args editArgs) (string, error) {
	info, err := w.existingFile(ctx, args.Path)
	if err != nil {
		return "", err
	}
	old, err := w.ReadToEdit(ctx, info.Path)
	if err != nil {
		return "", err
	}
	content, _, err := edit.Apply(old, args.Edits)
	if err != nil {
		return "", fmt.Errorf("nothing was changed: %w", err)
	}
	if content == old {
		return "", errors.New("nothing was changed: replace is the same as search")
	}
	return w.save(ctx, info.Path, content)
}

// takingBlocks lets stage_edit take its edits as text in SEARCH/REPLACE blocks too.
func (t tool) takingBlocks() tool {
	run := t.run
	t.run = func(ctx context.Context, arguments json.RawMessage) (string, error) {
		var asText struct{ Path, Edits string }
		if json.Unmarshal(arguments, &asText) != nil || !strings.Contains(asText.Edits, "<<<<<<<") {
			return run(ctx, arguments)
		}
		hunks, err := edit.ParseHunks(asText.Edits)
		if err != nil {
			return "", err
		}
		if arguments, err = json.Marshal(editArgs{Path: asText.Path, Edits: hunks}); err != nil {
			return "", err
		}
		return run(ctx, arguments)
	}
	return t
}

// save finishes its write even if ctx ends, so that no run stages half a file.
func (w *workspace) save(ctx context.Context, path, content string) (string, error) {
	if err := w.mayWrite(path); err != nil {
		return "", err
	}
	if err := w.Put(context.WithoutCancel(ctx), path, executor.File, 0, strings.NewReader(content)); err != nil {
		return "", err
	}
	w.touched(path, true)
	return fmt.Sprintf("Saved %s, which now has %s.", w.Show(path), text.Count(len(slices.Collect(strings.Lines(content))), "line")), nil
}

// mayWrite refuses what would seem to work, and then be left out of the change.
func (w *workspace) mayWrite(path string) error {
	if path == w.Dir || slices.Contains(w.Scope.Tops(), path) {
		return errors.New("that is the project folder itself; give a path in it")
	}
	if strings.Contains(strings.ToLower("/"+w.Show(path)+"/"), "/.git/") {
		return errors.New("git's own files cannot be changed")
	}
	if w.Only != nil && !w.Only(path) {
		return fmt.Errorf("%s may not be changed in this task; only %s may", w.Show(path), strings.Join(w.globs, ", "))
	}
	return nil
}

func (w *workspace) touched(path string, isFile bool) {
	w.Keep(path)
	if w.written = slices.DeleteFunc(w.written, func(file string) bool { return policy.Within(path, file) }); isFile {
		w.written = append(w.written, path)
	}
}

// existing resolves an entry that is about to be deleted or moved.
func (w *workspace) existing(ctx context.Context, name string) (executor.FileInfo, error) {
	info, err := w.entry(ctx, name)
	if err != nil {
		return info, err
	}
	if info.Type == executor.Absent {
		return info, w.missing(info.Path)
	}
	return info, w.mayWrite(info.Path)
}

type deleteArgs struct {
	Path string `json:"path"`
}

func (w *workspace) stageDelete(ctx context.Context, args deleteArgs) (string, error) {
	info, err := w.existing(ctx, args.Path)
	if err == nil {
		err = w.Remove(context.WithoutCancel(ctx), info.Path)
	}
	if err != nil {
		return "", err
	}
	w.touched(info.Path, false)
	return "Deleted " + w.Show(info.Path) + ".", nil
}

type moveArgs struct {
	From string `json:"from"`
	To   string `json:"to"`
}

func (w *workspace) stageMove(ctx context.Context, args moveArgs) (string, error) {
	from, err := w.existing(ctx, args.From)
	if err != nil {
		return "", err
	}
	to, err := w.entry(ctx, args.To)
	if err == nil {
		err = w.mayWrite(to.Path)
	}
	if err == nil {
		err = w.Move(context.WithoutCancel(ctx), from.Path, to.Path)
	}
	if err != nil {
		return "", err
	}
	w.touched(from.Path, false)
	w.touched(to.Path, from.Type == executor.File)
	return fmt.Sprintf("Moved %s to %s.", w.Show(from.Path), w.Show(to.Path)), nil
}
