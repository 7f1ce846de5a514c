package app

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"understudy/internal/config"
	"understudy/internal/project/clones"
	"understudy/internal/sandbox"
	"understudy/internal/sys/fault"
	"understudy/policy"
)

// openToServe opens the state, so that a server with a broken one does not start.
func (a *App) openToServe(ctx context.Context, cfg *config.Config) (err error) {
	if cfg.Mode == "remote" && a.purpose != ServeHTTP {
		return errors.New("remote mode serves only over HTTP; add --http, or unset DEVPILOT_MODE")
	}
	opened, err := a.open(ctx)
	if err != nil {
		return err
	}
	if a.purpose != ServeStdio && cfg.HTTP.Token == "" && !cfg.HTTP.Public {
		a.madeToken = true
		cfg.HTTP.Token, err = opened.db.Token(ctx)
	}
	return err
}

// MadeToken reports whether the server asks for the state's own token, since the user set none.
func (a *App) MadeToken() bool { return a.madeToken }

// Token returns the token that clients on HTTP must send.
func (a *App) Token(ctx context.Context) (string, error) {
	if token := a.Config().HTTP.Token; token != "" {
		return token, nil
	}
	opened, err := a.open(ctx)
	if err != nil {
		return "", err
	}
	return opened.db.Token(ctx)
}

// handshakeTime is how long the first spare container waits, so that a client's handshake has the processor.
const handshakeTime = 50 * time.Millisecond

// Serve starts what a server does between calls: it tidies the state, and keeps a container or the clones of
// remote mode ready. Call it before the first Work. stop returns once all that has ended.
func (a *App) Serve(ctx context.Context) (stop func(), err error) {
	opened, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	var stopPreparing func()
	if cfg := a.Config(); cfg.IsRemote() {
		a.clones, stopPreparing, err = clones.Start(ctx, cfg, opened.sandbox)
	} else {
		spare := time.AfterFunc(handshakeTime, func() { opened.sandbox.Expect(cfg.Scope(policy.Client()), sandbox.Opening{}) })
		stopPreparing = func() { spare.Stop() }
	}
	if err != nil {
		return nil, err
	}
	stopCollecting := a.keepCollecting(ctx)
	return func() {
		stopPreparing()
		stopCollecting()
	}, nil
}

// Workspaces lists the repositories of remote mode, and otherwise none.
func (a *App) Workspaces() []clones.Status { return a.clones.Statuses() }

// keepCollecting serves a process that may run for months. stop returns once no collection is under way.
func (a *App) keepCollecting(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var work sync.WaitGroup
	work.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(retentionOf(a.Config()).Every()):
			}
			opened, err := a.open(context.WithoutCancel(ctx))
			if err == nil {
				err = opened.collect(context.WithoutCancel(ctx))
			}
			if err != nil {
				slog.Warn("the state was not tidied", "cause", err)
			}
		}
	})
	return func() {
		cancel()
		work.Wait()
	}
}

// AskHealth returns what a server on HTTP says of its health. With no address, it asks the configured one.
func AskHealth(configFile, address string) ([]byte, error) {
	cfg, err := config.LoadForHTTP(configFile)
	if err != nil {
		return nil, err
	}
	if address, err = cfg.HTTP.Address(address); err != nil {
		return nil, err
	}
	client := http.Client{Transport: &http.Transport{}, Timeout: 5 * time.Second}
	answer, err := client.Get("http://" + address + "/healthz")
	if err != nil {
		return nil, fault.Unavailable.Errorf("no server answers; start one with `understudy serve --http` (%w)", err)
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(io.LimitReader(answer.Body, 64<<10))
	if err != nil || answer.StatusCode != http.StatusOK {
		return nil, errors.Join(fault.Unavailable.Errorf("the server says %s: %s", answer.Status, body), err)
	}
	return body, nil
}
