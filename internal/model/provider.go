package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/ollama/ollama/envconfig"

	"understudy/internal/sys/bounded"
	"understudy/internal/text/schema"
)

// The types of providers.
const (
	Ollama = "ollama"
	OpenAI = "openai"
)

// Provider is a model server as the config describes it.
type Provider struct {
	Type          string   `yaml:"type"`
	BaseURL       string   `yaml:"base_url"`
	APIKeyEnv     string   `yaml:"api_key_env"`
	DefaultModel  string   `yaml:"default_model"`
	NumCtx        int      `yaml:"num_ctx"`
	Temperature   *float64 `yaml:"temperature"`
	Think         Think    `yaml:"think"`
	Options       Options  `yaml:"options"`
	KeepAlive     string   `yaml:"keep_alive"`
	MaxConcurrent int      `yaml:"max_concurrent"`
	VRAMMB        int      `yaml:"vram_mb"`
	Tier          string   `yaml:"tier"` // set on a paid one that auto_route may use
	USDPer1K      *float64 `yaml:"usd_per_1k"`

	Name           string        `yaml:"-"`
	RequestTimeout time.Duration `yaml:"-"`
	Advisor        Advisor       `yaml:"-"` // may be nil
	Purse          Purse         `yaml:"-"` // without one, a paid provider is not called
}

// Advisor knows what a choice among an Ollama's models depends on.
type Advisor interface {
	// Advise returns the provider's budget, and the eval's scores by canonical name.
	Advise(ctx context.Context, p Provider) (Budget, map[string]Score)
	// Used is told of each model that is opened.
	Used(p Provider, name string)
}

// Server names the provider's server, however its address was written.
func (p Provider) Server() string {
	host := strings.ToLower(p.url().Hostname())
	if ip := net.ParseIP(host); ip.IsLoopback() || ip.IsUnspecified() {
		host = "localhost"
	}
	return net.JoinHostPort(host, cmp.Or(p.url().Port(), p.url().Scheme))
}

// Context returns the context that its calls ask for.
func (p Provider) Context() int { return cmp.Or(max(number(p.Options["num_ctx"]), 0), p.NumCtx) }

// Options are a server's own settings, passed through as they are.
type Options map[string]any

// LocalOllama is the provider when none is configured: Ollama at OLLAMA_HOST or its default.
func LocalOllama() Provider {
	return Provider{Type: Ollama, BaseURL: envconfig.ConnectableHost().String()}
}

// Normalized checks a provider and brings its URL to one form. An error starts with the key.
func (p Provider) Normalized() (Provider, error) {
	if p.Type != Ollama && p.Type != OpenAI {
		return p, fmt.Errorf("type is %q, but must be ollama or openai", p.Type)
	}
	if p.BaseURL = strings.TrimSpace(p.BaseURL); p.BaseURL == "" && p.Type == Ollama {
		p.BaseURL = LocalOllama().BaseURL
	} else if !strings.Contains(p.BaseURL, "://") {
		p.BaseURL = "http://" + p.BaseURL
	}
	u, err := url.Parse(p.BaseURL)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return p, errors.New("base_url must be an HTTP address, such as http://localhost:11434")
	}
	if u.Path = strings.TrimRight(u.Path, "/"); p.Type == Ollama {
		u.Path = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/v1"), "/api")
	} else if u.Path = strings.TrimSuffix(u.Path, "/chat/completions"); !versioned.MatchString(u.Path) {
		u.Path += "/v1"
	}
	p.BaseURL = u.String()
	if _, err := p.keepAlive(); err != nil {
		return p, fmt.Errorf("keep_alive is %q, but must be a time such as 5m, or a number of seconds", p.KeepAlive)
	}
	if p.NumCtx < 0 || p.MaxConcurrent < 0 || p.VRAMMB < 0 {
		return p, errors.New("num_ctx, max_concurrent and vram_mb must be more than 0")
	}
	if p.Tier = strings.ToLower(p.Tier); p.Tier != "" && (!slices.Contains([]string{"cheap", "standard", "premium"}, p.Tier) || p.DefaultModel == "") {
		return p, errors.New("tier must be cheap, standard or premium, and needs a default_model beside it")
	} else if p.USDPer1K != nil && !(*p.USDPer1K >= 0) {
		return p, errors.New("usd_per_1k must be 0 or more")
	}
	p.Think = Think(strings.ToLower(string(p.Think)))
	if !p.Think.valid() {
		return p, fmt.Errorf("think is %q, but must be true, false, low, medium or high", p.Think)
	}
	return p, nil
}

var versioned = regexp.MustCompile(`/v\d+[a-z]*(/openai)?$`)

// concurrency is one for Ollama, which by default serves no more, and would let the rest run out their time.
func (p Provider) concurrency() int {
	if p.Type == Ollama {
		return cmp.Or(p.MaxConcurrent, 1)
	}
	return cmp.Or(p.MaxConcurrent, 4)
}

// keepAlive returns nil for the server's default.
func (p Provider) keepAlive() (*time.Duration, error) {
	if p.KeepAlive == "" {
		return nil, nil
	}
	if _, err := strconv.ParseFloat(p.KeepAlive, 64); err == nil {
		p.KeepAlive += "s"
	}
	d, err := time.ParseDuration(p.KeepAlive)
	return &d, err
}

func (p Provider) url() *url.URL {
	u, _ := url.Parse(p.BaseURL) // Normalized has checked it
	return u
}

// CheckKey says why the provider's key is missing, if it is.
func (p Provider) CheckKey() error {
	if p.APIKeyEnv != "" && os.Getenv(p.APIKeyEnv) == "" {
		return fmt.Errorf("provider %q takes its key from the variable that api_key_env names, which is not set; set it where the server is started", p.Name)
	}
	return nil
}

// httpClient adds the provider's key. It follows no redirect, which would take the prompt elsewhere.
func (p Provider) httpClient() (*http.Client, error) {
	if err := p.CheckKey(); err != nil {
		return nil, err
	}
	return &http.Client{
		Transport: bearer(os.Getenv(p.APIKeyEnv)),
		CheckRedirect: func(to *http.Request, _ []*http.Request) error {
			return fmt.Errorf("it redirects to %s, which is not a configured provider", to.URL.Host)
		},
	}, nil
}

// maxReplyBytes allows a stream of a million chunks.
const maxReplyBytes = 256 << 20

type bearer string

func (key bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	if key != "" {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+string(key))
	}
	return bounded.Replies(maxReplyBytes).RoundTrip(req)
}

// Summary is a provider as a caller may see it.
type Summary struct {
	Name          string   `json:"name"`
	Type          string   `json:"type"`
	BaseURL       string   `json:"base_url"`
	IsLocal       bool     `json:"is_local"`
	DefaultModel  string   `json:"default_model,omitempty"`
	DefaultNumCtx int      `json:"default_num_ctx"`
	Think         Think    `json:"think,omitempty"`
	Options       Options  `json:"options,omitempty"`
	Supports      Supports `json:"supports"`
}

// Supports is what a type of server can do.
type Supports struct {
	Pull   bool `json:"pull"`
	Unload bool `json:"unload"`
	Delete bool `json:"delete"`
	PS     bool `json:"ps"`
	Tools  bool `json:"tools"`
}

// Summary describes p, without any password in its URL.
func (p Provider) Summary() Summary {
	host, manages := p.url().Hostname(), p.Type == Ollama
	return Summary{
		Name: p.Name, Type: p.Type, BaseURL: p.url().Redacted(), IsLocal: host == "localhost" || net.ParseIP(host).IsLoopback(),
		DefaultModel: p.DefaultModel, DefaultNumCtx: p.NumCtx, Think: p.Think, Options: p.Options,
		Supports: Supports{Pull: manages, Unload: manages, Delete: manages, PS: manages, Tools: true},
	}
}

// Think is "true", "false", a level of effort, or "" for the model's default. In JSON the first two are booleans.
type Think string

var thinkLevels = []string{"low", "medium", "high"}

func (t Think) valid() bool {
	_, isBool := t.value().(bool)
	return t == "" || isBool || slices.Contains(thinkLevels, string(t))
}

func (t Think) value() any {
	if t == "true" || t == "false" {
		return t == "true"
	}
	return string(t)
}

// MarshalJSON implements json.Marshaler.
func (t Think) MarshalJSON() ([]byte, error) { return json.Marshal(t.value()) }

// UnmarshalJSON implements json.Unmarshaler.
func (t *Think) UnmarshalJSON(data []byte) error {
	if string(data) != "null" {
		*t = Think(strings.Trim(string(data), `"`))
	}
	return nil
}

// JSONSchema implements schema.Describer.
func (Think) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "boolean"}, schema.Enum(thinkLevels...)}}
}
