package lasting

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"understudy/internal/change"
	"understudy/internal/sandbox"
	"understudy/internal/sys/fault"
	"understudy/policy"
)

// Join runs a person's command in a sandbox of any process's, once that has started. cmd.Dir is a real path.
func (s *Sandboxes) Join(ctx context.Context, name string, cmd sandbox.Command) (sandbox.Ran, error) {
	r, err := s.await(ctx, name)
	if err != nil {
		return sandbox.Ran{}, err
	}
	if !slices.ContainsFunc(r.Ledger.Roots, func(root string) bool { return policy.Within(root, cmd.Dir) }) {
		return sandbox.Ran{}, fmt.Errorf("the sandbox %s is open on %s; join it from there, or use another name", name, r.Dir)
	}
	req := request{Argv: cmd.Argv, Env: cmd.Env, Dir: cmd.Dir, Terminal: cmd.Terminal != nil}
	if req.Terminal {
		req.Size = cmd.Terminal.Size
	}
	a, err := s.visit(ctx, name, req, cmd)
	return a.Ran, err
}

// await waits while a process holds the name, and has not yet opened its sandbox.
func (s *Sandboxes) await(ctx context.Context, name string) (record, error) {
	for ; ; time.Sleep(20 * time.Millisecond) {
		r, err := s.find(name)
		if fault.KindOf(err) != fault.NotFound {
			return r, err
		}
		if c, held := s.tryClaim(ctx, name); held == nil {
			return r, errors.Join(err, c.release())
		} else if !errors.Is(held, ErrOpen) || ctx.Err() != nil {
			return r, cmp.Or(ctx.Err(), held)
		}
	}
}

// StageNamed is Stage, or with closes Close, for a person and a sandbox of any process's. It also returns the scope that has the change.
func (s *Sandboxes) StageNamed(ctx context.Context, name string, closes bool, keep []string) (*Staged, *policy.Scope, error) {
	r, err := s.find(name)
	if err != nil {
		return nil, nil, err
	}
	cfg := s.containers.Config()
	scope := cfg.Scope(policy.Client(r.Ledger.Roots...))
	a, err := s.visit(ctx, name, request{Close: closes, Keep: keep}, sandbox.Command{})
	var sel change.Selection
	if err == nil && a.ChangeID != "" {
		sel, err = s.changes.Find(ctx, scope, a.ChangeID)
	}
	if err != nil {
		return nil, nil, err
	}
	return &Staged{change.NewReceipt(ctx, sel.Change, a.LeftOut, cfg.WriteMode), a.Warnings}, scope, nil
}

// visit uses only the streams and the terminal of cmd.
func (s *Sandboxes) visit(ctx context.Context, name string, req request, cmd sandbox.Command) (a answer, err error) {
	conn, err := atSocket(s.db.Path(folder, name+socketSuffix), net.Dial)
	var v visit
	if err == nil {
		v, err = newVisit(conn, yamux.Client, (*yamux.Session).Open)
	}
	if err != nil {
		return a, fmt.Errorf("the sandbox %s does not answer, as when it is closing; try again (%w)", name, err)
	}
	defer v.session.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = v.session.Close() })
	encoder := gob.NewEncoder(v.control)
	if err := encoder.Encode(req); err != nil {
		return a, err
	}
	go passSizes(ctx, cmd, encoder)
	go func() {
		if cmd.Stdin != nil {
			_, _ = io.Copy(v.stdio, cmd.Stdin)
		}
		_ = v.stdio.Close()
	}()
	var printing sync.WaitGroup
	for from, to := range map[net.Conn]io.Writer{v.stdio: cmd.Stdout, v.stderr: cmd.Stderr} {
		printing.Go(func() {
			if _, err := io.Copy(cmp.Or(to, io.Discard), from); err != nil {
				cancel()
			}
		})
	}
	err = gob.NewDecoder(v.control).Decode(&a)
	switch printing.Wait(); {
	case err != nil && ctx.Err() != nil:
		return a, sandbox.Cause(ctx, err)
	case err != nil:
		return a, fmt.Errorf("the process that held the sandbox %s has ended; the next start of understudy stages any work that it did not", name)
	case a.Err != "":
		return a, errors.New(a.Err)
	}
	return a, nil
}

func passSizes(ctx context.Context, cmd sandbox.Command, to *gob.Encoder) {
	for cmd.Terminal != nil {
		select {
		case size := <-cmd.Terminal.Resized:
			_ = to.Encode(size) // the answer tells of a failure
		case <-ctx.Done():
			return
		}
	}
}
