// Package sandbox runs work in containers under the user's policy, and turns
// what it wrote into staged changes.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/state"
	"understudy/internal/state/output"
	"understudy/internal/sys/bounded"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/internal/text/advice"
	"understudy/policy"
)

// Sandbox is safe for concurrent use.
type Sandbox struct {
	backends *pool
	settings *config.Live
	changes  *change.Store
	outputs  *output.Store

	ending sync.WaitGroup
}

// New does no work until a container is started or expected.
func New(in Containers, settings *config.Live, changes *change.Store, outputs *output.Store) *Sandbox {
	backends := &pool{Containers: in, open: map[string]executor.Executor{}}
	return &Sandbox{backends: backends, settings: settings, changes: changes, outputs: outputs}
}

// Config returns the config in force.
func (s *Sandbox) Config() *config.Config { return s.settings.Now() }

// Expect readies a container for a call in scope, in the background. If it cannot, the call says why.
func (s *Sandbox) Expect(scope *policy.Scope, o Opening) {
	dir, err := o.resolve(scope)
	if err != nil || !s.backends.Spares {
		return
	}
	cfg := s.Config().For(dir)
	if spec, err := s.newSpec(cfg, scope, dir, o); err == nil {
		s.backends.of(cfg.Sandbox).Expect(spec)
	}
}

// Close returns once every container is gone. Each session must have ended.
func (s *Sandbox) Close() error {
	s.ending.Wait()
	return s.backends.close()
}

// Session is one container, for one goroutine.
type Session struct {
	executor.Container
	Scope  *policy.Scope
	Config *config.Config
	Dir    string // where relative paths start, and commands run by default

	// These may be set, and are as in executor.DiffOptions.
	Only     func(path string) bool
	Since    time.Time
	Unpaused bool
	RescueIn string // as in executor.DiffOptions

	// Finishes is set if the work is to finish the change that it is on, so that what it stages is not unfinished for that.
	Finishes bool

	sandbox   *Sandbox
	renewing  *renewing
	on        *change.Change // nil: the tree as it is
	kept      []string
	keepGlobs []string
	unmatched []string
	series    *change.Series // nil unless it lasts
	base      change.Ops
	warnings  []string

	filling    executor.Filling
	distrusted []string
}

// Open starts a container. dir may be relative to the first root, or empty.
func (s *Sandbox) Open(ctx context.Context, scope *policy.Scope, dir string) (*Session, error) {
	return s.OpenAs(ctx, scope, Opening{Dir: dir})
}

// Opening says how a container is to differ from the usual one.
type Opening struct {
	Dir     string
	Around  bool                  // Dir may lie around the roots
	Bare    bool                  // it lacks the installs of sandbox.setup
	Instead map[string][]byte     // what those are to find; see executor.Setup
	Steer   func(*executor.Setup) // if set, it may amend each of those
	Filling executor.Filling
	Config  *config.Config // in place of the settings for Dir

	// These are for OpenLasting. Env, if set, rewrites the container's variables.
	Gateway http.Handler
	Env     func(usual []string) []string
	lasting bool
}

func (o Opening) resolve(scope *policy.Scope) (string, error) {
	if o.Around {
		return scope.ResolveShown(o.Dir)
	}
	return scope.Resolve(o.Dir)
}

// ClockLag is how far a file's times may be behind the clock.
const ClockLag = 10 * time.Millisecond

// OpenAs is Open for an unusual container.
func (s *Sandbox) OpenAs(ctx context.Context, scope *policy.Scope, o Opening) (*Session, error) {
	dir, err := o.resolve(scope)
	if err != nil {
		return nil, err
	}
	if err := s.changes.Settle(ctx, scope); err != nil { // no container may see half a commit
		return nil, err
	}
	cfg := cmp.Or(o.Config, s.Config().For(dir))
	spec, err := s.newSpec(cfg, scope, dir, o)
	if err != nil {
		return nil, err
	}
	r := &renewing{began: time.Now().Add(-ClockLag)}
	r.start = func(ctx context.Context) (executor.Container, error) { return s.start(ctx, spec, cfg) }
	if r.Container, err = r.start(ctx); err != nil {
		return nil, err
	}
	return &Session{Container: r, Scope: scope, Config: cfg, Dir: dir, sandbox: s, renewing: r, filling: o.Filling}, nil
}

// End removes the container and readies the next, in the background. What is left after a failure, the next server sweeps.
func (s *Session) End() {
	s.sandbox.ending.Go(func() {
		defer bounded.CatchPanic(nil)
		if err := s.Close(); err != nil {
			slog.Warn("a container was not fully removed", "cause", err)
		}
		s.sandbox.Expect(s.Scope, Opening{Dir: s.Dir, Around: true, Filling: s.filling})
	})
}

// Stage stops the container and stages what it wrote, even if ctx has ended.
func (s *Session) Stage(ctx context.Context, origin change.Origin) (change.Receipt, error) {
	ctx = context.WithoutCancel(ctx)
	origin.Unfinished = cmp.Or(origin.Unfinished, s.keepLast(ctx))
	opts := s.diffOptions()
	opts.Roots, opts.Only, opts.Since = s.Scope.Tops(), s.allowed(ctx), s.Since
	origin.On, origin.Finishes, origin.Series, opts.Unpaused = s.on, s.Finishes, s.series, s.Unpaused
	opts.RescueIn = s.RescueIn
	c, leftOut, err := s.sandbox.changes.Stage(ctx, s.Scope, s.Container, opts, origin)
	return change.NewReceipt(ctx, c, leftOut, s.sandbox.settings.Now().WriteMode), err
}

// Written stops the container, and returns the files that are not as they were once ops had been applied.
func (s *Session) Written(ctx context.Context, ops change.Ops) (written change.Ops, err error) {
	opts := s.diffOptions()
	opts.Save, opts.Keep = state.Digest, ops.Paths()
	opts.MaxTotalBytes = 0 // nothing is stored
	diff, err := s.Changes(ctx, opts)
	if err != nil {
		return nil, err
	}
	expected := ops.ByPath()
	for _, e := range diff.Entries {
		got := change.Op{Entry: e}
		if want, staged := expected[got.Abs()]; !got.IsFolder() && (!staged || !want.New.Same(e.New)) {
			written = append(written, got)
		}
		delete(expected, got.Abs())
	}
	asOnHost := slices.DeleteFunc(change.Ops(slices.Collect(maps.Values(expected))), change.Op.IsFolder)
	missing, err := asOnHost.NotInTheProject()
	return written.Over(missing), err
}

// AutoCommit commits a change, which may be nil, if the config says so of a tool. Otherwise the id is empty.
func (s *Session) AutoCommit(ctx context.Context, tool string, c *change.Change) (commitID string, err error) {
	if c == nil || !s.Config.AutoCommits(tool) {
		return "", nil
	}
	committed, err := s.sandbox.changes.Commit(ctx, s.Scope, change.CommitRequest{ID: c.ID})
	if err != nil {
		return "", fmt.Errorf("auto_commit left the change staged: %w", fault.Advise(advice.Of(ctx), err))
	}
	return committed.CommitID, nil
}

func (s *Session) diffOptions() executor.DiffOptions {
	return executor.DiffOptions{Keep: s.kept, MaxFileBytes: int64(s.Config.Limits.MaxReadBytes), MaxTotalBytes: roomFor(s.Config, s.on)}
}

// roomFor returns the most that a change may hold. Another that it is made on, which may be nil, does not count.
func roomFor(cfg *config.Config, on *change.Change) (bytes int64) {
	if bytes = int64(cfg.Sandbox.Disk); bytes == 0 || on == nil {
		return bytes
	}
	for _, op := range on.Ops {
		bytes += op.New.Size
	}
	return bytes
}

// Interrupted is the error of work that was cut short. What it had written is staged.
type Interrupted struct {
	Cause   error
	Receipt change.Receipt
}

func (e *Interrupted) Error() string {
	if e.Receipt.ChangeID == "" {
		return e.Cause.Error()
	}
	return fmt.Sprintf("%v; what was written so far is staged as the unfinished change %s", e.Cause, e.Receipt.ChangeID)
}

func (e *Interrupted) Unwrap() error { return e.Cause }

// NotStaged is the error of a model's work that could not be staged. It keeps what the model said, which is all that is left.
func NotStaged(cause error, said string) error {
	if said == "" {
		return cause
	}
	return fmt.Errorf("nothing that was written is staged: %w\nThe model said: %s", cause, text.Shorten(said, 3000))
}

// Cause words why work on ctx stopped with err.
func Cause(ctx context.Context, err error) error {
	switch cause := context.Cause(ctx); {
	case cause == nil:
		return err
	case errors.Is(ctx.Err(), context.Canceled) && !errors.Is(cause, context.DeadlineExceeded):
		return errors.New("cancelled")
	default:
		return cause
	}
}
