package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"understudy/internal/config"
	"understudy/internal/forge"
	"understudy/internal/httpguard"
	"understudy/internal/sys/fault"
)

// Serve takes webhooks and runs reviews until ctx ends. Those that it cuts short go on at the next start.
func (s *Service) Serve(ctx context.Context, l net.Listener, settings config.HTTP) error {
	guard := httpguard.New(settings, httpguard.Protocol{Refuse: answer, Urgent: func(*http.Request) bool { return false }})
	routes := http.NewServeMux()
	routes.HandleFunc("POST /webhook", func(w http.ResponseWriter, r *http.Request) { s.webhook(w, r, int64(settings.MaxBodyBytes)) })
	routes.HandleFunc("GET /healthz", s.alive)
	routes.HandleFunc("GET /readyz", s.ready)
	routes.Handle("GET /metrics", guard.Public(guard.Private(s.meters)))
	server := &http.Server{
		Handler: routes, ReadTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	failed := make(chan error, 1)
	go func() {
		defer stop()
		failed <- server.Serve(l)
	}()
	s.Log.Info("serving", "address", l.Addr().String(), "forge", s.Settings.URL, "repos", len(s.Settings.Repos))
	s.work(ctx)

	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), settings.ShutdownGrace.Duration())
	defer cancel()
	_ = server.Shutdown(grace) // a sender that is slower is cut off
	_ = server.Close()
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func answer(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	fmt.Fprintln(w, message)
}

func (s *Service) ready(w http.ResponseWriter, r *http.Request) {
	if _, err := s.queue.length(r.Context()); err != nil {
		answer(w, http.StatusServiceUnavailable, "the queue cannot be read")
		return
	}
	answer(w, http.StatusOK, "ok")
}

func (s *Service) webhook(w http.ResponseWriter, r *http.Request, limit int64) {
	refuse := func(status int, outcome string, cause error) {
		s.Log.Warn("a webhook is refused", "from", r.RemoteAddr, "cause", cause)
		s.meters.delivered(outcome)
		answer(w, status, cause.Error())
	}
	event, err := forge.ReadEvent(r, s.Settings.Secret, limit)
	switch {
	case errors.Is(err, fault.Denied):
		refuse(http.StatusUnauthorized, "forged", err)
		return
	case errors.Is(err, fault.OverLimit):
		refuse(http.StatusRequestEntityTooLarge, "oversized", err)
		return
	case err != nil:
		refuse(http.StatusBadRequest, "malformed", err)
		return
	}
	switch outcome, err := s.accept(context.WithoutCancel(r.Context()), event); {
	case errors.Is(err, fault.NotFound):
		refuse(http.StatusForbidden, "unlisted", err)
	case err != nil:
		refuse(http.StatusServiceUnavailable, "failed", err)
	default:
		s.Log.Info("a webhook is taken", "repo", event.Repo.String(), "pull", event.Number, "outcome", outcome)
		s.meters.delivered(outcome)
		answer(w, http.StatusAccepted, outcome)
	}
}

// alive fails where only a restart helps.
func (s *Service) alive(w http.ResponseWriter, _ *http.Request) {
	if s.DB.IsGone() {
		answer(w, http.StatusServiceUnavailable, "the state was deleted or replaced; restart the service")
		return
	}
	answer(w, http.StatusOK, "ok")
}
