package agent

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/project/check"
	"understudy/internal/sandbox"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
)

// FileCount sums up a run on each of some files.
type FileCount struct {
	Matched int      `json:"matched"`
	Changed int      `json:"changed"`
	Failed  []string `json:"failed,omitempty"` // their runs did not finish, or did not pass
}

// forEach runs the task on each file in turn, each run on the change of the last. A check
// of {file} guides each run. Any other could fail until the last file is done, so it is run only then.
func (r *run) forEach(ctx context.Context) (_ *Result, err error) {
	files, err := r.matches(ctx)
	if err != nil {
		return nil, err
	}
	if r.baseline, err = r.checkBaseline(ctx); err != nil {
		return nil, sandbox.Cause(ctx, err)
	}
	all := &Result{Files: &FileCount{Matched: len(files)}, Steps: []Step{}}
	var answers []string
	for i, file := range files {
		r.tell("file %d of %d", i+1, len(files))
		result, err := r.solveFor(ctx, file, cmp.Or(all.Change, r.on))
		if err != nil && i == 0 {
			return nil, err
		}
		name := file.name
		if err == nil {
			all.take(result)
			r.discard(ctx, all.Change)
			result.LeftOut = mergeLeftOut(all.LeftOut, result.LeftOut)
			all.Receipt = result.Receipt
		}
		switch {
		case err != nil:
			answers, all.Files.Failed = append(answers, name+": "+err.Error()), append(all.Files.Failed, name)
		case result.Aborted != "" && !result.willDo(), result.Check != nil && !result.Check.Passed && !result.wentStale:
			answers, all.Files.Failed = append(answers, name+": "+cmp.Or(result.Aborted, "the check failed")), append(all.Files.Failed, name)
		default:
			answers = append(answers, name+": "+result.FinalAnswer)
		}
		if ctx.Err() != nil {
			all.Aborted = fmt.Sprintf("%v, at file %d of %d", sandbox.Cause(ctx, nil), i+1, len(files))
			break
		}
	}
	all.FinalAnswer, all.adds = strings.Join(answers, "\n"), digestOf(all.Change) != digestOf(r.on)
	if failed := len(all.Files.Failed); failed > 0 && all.Aborted == "" {
		all.Aborted = fmt.Sprintf("%d of %s failed", failed, text.Count(len(files), "file"))
	}
	if all.Change != nil {
		if err := r.changes.Describe(context.WithoutCancel(ctx), all.Change, r.task.Text, all.Aborted); err != nil {
			r.discard(ctx, all.Change) // it would pass for a finished change
			return nil, err
		}
		all.Unfinished = all.Change.Unfinished
	}
	if len(r.task.Checks) > 0 {
		// Each file is checked by itself, since many programs read only their first argument.
		checks := slices.DeleteFunc(slices.Clone(r.task.Checks), check.NamesFiles)
		for _, file := range files {
			checks = append(checks, r.checksOf(file)...)
		}
		r.report(all, r.checkChange(ctx, all.Change, checks))
	}
	slices.Sort(all.Warnings)
	all.Warnings = slices.Compact(all.Warnings)
	return all, nil
}

// checksOf returns the checks of {file}, for one file.
func (r *run) checksOf(file match) (checks [][]string) {
	for _, argv := range r.task.Checks {
		if check.NamesFiles(argv) {
			argv, _ = check.ExpandFiles(argv, []string{file.path}) // there is a file
			checks = append(checks, argv)
		}
	}
	return checks
}

func (r *Result) take(one *Result) {
	r.addCost(one)
	r.Steps, r.Warnings, r.transcript = append(r.Steps, one.Steps...), append(r.Warnings, one.Warnings...), append(r.transcript, one.transcript...)
	r.Sandbox, r.dir, r.ContextWarning = one.Sandbox, one.dir, cmp.Or(r.ContextWarning, one.ContextWarning)
	if one.adds {
		r.Files.Changed++
	}
}

type match struct{ path, name string }

func (r *run) solveFor(ctx context.Context, file match, on *change.Change) (*Result, error) {
	one := *r
	one.on, one.task.Checks, one.task.Paths = on, r.checksOf(file), append(slices.Clip(r.task.Paths), file.path)
	if strings.Contains(r.task.Text, check.FilePlaceholder) {
		one.task.Text = strings.ReplaceAll(r.task.Text, check.FilePlaceholder, file.name)
	} else {
		one.task.Text += fmt.Sprintf("\nDo this for the file %q only.", file.name)
	}
	return one.solve(ctx)
}

// matches lists the files in the container, so that none is denied or ignored, and those of the change that the run is on count.
func (r *run) matches(ctx context.Context) (files []match, err error) {
	name := r.words.Name("for_each")
	top, glob, err := anchor(r.scope, r.task.ForEach)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	wanted := sandbox.Selector{Glob: glob, Containing: r.task.Containing}
	if err := wanted.Check(); err != nil {
		return nil, err
	}
	session, err := r.openSession(ctx, r.on)
	if err != nil {
		return nil, err
	}
	defer session.End()
	limit := r.cfg.Limits.MaxMapFiles
	found, err := session.Search(ctx, wanted.Narrow(executor.Query{Root: top, Path: top, Glob: glob, Max: limit, Names: true}))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case found.More:
		return nil, fault.OverLimit.Errorf("%s: more than %d files match %s; narrow it, give %s, or raise limits.max_map_files", name, limit, wanted, r.words.Name("containing"))
	case found.Skipped > 0 && wanted.Containing != "":
		return nil, fmt.Errorf("%s: %s could not be searched, being unreadable or past 16 MiB; narrow the glob", name, text.Count(found.Skipped, "file"))
	case len(found.Matches) == 0:
		return nil, fault.NotFound.Errorf("%s: no file that git does not ignore matches %s in %s; ** stands for any folders", name, wanted, top)
	}
	for _, m := range found.Matches {
		files = append(files, match{m.Path, filepath.ToSlash(session.Show(m.Path))})
	}
	return files, nil
}
