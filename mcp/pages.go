package mcp

import (
	_ "embed"
	"encoding/json"
	"html"
	"net/http"
	"net/url"
	"strings"
	"time"

	"understudy/internal/app"
	"understudy/internal/project/clones"
	"understudy/internal/text/lazy"
)

//go:embed landing.html
var landingPage string

type health struct {
	Status     string          `json:"status"`
	Version    string          `json:"version"`
	Uptime     int             `json:"uptime"` // in seconds
	Mode       string          `json:"mode"`
	Auth       string          `json:"auth"`
	Workspaces []clones.Status `json:"workspaces"` // a local server has only roots, which are not for all to see
}

func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	if s.app.CheckState(r.Context()) != nil { // the cause names a path, and this needs no token
		http.Error(w, "the state cannot be used; restart the server", http.StatusServiceUnavailable)
		return
	}
	h := health{Status: "ok", Version: app.Version(), Uptime: int(time.Since(s.started).Seconds()), Mode: s.app.Config().Mode, Auth: "public", Workspaces: s.app.Workspaces()}
	if s.app.Config().HTTP.Token != "" {
		h.Auth = "bearer"
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(h) // it fails only if the client has gone
}

// plainHost is a host that means the same in a shell command and in JSON.
var plainHost = lazy.Compile(`^[\w.:\[\]-]+$`)

func (s *Server) landing(w http.ResponseWriter, r *http.Request) {
	settings, address := s.app.Config().HTTP, url.URL{Scheme: "http", Host: r.Host, Path: "/mcp"}
	if settings.TrustProxy > 0 && r.Header.Get("X-Forwarded-Proto") == "https" {
		address.Scheme = "https"
	}
	if !plainHost.MatchString(r.Host) {
		address.Host = "HOST"
	}
	access, flag, headers := "It asks for no token.", "", ""
	if settings.Token != "" {
		access = "It asks for a token: put the one that its operator gave you in place of TOKEN."
		flag, headers = " \\\n  --header 'Authorization: Bearer TOKEN'", ",\n      \"headers\": {\"Authorization\": \"Bearer TOKEN\"}"
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'")
	_, _ = strings.NewReplacer(
		"{url}", html.EscapeString(address.String()), "{version}", html.EscapeString(app.Version()), "{access}", access, "{flag}", flag, "{headers}", headers,
	).WriteString(w, landingPage)
}
