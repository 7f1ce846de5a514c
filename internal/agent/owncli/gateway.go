package owncli

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"understudy/internal/state/usage"
	"understudy/internal/sys/bounded"
	"understudy/internal/text"
)

const (
	maxRequestBytes = 64 << 20
	maxReplyBytes   = 256 << 20
	maxRedirects    = 5
	maxRemoved      = 20
)

// Gateway passes an agent's requests for inference on to its provider, with the real key. It rebuilds each one.
type Gateway struct {
	upstream *url.URL
	prefix   string // the upstream's path
	key      string
	client   *http.Client
	meter    usage.Meter

	mu   sync.Mutex
	used Used
}

// Used is what has gone through a gateway.
type Used struct {
	Requests         int      `json:"requests"`
	PromptTokens     int      `json:"prompt_tokens"`
	CompletionTokens int      `json:"completion_tokens"`
	Removed          []string `json:"removed,omitempty"` // what was taken out of requests, and the routes that were refused
}

// NewGateway returns one that serves below the upstream's own path.
func NewGateway(upstream *url.URL, key string, meter usage.Meter) *Gateway {
	g := &Gateway{upstream: upstream, prefix: strings.TrimRight(upstream.Path, "/"), key: key, meter: meter}
	g.client = &http.Client{Transport: bounded.Replies(maxReplyBytes), CheckRedirect: func(to *http.Request, via []*http.Request) error {
		if to.URL.Scheme != upstream.Scheme || to.URL.Host != upstream.Host || len(via) > maxRedirects {
			return fmt.Errorf("it redirects to %s, which is not followed; if that is right, make it the agent's base_url", to.URL.Host)
		}
		return nil
	}}
	return g
}

// Used returns that, so far.
func (g *Gateway) Used() Used {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.used
}

func (g *Gateway) noteRemoved(what ...string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, one := range what {
		if one = text.Shorten(one, 60); len(g.used.Removed) < maxRemoved && !slices.Contains(g.used.Removed, one) {
			g.used.Removed = append(g.used.Removed, one)
		}
	}
}

// shortestKey is the length below which a key is only a word that a local server wants, and that any text may have.
const shortestKey = 8

func (g *Gateway) holdsKey(s string) bool {
	return len(g.key) >= shortestKey && strings.Contains(s, g.key)
}

func (g *Gateway) withoutKey(data []byte) []byte {
	if len(g.key) < shortestKey {
		return data
	}
	return bytes.ReplaceAll(data, []byte(g.key), []byte(placeholder))
}

var (
	requestHeaders = []string{"Accept", "User-Agent", "Anthropic-Version", "Anthropic-Beta", "X-App", "Openai-Beta", "Originator", "Session_id", "Session-Id"}
	replyHeaders   = []string{"Content-Type", "Retry-After", "Request-Id", "X-Request-Id", "X-Should-Retry", "X-Ratelimit-", "Anthropic-Ratelimit-"}
)

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route, isBelow := strings.CutPrefix(r.URL.Path, g.prefix+"/")
	fields, isInference := routes[r.Method+" "+strings.TrimPrefix(route, "v1/")]
	if !isBelow || !isInference {
		if r.Method != http.MethodHead { // by which agents warm a connection
			g.noteRemoved(r.Method + " " + r.URL.Path)
		}
		g.refuse(w, http.StatusForbidden, errors.New("it forwards only the routes for inference"))
		return
	}
	out, err := g.rebuild(w, r, route, fields)
	if err != nil {
		g.refuse(w, http.StatusBadRequest, err)
		return
	}
	reply, err := g.client.Do(out)
	if failed, is := errors.AsType[*url.Error](err); is { // its address may hold a secret
		g.refuse(w, http.StatusBadGateway, fmt.Errorf("%s did not answer: %w", g.upstream.Host, failed.Err))
		return
	}
	defer reply.Body.Close()
	g.relay(w, reply, r.Method == http.MethodPost && !strings.HasSuffix(route, "count_tokens"))
}

func (g *Gateway) rebuild(w http.ResponseWriter, r *http.Request, route string, fields []string) (*http.Request, error) {
	var body []byte
	if r.Method == http.MethodPost {
		asked, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
		var c cleaner
		if err == nil {
			body, err = c.request(asked, fields)
		}
		if g.noteRemoved(c.removed...); err != nil {
			return nil, err
		}
	}
	to := *g.upstream
	query := to.Query()
	if r.URL.Query().Get("beta") == "true" {
		query.Set("beta", "true")
	}
	to.Path, to.RawPath, to.RawQuery = g.prefix+"/"+route, "", query.Encode()
	out, err := http.NewRequestWithContext(r.Context(), r.Method, to.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	for _, name := range requestHeaders {
		out.Header[name] = r.Header[name]
	}
	out.Header.Set("Content-Type", "application/json")
	g.authorize(out, r)
	return out, nil
}

// authorize puts the key where the agent put the placeholder.
func (g *Gateway) authorize(out, asked *http.Request) {
	switch {
	case g.key == "":
	case asked.Header.Get("X-Api-Key") != "":
		out.Header.Set("X-Api-Key", g.key)
	case asked.Header.Get("Api-Key") != "":
		out.Header.Set("Api-Key", g.key)
	default:
		out.Header.Set("Authorization", "Bearer "+g.key)
	}
}

// refuse answers in a form that the clients of both APIs show.
func (g *Gateway) refuse(w http.ResponseWriter, status int, why error) {
	message, _ := json.Marshal("understudy's gateway: " + why.Error()) // it is a string
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(g.withoutKey(fmt.Appendf(nil, `{"type":"error","error":{"type":"gateway_error","message":%s}}`, message)))
}

// relay passes a reply on line by line, as it comes. A provider's error may quote the key.
func (g *Gateway) relay(w http.ResponseWriter, reply *http.Response, counts bool) {
	for name, values := range reply.Header {
		if slices.ContainsFunc(replyHeaders, func(start string) bool { return strings.HasPrefix(name, start) }) && !slices.ContainsFunc(values, g.holdsKey) {
			w.Header()[name] = values
		}
	}
	w.WriteHeader(reply.StatusCode)
	cost := counter{isStream: strings.Contains(reply.Header.Get("Content-Type"), "event-stream")}
	if counts {
		defer func() { g.record(cost.total()) }()
	}
	for lines := bufio.NewReaderSize(reply.Body, 64<<10); ; {
		line, err := lines.ReadBytes('\n')
		cost.read(line)
		_, writeErr := w.Write(g.withoutKey(line))
		if errors.Is(err, io.EOF) {
			return
		}
		if next, _ := lines.Peek(lines.Buffered()); !bytes.Contains(next, []byte{'\n'}) {
			writeErr = http.NewResponseController(w).Flush()
		}
		if cmp.Or(err, writeErr) != nil {
			panic(http.ErrAbortHandler) // so that half a reply does not pass for a whole one
		}
	}
}

func (g *Gateway) record(prompt, completion int) {
	g.meter(usage.Totals{Calls: 1, PromptTokens: prompt, CompletionTokens: completion})
	g.mu.Lock()
	defer g.mu.Unlock()
	g.used.Requests++
	g.used.PromptTokens += prompt
	g.used.CompletionTokens += completion
}
