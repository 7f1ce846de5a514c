package agent

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/agent/direct"
	"understudy/internal/project/testfile"
	"understudy/internal/text"
	"understudy/internal/text/outline"
	"understudy/policy"
)

// These bound what is read in order to find the code for a task. The files nearest to a lead are read first.
const (
	maxListed      = 100_000
	maxLeads       = 40
	maxSourceBytes = 4 << 20
)

// gathering finds the files that a task may be about.
type gathering struct {
	*run
	workspace *workspace
	listed    []string
	sources   []*direct.Source
}

func (r *run) gather(ctx context.Context, w *workspace) ([]*direct.Source, error) {
	g := &gathering{run: r, workspace: w}
	found, err := w.Search(ctx, executor.Query{Path: w.Top(w.Dir), Names: true, Max: maxListed})
	if err != nil {
		return nil, err
	}
	for _, m := range found.Matches {
		g.listed = append(g.listed, m.Path)
	}
	if err := g.addMentioned(ctx); err != nil {
		return nil, err
	}
	g.addNearest(ctx)
	return g.sources, ctx.Err()
}

func (g *gathering) addMentioned(ctx context.Context) error {
	for _, name := range g.task.Files {
		p, err := g.workspace.ReadNamed(ctx, name)
		if err != nil {
			return fmt.Errorf("files: %w", err)
		}
		if p.Lines.IsAll() {
			g.add(ctx, p.Path, direct.Given)
		} else {
			g.addLines(ctx, p.Path, p.Lines)
		}
	}
	for _, name := range g.task.Paths {
		path, lines, err := g.workspace.pointedAt(ctx, name)
		if err != nil {
			return err
		}
		if !lines.IsAll() {
			g.addLines(ctx, path, lines)
		}
		for _, file := range g.listedWhere(func(file string) bool { return file == path || policy.Within(path, file) && outline.Knows(file) }, maxFiles) {
			g.add(ctx, file, direct.Named)
		}
	}
	for _, name := range direct.FileNames(g.task.Text) {
		matches := g.listedWhere(func(file string) bool {
			return file == name || strings.HasSuffix(file, "/"+strings.TrimPrefix(name, "./"))
		}, maxFiles)
		if here := filepath.Join(g.workspace.Dir, name); slices.Contains(matches, here) || len(matches) == 0 && outline.Knows(name) && slices.Contains(direct.NewFileNames(g.task.Text), name) {
			matches = []string{here}
		}
		for _, file := range matches {
			g.add(ctx, file, direct.Named)
		}
	}
	for _, glob := range g.task.WriteGlobs {
		if path, err := g.scope.Resolve(glob); err == nil && !strings.ContainsAny(glob, "*?{!") {
			g.add(ctx, path, direct.Named)
		}
	}
	return nil
}

// addLines adds a file of which the caller has pointed at some lines.
func (g *gathering) addLines(ctx context.Context, path string, lines text.Range) {
	g.add(ctx, path, direct.Named)
	if i := slices.IndexFunc(g.sources, func(s *direct.Source) bool { return s.Path == path }); i >= 0 {
		g.sources[i].PointedAt = append(g.sources[i].PointedAt, lines)
	}
}

// listedWhere gives nothing if more than so many match.
func (g *gathering) listedWhere(matches func(path string) bool, most int) []string {
	files := slices.DeleteFunc(slices.Clone(g.listed), func(path string) bool { return !matches(path) })
	if len(files) > most {
		return nil
	}
	return files
}

// addNearest adds the code in the languages of the leads: the files that were mentioned, and those that the failure names.
func (g *gathering) addNearest(ctx context.Context) {
	var leads []string
	for _, s := range g.sources {
		leads = append(leads, s.Path)
	}
	if len(g.baseline) > 0 {
		o := g.baseline.decisive()
		names := direct.FileNames(strings.Join(o.Verdict.Argv, " "))
		for _, f := range o.Failures[:min(len(o.Failures), maxLeads/2)] {
			names = append(names, f.File)
		}
		names = slices.Compact(append(names, direct.FileNames(o.Brief(failureBytes))...))
		for _, name := range names[:min(len(names), maxLeads)] {
			inAFolder := "/" + name
			leads = append(leads, g.listedWhere(func(file string) bool { return file == name || strings.HasSuffix(file, inAFolder) }, 1)...)
		}
	}
	leads = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(leads))), func(path string) bool { return !outline.Knows(path) })
	nearness := map[string]int{}
	files := g.listedWhere(func(file string) bool {
		if !outline.Knows(file) || !slices.Contains(leads, file) && testfile.IsTest(g.workspace.Show(file)) {
			return false
		}
		for _, lead := range leads {
			if outline.SameLanguage(lead, file) {
				nearness[file] = max(nearness[file], sharedStart(lead, file))
			}
		}
		return nearness[file] > 0 || len(leads) == 0
	}, maxListed)
	slices.SortStableFunc(files, func(a, b string) int { return cmp.Compare(nearness[b], nearness[a]) })
	for i, room := 0, maxSourceBytes; i < len(files) && room > 0 && ctx.Err() == nil; i++ {
		room -= g.add(ctx, files[i], direct.Unmentioned)
	}
}

func sharedStart(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// add passes over what is no text file. It returns how much it read.
func (g *gathering) add(ctx context.Context, path string, mention direct.Mention) int {
	w := g.workspace
	info, err := w.target(ctx, path)
	if err != nil || slices.ContainsFunc(g.sources, func(s *direct.Source) bool { return s.Path == info.Path }) {
		return 0
	}
	s := direct.Source{Path: info.Path, Name: filepath.ToSlash(w.Show(info.Path)), IsNew: info.Type == executor.Absent, Mention: mention}
	s.IsTest = testfile.RoleOf(s.Name) == testfile.Test || g.isInCheck(s) && mention == direct.Unmentioned
	s.Writable = w.mayWrite(s.Path) == nil && (!s.IsTest || s.IsNew || g.invites(s.Path))
	s.Writable = s.Writable && (!s.IsNew || g.task.allows("stage_write"))
	if !s.IsNew {
		s.Content, err = w.ReadToEdit(ctx, s.Path)
	}
	if err != nil && mention == direct.Given { // it can be read, and not written
		s.Content, _, err = w.ReadText(ctx, s.Path)
		s.Writable = false
	}
	if err == nil && (s.Writable || !s.IsNew) {
		g.sources = append(g.sources, direct.NewSource(s))
	}
	return len(s.Content)
}

// isInCheck reports a script that is itself the check.
func (g *gathering) isInCheck(s direct.Source) bool {
	return slices.ContainsFunc(g.task.Checks, func(argv []string) bool {
		return testfile.SoundsLikeACheck(s.Name) && slices.Contains(direct.FileNames(strings.Join(argv, " ")), s.Name)
	})
}
