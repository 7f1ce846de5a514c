package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"understudy/executor"
	"understudy/executor/cache"
	"understudy/internal/text"
	"understudy/policy"
)

// WarmUp is a command of understudy's own choice that fills a project's build caches.
type WarmUp struct {
	Argv []string
	Dir  string // a real folder
	// Manifests are the files, in that folder or above it, that say what it builds with. With none, it is not run.
	Manifests []string
}

// Warm runs a warm-up on the project's own tree, unless it has run today on the same manifests.
// If it fails, the work that it was for meets the same cause.
func (s *Sandbox) Warm(ctx context.Context, scope *policy.Scope, w WarmUp) {
	cfg, project := s.Config().For(w.Dir), scope.ShownAbove(w.Dir)
	versions := w.versions(project)
	if cfg.Sandbox.Cache == 0 || versions == nil {
		return
	}
	terms := fmt.Sprint(w.Dir, w.Argv, time.Now().Format(time.DateOnly), cfg.Sandbox.Image, scope.RulesKey())
	note := cache.WarmUp{ScratchDir: s.backends.ScratchDir, Project: project, Key: append(versions, terms)}
	if note.IsDone() {
		return
	}
	session, err := s.OpenAs(ctx, scope, Opening{Dir: w.Dir, Around: true, Filling: executor.FillsTrusted})
	if err != nil {
		return
	}
	command := executor.Command{Argv: w.Argv, Dir: w.Dir, Timeout: cfg.Limits.RunCommandTimeout.Duration(), Environments: session.environments(w.Dir)}
	slow := time.AfterFunc(worthTelling, func() { Notify(ctx, "filling the build cache with `"+text.JoinCommand(w.Argv)+"`") })
	_, err = session.Run(ctx, command)
	slow.Stop()
	if closeErr := session.Close(); err == nil && closeErr == nil {
		note.Done()
	}
}

const worthTelling = 2 * time.Second

func (w WarmUp) versions(project string) (versions []string) {
	for dir := w.Dir; project != "" && policy.Within(project, dir); dir = filepath.Dir(dir) {
		for _, name := range w.Manifests {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
				versions = append(versions, fmt.Sprint(dir, name, info.Size(), info.ModTime().UnixNano()))
			}
		}
	}
	return versions
}

// Caches lists the build caches of all projects.
func (s *Sandbox) Caches() []cache.Kept { return cache.List(s.backends.ScratchDir) }

// ClearCaches drops them.
func (s *Sandbox) ClearCaches() { cache.Clear(s.backends.ScratchDir) }
