package lasting

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"understudy/executor"
	"understudy/internal/sandbox"
	"understudy/internal/state"
	"understudy/internal/sys/bounded"
	"understudy/policy"
)

// Box is one open sandbox. It is safe for concurrent use.
type Box struct {
	Listed

	all       *Sandboxes
	client    string
	home      *Home
	session   *sandbox.Session
	container executor.Lasting
	claim     *claim
	control   net.Listener
	published []published
	lifetime  context.Context // ends when it starts to close
	cancel    context.CancelFunc

	visits atomic.Int64 // of other processes, that are under way

	mu     sync.Mutex
	calls  int // that are under way
	idle   time.Duration
	expiry *time.Timer

	staging sync.Mutex
	last    *Staged // the latest that was asked for
	interim *Staged

	closing sync.Once
	over    chan struct{} // closed once ending is set
	ending  ending
}

// start leaves nothing behind if it fails.
func (b *Box) start(ctx context.Context, scope *policy.Scope, o Opening) (err error) {
	defer func() {
		if err != nil {
			b.cancel()
			err = errors.Join(err, b.release(false))
		}
	}()
	if err := b.all.Recover(ctx); err != nil {
		return err
	}
	if b.claim, err = b.all.claim(ctx, o.Name); err != nil {
		return err
	}
	if b.published, err = publish(o.Ports); err != nil {
		return err
	}
	for _, p := range b.published {
		if err := b.all.notePublished(p.Host); err != nil {
			return err
		}
	}
	opening := sandbox.Opening{Dir: o.Dir, Gateway: o.Gateway, Env: o.Env}
	if b.session, b.container, err = b.all.containers.OpenLasting(ctx, scope, opening, o.On); err != nil {
		return err
	}
	b.session.RescueIn = b.all.db.Path(rescuedFolder, state.NewID())
	if err := errors.Join(b.session.KeepMatching(ctx, o.Keep), b.loadHome(ctx)); err != nil {
		return err
	}
	b.Listed = Listed{Name: b.claim.name, Source: o.Source, Summary: o.Summary, Dir: b.session.Dir, PID: os.Getpid(), OpenedAt: time.Now()}
	for _, p := range b.published {
		b.Ports = append(b.Ports, p.Port)
	}
	if b.control, err = b.claim.listen(); err != nil {
		return err
	}
	return b.writeRecord()
}

func (b *Box) writeRecord() error {
	return b.claim.write(record{b.Listed, b.session.Ledger(), b.container.Remains()})
}

// serve starts what it does between calls.
func (b *Box) serve() {
	b.inBackground(b.serveControl)
	b.inBackground(b.keepSaving)
	for _, p := range b.published {
		b.inBackground(func() { p.serve(b.lifetime, b.container) })
	}
	if b.idle > 0 {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.expiry = time.AfterFunc(b.idle, func() { b.closeUnasked(fmt.Sprintf("the sandbox was idle for %v", b.idle)) })
	}
}

func (b *Box) inBackground(work func()) {
	go func() {
		defer bounded.CatchPanic(nil)
		work()
	}()
}

// release frees what it holds. With leavesWork, a later start can still stage that.
func (b *Box) release(leavesWork bool) (err error) {
	for _, p := range b.published {
		_ = p.listener.Close()
	}
	if b.control != nil {
		_ = b.control.Close()
	}
	if b.claim != nil && !leavesWork { // first, or a crash would leave a record of half a container
		err = b.claim.erase()
	}
	if b.container != nil && leavesWork {
		err = errors.Join(err, b.container.Abandon())
	} else if b.container != nil {
		err = errors.Join(err, b.container.Close())
	}
	if b.claim != nil {
		err = errors.Join(err, b.claim.release())
	}
	return err
}

// use keeps it from expiring until done is called.
func (b *Box) use() (done func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.calls++; b.expiry != nil {
		b.expiry.Stop()
	}
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.calls--; b.calls == 0 && b.expiry != nil && b.lifetime.Err() == nil {
			b.expiry.Reset(b.idle)
		}
	}
}

// stopExpiry lets a closed sandbox be freed, which the timer would hold until it fired.
func (b *Box) stopExpiry() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.expiry != nil {
		b.expiry.Stop()
	}
}

// Info describes its container.
func (b *Box) Info() executor.Info { return b.container.Info() }

// Warnings says what its user should know of that.
func (b *Box) Warnings() []string {
	b.staging.Lock()
	defer b.staging.Unlock()
	return b.session.Warnings()
}

// Run runs a command beside any others, and stages nothing. cmd.Dir may start at the sandbox's folder.
func (b *Box) Run(ctx context.Context, cmd sandbox.Command) (sandbox.Ran, error) {
	defer b.use()()
	return b.run(ctx, cmd)
}

func (b *Box) run(ctx context.Context, cmd sandbox.Command) (ran sandbox.Ran, err error) {
	if err := cmd.Check(b.all.containers.Config()); err != nil {
		return ran, err
	}
	if cmd.By = cmd.By.Vouched(); cmd.Dir != "" { // the session's whitelist may be an old one
		if cmd.Dir, _, err = b.session.Resolve(ctx, cmd.Dir); err != nil {
			return ran, err
		}
	}
	if b.lifetime.Err() == nil {
		ran, err = b.session.Exec(ctx, cmd)
	}
	if errors.Is(err, executor.ErrLost) {
		b.closeUnasked(err.Error())
	}
	if b.lifetime.Err() != nil {
		return ran, b.closedError()
	}
	return ran, err
}

// Started is a command that goes on by itself.
type Started struct {
	PID      int    `json:"pid"`
	StdoutID string `json:"stdout_id"`
	StderrID string `json:"stderr_id"`
}

// Start returns once a command runs. Its output grows under two ids, and the last line of each says how it ended.
func (b *Box) Start(cmd sandbox.Command) (*Started, error) {
	defer b.use()()
	if err := cmd.Check(b.all.containers.Config()); err != nil {
		return nil, err
	}
	stdout, outErr := b.all.outputs.NewLog()
	stderr, errErr := b.all.outputs.NewLog()
	if err := errors.Join(outErr, errErr); err != nil {
		return nil, errors.Join(err, stdout.End(""), stderr.End(""))
	}
	running, failed, said := make(chan int, 1), make(chan error, 1), &bounded.Head{Limit: 500}
	cmd.Stdout, cmd.Stderr, cmd.Unlimited = stdout, io.MultiWriter(stderr, said), true
	cmd.Started = func(pid int) { running <- pid }
	b.inBackground(func() {
		ran, err := b.run(b.lifetime, cmd)
		last := lastWords(ran, err)
		_, _ = stdout.End(last), stderr.End(last) // no one is left to tell
		if err == nil {
			err = fmt.Errorf("nothing was started: %s", said.Kept)
		}
		failed <- err
	})
	select {
	case pid := <-running:
		return &Started{pid, stdout.ID, stderr.ID}, nil
	case err := <-failed:
		if len(running) > 0 { // it was quick
			return &Started{<-running, stdout.ID, stderr.ID}, nil
		}
		return nil, err
	}
}

func lastWords(ran sandbox.Ran, err error) string {
	switch {
	case err != nil:
		return "[ended: " + err.Error() + "]"
	case ran.Limit != "":
		return fmt.Sprintf("[ended with exit code %d, by its limit on %s]", ran.ExitCode, ran.Limit)
	}
	return fmt.Sprintf("[ended with exit code %d]", ran.ExitCode)
}
