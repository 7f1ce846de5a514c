package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"understudy/executor"
)

// renewing is a container that outlives a secret made on the host. Such a secret ends the real one.
// Another is then started, whose mask covers it, and is brought to the same state by doing all again.
type renewing struct {
	executor.Container
	start func(context.Context) (executor.Container, error)

	journal []step
	began   time.Time
	known   bool // the caller has had an answer, and so may know a file as it was then
	stale   bool // that answer came from an earlier container
	failed  bool // the caller has been told that the work was cut short
}

// step is a call that changed the container.
type step struct {
	redo      func(context.Context, executor.Container) error
	isCommand bool
	online    bool // it may have changed something beyond the container, and must not be done twice
}

// maxRenewals bounds one call's wait for a host that keeps making secrets.
const maxRenewals = 3

func isExposed(err error) bool { return errors.As(err, new(*executor.ExposedError)) }

// try makes a call, again in a new container for as long as mayRepeat allows.
func (r *renewing) try(ctx context.Context, mayRepeat func() bool, call func(executor.Container) error) error {
	err := call(r.Container)
	for n := 0; isExposed(err) || errors.Is(err, executor.ErrDamagedCache); n++ {
		if n == maxRenewals || r.wasOnline() || ctx.Err() != nil || !mayRepeat() {
			err = fmt.Errorf("%w; run it again, in a container without that", err)
			break
		}
		if err = r.renew(ctx, r.journal); err == nil {
			err = call(r.Container)
		}
	}
	r.failed = r.failed || errors.Is(err, executor.ErrLost) || ctx.Err() != nil
	return noteLoss(ctx, err)
}

func (r *renewing) wasOnline() bool {
	return slices.ContainsFunc(r.journal, func(s step) bool { return s.online })
}

func always() bool { return true }

func (r *renewing) renew(ctx context.Context, steps []step) error {
	fresh, err := r.start(ctx)
	if err != nil {
		return err
	}
	for _, s := range steps {
		if err := s.redo(ctx, fresh); errors.Is(err, executor.ErrLost) || ctx.Err() != nil { // any other failure is the next call's to meet
			return errors.Join(err, ctx.Err(), fresh.Close())
		}
	}
	old := r.Container
	r.Container, r.stale = fresh, r.known
	return old.Close()
}

// do makes a call that changes files.
func (r *renewing) do(ctx context.Context, redo func(context.Context, executor.Container) error) error {
	err := r.try(ctx, always, func(c executor.Container) error { return redo(ctx, c) })
	if err == nil {
		r.journal = append(r.journal, step{redo: redo})
	}
	return err
}

func ask[T any](ctx context.Context, r *renewing, call func(executor.Container) (T, error)) (answer T, err error) {
	err = r.try(ctx, always, func(c executor.Container) (err error) {
		answer, err = call(c)
		return err
	})
	r.known = true
	return answer, err
}

func (r *renewing) Stat(ctx context.Context, path string) (executor.FileInfo, error) {
	return ask(ctx, r, func(c executor.Container) (executor.FileInfo, error) { return c.Stat(ctx, path) })
}

func (r *renewing) ReadDir(ctx context.Context, path string) ([]executor.DirEntry, error) {
	return ask(ctx, r, func(c executor.Container) ([]executor.DirEntry, error) { return c.ReadDir(ctx, path) })
}

func (r *renewing) ReadFile(ctx context.Context, path string, limit int64) ([]byte, error) {
	return ask(ctx, r, func(c executor.Container) ([]byte, error) { return c.ReadFile(ctx, path, limit) })
}

func (r *renewing) Search(ctx context.Context, q executor.Query) (executor.Found, error) {
	return ask(ctx, r, func(c executor.Container) (executor.Found, error) { return c.Search(ctx, q) })
}

func (r *renewing) Put(ctx context.Context, path string, typ executor.Type, mode fs.FileMode, content io.Reader) error {
	var kept bytes.Buffer
	if content != nil {
		if _, err := kept.ReadFrom(content); err != nil {
			return err
		}
	}
	return r.do(ctx, func(ctx context.Context, c executor.Container) error {
		return c.Put(ctx, path, typ, mode, bytes.NewReader(kept.Bytes()))
	})
}

func (r *renewing) Remove(ctx context.Context, path string) error {
	return r.do(ctx, func(ctx context.Context, c executor.Container) error { return c.Remove(ctx, path) })
}

func (r *renewing) Move(ctx context.Context, from, to string) error {
	return r.do(ctx, func(ctx context.Context, c executor.Container) error { return c.Move(ctx, from, to) })
}

// Run repeats a command only if it has reached no host, and its input and output can be taken back.
func (r *renewing) Run(ctx context.Context, cmd executor.Command) (exit executor.Exit, err error) {
	input := newTape(cmd.Stdin)
	mayRepeat := func() bool { return !exit.Online && input.isWhole() && takeBack(cmd.Stdout, cmd.Stderr) }
	err = r.try(ctx, mayRepeat, func(c executor.Container) (err error) {
		cmd.Stdin = input.reader()
		exit, err = c.Run(ctx, cmd)
		return err
	})
	if r.known = true; err != nil {
		return exit, err
	}
	cmd.Stdout, cmd.Stderr = nil, nil
	redo := func(ctx context.Context, c executor.Container) error {
		cmd.Stdin = input.reader()
		_, err := c.Run(ctx, cmd)
		return err
	}
	r.journal = append(r.journal, step{redo: redo, isCommand: true, online: exit.Online || cmd.Gateway != nil || !input.isWhole()})
	return exit, nil
}

// Changes saves, of work that a secret cut short, the edits that no command made.
func (r *renewing) Changes(ctx context.Context, opts executor.DiffOptions) (*executor.Diff, error) {
	changes := func() (*executor.Diff, error) {
		if r.stale && opts.Since.IsZero() {
			opts.Since = r.began
		}
		return r.Container.Changes(ctx, opts)
	}
	diff, err := changes()
	if !isExposed(err) {
		return diff, noteLoss(ctx, err)
	}
	edits := r.journal
	if r.failed {
		edits = slices.DeleteFunc(slices.Clone(edits), func(s step) bool { return s.isCommand })
	} else if r.wasOnline() {
		return nil, err
	}
	if err := r.renew(ctx, edits); err != nil {
		return nil, err
	}
	return changes()
}
