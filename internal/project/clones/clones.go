package clones

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"understudy/internal/config"
	"understudy/internal/forge"
	"understudy/internal/sandbox"
	"understudy/internal/sys/bounded"
	"understudy/policy"
)

// Clones is the repositories of remote mode. It is safe for concurrent use.
type Clones struct {
	all  []*clone
	site string // the address that they are cloned from
}

// clone has two folders, since no file may change under a running container. Calls
// get the newer, and a refresh writes the other once its last call has ended.
type clone struct {
	config.Repo
	dir   string
	users [2]sync.WaitGroup

	mu      sync.Mutex
	status  string
	failure error
	newer   int
	root    string // in the newer folder; empty until the first is ready
	commit  string
	behind  error // why a newer commit is not served, or nil
}

// Status is how far a repository has got: pending, cloning, installing, ready or failed.
type Status struct {
	Repo   string `json:"repo"`
	Status string `json:"status"`
	Commit string `json:"commit,omitempty"`
}

const retryAfter = 30 * time.Second

// Start clones the configured repositories in the background, and refreshes them until stop is called.
func Start(ctx context.Context, cfg *config.Config, box *sandbox.Sandbox) (_ *Clones, stop func(), err error) {
	if err := os.MkdirAll(cfg.Remote.WorkspacesDir, 0o700); err != nil {
		return nil, nil, fmt.Errorf("WORKSPACES_DIR: %w", err)
	}
	scope := cfg.Scope(policy.Client())
	top, err := scope.Resolve("")
	if err != nil {
		return nil, nil, fmt.Errorf("WORKSPACES_DIR: %w", err)
	}
	if _, err := scope.Helper("git"); err != nil {
		return nil, nil, fmt.Errorf("remote mode clones with git: %w", err)
	}
	lock := flock.New(filepath.Join(top, "lock"))
	if held, err := lock.TryLock(); !held {
		return nil, nil, errors.Join(fmt.Errorf("another server uses %s; give this one a WORKSPACES_DIR of its own", top), err)
	}
	ctx, cancel := context.WithCancel(ctx)
	c, work := &Clones{site: cfg.Remote.GitBaseURL}, sync.WaitGroup{}
	for _, repo := range cfg.Remote.Served {
		one := &clone{Repo: repo, dir: filepath.Join(top, strings.Replace(repo.Name, "/", "+", 1)), status: "pending"}
		c.all = append(c.all, one)
		work.Go(func() { one.keepFresh(ctx, cfg.Remote, scope, box) })
	}
	return c, func() {
		cancel()
		work.Wait()
		_ = lock.Close() // the process's end would free it too
	}, nil
}

// Statuses lists the repositories. In local mode, c is nil, and has none.
func (c *Clones) Statuses() []Status {
	statuses := []Status{}
	if c == nil {
		return statuses
	}
	for _, one := range c.all {
		one.mu.Lock()
		statuses = append(statuses, Status{one.Name, one.status, one.commit})
		one.mu.Unlock()
	}
	return statuses
}

func (c *clone) hold() (root string, release func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.root == "" && c.failure != nil:
		return "", nil, fmt.Errorf("%s could not be made ready, and the server will try again: %w", c.Name, c.failure)
	case c.root == "":
		return "", nil, fmt.Errorf("%s is not ready yet (%s); retry in a few seconds", c.Name, c.status)
	}
	c.users[c.newer].Add(1)
	return c.root, c.users[c.newer].Done, nil
}

func (c *clone) lag() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.behind == nil {
		return nil
	}
	return fmt.Errorf("%s has a newer commit that could not be made ready, so a test run would not speak for it: %w", c.Name, c.behind)
}

func (c *clone) fallBehind(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.behind = cause
}

// note shows a step only until there is something to serve. A failure is still told while the next try goes on.
func (c *clone) note(status string, failure error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.root == "" {
		c.status, c.failure = status, cmp.Or(failure, c.failure)
	}
}

func (c *clone) keepFresh(ctx context.Context, settings config.Remote, scope *policy.Scope, box *sandbox.Sandbox) {
	git := newGit(scope, settings.GitBaseURL, forge.Token(), "ALLOWED_REPOS, GIT_BASE_URL and GITHUB_TOKEN")
	for {
		wait, err := settings.Refresh.Duration(), c.refresh(ctx, git, box)
		if err != nil && ctx.Err() == nil {
			slog.Warn("a repository was not refreshed", "repo", c.Name, "cause", err)
			c.note("failed", err)
		}
		if c.root == "" && (wait == 0 || wait > retryAfter) {
			wait = retryAfter
		} else if wait == 0 {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

// refresh is the only writer of c's fields. If it fails, the last commit that worked is still served.
func (c *clone) refresh(ctx context.Context, git git, box *sandbox.Sandbox) (err error) {
	defer bounded.CatchPanic(&err)
	c.note("cloning", nil)
	if c.root == "" {
		return c.advance(ctx, git, box)
	}
	moved, err := git.hasMoved(ctx, c.Repo, c.commit)
	if err != nil {
		return err
	}
	if moved {
		err = c.advance(ctx, git, box)
	}
	c.fallBehind(err)
	return err
}

// advance clones and installs the newest commit, and then serves it.
func (c *clone) advance(ctx context.Context, git git, box *sandbox.Sandbox) error {
	older := 1 - c.newer
	c.users[older].Wait()
	dir := filepath.Join(c.dir, fmt.Sprint(older))
	commit, err := git.checkOut(ctx, c.Repo, dir)
	if err != nil || commit == c.commit {
		return err
	}
	root, err := git.scope.Narrow(dir).Resolve(c.Subdir)
	if info, statErr := os.Stat(root); err != nil || statErr != nil || !info.IsDir() {
		return fmt.Errorf("it has no folder %q; correct ALLOWED_REPOS", c.Subdir)
	}
	c.note("installing", nil)
	session, err := box.Open(ctx, git.scope.Narrow(root), "") // which runs sandbox.setup
	if _, isInstall := errors.AsType[sandbox.InstallError](err); isInstall {
		return fmt.Errorf("%w\nThe hosts of the usual installs are remote.install_hosts; INSTALL_DEPS=false skips those installs", err)
	} else if err != nil {
		return err
	}
	session.End()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.status, c.failure, c.newer, c.root, c.commit = "ready", nil, older, root, commit
	return nil
}
