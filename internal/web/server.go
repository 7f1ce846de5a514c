// Package web serves the page on which a person reviews changes. It translates requests to the operations of
// internal/app, asked for with a person's rights. The page itself is in page/: plain modules, which need no build.
//
// The page's files hold no data, and anyone on this machine may fetch them. All under /api/ needs the token.
package web

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"path"
	"time"

	"understudy/internal/app"
	"understudy/internal/text/advice"
)

//go:embed page/*.html page/*.css page/*.js page/*.svg
var embedded embed.FS

// Server is one start of the page.
type Server struct {
	app     *app.App
	door    *door
	sheets  sheets
	actions actions
}

// New returns a server for a loopback listener's address, with a new token.
func New(a *app.App, at net.Addr) *Server { return &Server{app: a, door: newDoor(at.String())} }

// URL returns the page's address, with the token.
func (s *Server) URL() string { return "http://" + s.door.address + "/#token=" + s.door.token }

// LaunchURL returns an address that works once, for a command line, which other users can see.
func (s *Server) LaunchURL() string {
	return "http://" + s.door.address + "/#launch=" + s.door.launchKey
}

// Serve returns once ctx has ended, and what the page had started has too.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	ctx, cancel := context.WithCancel(advice.With(ctx, words))
	defer s.actions.end()
	defer cancel()
	s.actions.lifetime = ctx
	server := &http.Server{
		Handler:           s.routes(),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(l) }()
	select {
	case err := <-served:
		return err
	case <-ctx.Done():
	}
	grace, stop := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer stop()
	if err := server.Shutdown(grace); errors.Is(err, context.DeadlineExceeded) {
		return server.Close()
	}
	return nil
}

func (s *Server) routes() http.Handler {
	api := http.NewServeMux()
	api.Handle("GET /api/pulse", read(s, pulse))
	api.Handle("GET /api/changes", read(s, list))
	api.Handle("GET /api/changes/{id}", read(s, status))
	api.Handle("GET /api/sheets/{id}", read(s, s.sheet))
	api.Handle("GET /api/sheets/{id}/{file}/hunks", read(s, s.hunks))
	api.Handle("GET /api/sheets/{id}/{file}/lines", read(s, s.lines))
	api.HandleFunc("GET /api/sheets/{id}/{file}/image", s.image)
	api.Handle("GET /api/history", read(s, history))
	api.Handle("GET /api/runs/{id}", read(s, run))
	api.Handle("GET /api/usage", read(s, usageByDay))
	api.Handle("GET /api/drafts/{id}", read(s, draft))
	api.Handle("POST /api/drafts/{id}", write(s, saveDraft))
	api.Handle("POST /api/tasks/{id}/cancel", write(s, cancelTask))
	api.Handle("POST /api/changes/{id}/check", act(s, check))
	api.Handle("POST /api/changes/{id}/verify", act(s, verify))
	api.Handle("POST /api/changes/{id}/forget", act(s, forget))
	api.Handle("POST /api/changes/{id}/commit", act(s, commit))
	api.Handle("POST /api/changes/{id}/discard", act(s, discard))
	api.Handle("POST /api/changes/{id}/follow-up", act(s, followUp))
	api.Handle("POST /api/commits/{id}/undo", act(s, undo))
	api.HandleFunc("GET /api/actions/{key}", s.actions.await)

	files, _ := fs.Sub(embedded, "page") // it is there
	all := http.NewServeMux()
	all.Handle("/api/", s.door.private(api))
	all.HandleFunc("POST /launch", s.door.launch)
	all.Handle("GET /page/{name}", http.StripPrefix("/page", typed(http.FileServerFS(files))))
	for _, view := range []string{"/{$}", "/changes/{id}", "/commits/{id}", "/runs/{id}", "/history", "/usage"} {
		all.HandleFunc("GET "+view, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "shell.html") })
	}
	return s.door.public(all)
}

// typed sets the types that a browser insists on, since the system's own table may have others.
func typed(next http.Handler) http.Handler {
	types := map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8"}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if known := types[path.Ext(r.URL.Path)]; known != "" {
			w.Header().Set("Content-Type", known)
		}
		next.ServeHTTP(w, r)
	})
}

// words leave out the steps for which the page offers a button.
var words = advice.Words{
	Steps: map[advice.Step]string{
		advice.Resolve:    "untick that part, or overwrite your edits",
		advice.ListModels: "`understudy models` shows the models that it has",
	},
	Arguments: map[string]string{"allow_protected": "your approval", "force": "overwriting", "merge": "a merge", "write_globs": "--write"},
}
