package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// HTTP shapes `serve --http`.
type HTTP struct {
	// The address to listen on, if `--http` gives none. By default 127.0.0.1.
	Host string `yaml:"host"`
	// The port, likewise.
	Port int `yaml:"port"`
	// Anyone may call, with no token.
	Public bool `yaml:"public"`
	// Names that the `Host` header may hold, besides `localhost` and IP addresses. `*` is any.
	AllowedHosts Names `yaml:"allowed_hosts"`
	// Origins whose pages may call. `*` is any.
	CORSOrigins Names `yaml:"cors_origins"`
	// Requests from one address, or one IPv6 /64, on the routes that take the token. 0 is no limit.
	RatePerMin int `yaml:"rate_limit_per_min"`
	// True, or the number of proxies in front. Only then do `X-Forwarded-For` and `X-Forwarded-Proto` count.
	TrustProxy Hops `yaml:"trust_proxy"`
	// The largest request.
	MaxBodyBytes Size `yaml:"max_body_bytes"`
	// How long calls go on after a signal. Then they are cancelled, stage what they wrote, and are answered.
	ShutdownGrace Seconds `yaml:"shutdown_grace_s"`
	// Calls that use a container or a model at once.
	MaxCalls int `yaml:"max_calls"`
	// Calls that may wait for those. The next is told at once to retry.
	MaxQueue int `yaml:"max_queue"`

	Token string `yaml:"-"` // never in the file, which may lie in a root
}

// Hops is the number of proxies in front of the server. True is one.
type Hops int

// tokenVariables hold the bearer token.
var tokenVariables = []string{"UNDERSTUDY_HTTP_TOKEN", "DEVPILOT_API_KEY"}

// httpAliases count only over HTTP: other programs use these names too.
var httpAliases = map[string][]string{
	"http.host": {"HOST"}, "http.port": {"PORT"}, "http.allowed_hosts": {"ALLOWED_HOSTS"}, "http.cors_origins": {"CORS_ORIGIN"},
	"http.rate_limit_per_min": {"RATE_LIMIT_PER_MIN"}, "http.trust_proxy": {"TRUST_PROXY"},
	"remote.repos": {"ALLOWED_REPOS"}, "remote.workspaces_dir": {"WORKSPACES_DIR"}, "remote.install_deps": {"INSTALL_DEPS"}, "remote.git_base_url": {"GIT_BASE_URL"},
}

// complete returns an error that starts with the key.
func (h *HTTP) complete() error {
	h.Token = strings.TrimSpace(cmp.Or(os.Getenv(tokenVariables[0]), os.Getenv(tokenVariables[1])))
	if render := os.Getenv("RENDER_EXTERNAL_HOSTNAME"); render != "" {
		h.AllowedHosts = append(h.AllowedHosts, render)
	}
	for i, name := range h.AllowedHosts {
		if strings.ContainsAny(name, "/ ") || name != "*" && strings.Contains(name, "*") {
			return fmt.Errorf("allowed_hosts: %q must be a host's name, as in mcp.example.com, or *", name)
		}
		h.AllowedHosts[i] = HostName(name)
	}
	for i, origin := range h.CORSOrigins {
		h.CORSOrigins[i] = strings.ToLower(strings.TrimSuffix(origin, "/"))
		if u, err := url.Parse(h.CORSOrigins[i]); origin != "*" && (err != nil || u.Host == "" || u.Path != "" || strings.Contains(origin, "*")) {
			return fmt.Errorf("cors_origins: %q must be a scheme and a host, as in https://app.example.com, or *", origin)
		}
	}
	switch {
	case h.Port > 65535:
		return fmt.Errorf("port is %d, but must be at most 65535", h.Port)
	case h.MaxCalls == 0:
		return errors.New("max_calls must be more than 0")
	case h.MaxBodyBytes < 1024:
		return errors.New("max_body_bytes must be at least 1KiB")
	}
	return nil
}

// HostName returns the name or address in a Host header, in one form.
func HostName(hostPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
}

// Address completes one that a user gave: HOST:PORT, either part, or nothing.
func (h HTTP) Address(given string) (string, error) {
	h.Host = cmp.Or(h.Host, "127.0.0.1")
	host, port, err := net.SplitHostPort(given)
	if _, notNumber := strconv.Atoi(given); notNumber == nil {
		port = given
	} else if err != nil {
		host = cmp.Or(strings.Trim(given, "[]"), h.Host)
	} else if host == "" {
		host = "0.0.0.0"
	}
	port = cmp.Or(port, strconv.Itoa(h.Port))
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || strings.Contains(host, "/") {
		return "", fmt.Errorf("%q is no address to listen on; give one such as 127.0.0.1:3000", given)
	}
	return net.JoinHostPort(cmp.Or(host, h.Host), port), nil
}
