package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"understudy/internal/text/lazy"

	"github.com/ollama/ollama/envconfig"
)

// The types of providers.
const (
	Ollama = "ollama"
	OpenAI = "openai"
)

// Provider is a model server as the config describes it.
type Provider struct {
	// `ollama`, or `openai` for any server with that API.
	Type string `yaml:"type"`
	// Its address. For Ollama, by default `OLLAMA_HOST`. For `openai`, `/v1` is added unless it ends in a version.
	BaseURL string `yaml:"base_url"`
	// The variable that holds its bearer token.
	APIKeyEnv string `yaml:"api_key_env"`
	// Its model. Only this key can allow a model that Ollama forwards to its cloud.
	DefaultModel string `yaml:"default_model"`
	// Its context, in place of `limits.num_ctx`.
	NumCtx int `yaml:"num_ctx"`
	// By default 0.2.
	Temperature *float64 `yaml:"temperature"`
	// Whether the model thinks before it answers: true, false, or one of its levels, such as `low`.
	Think Think `yaml:"think"`
	// More of the server's own settings, passed on as they are.
	Options Options `yaml:"options"`
	// How long Ollama keeps the model loaded, such as `5m`.
	KeepAlive string `yaml:"keep_alive"`
	// Calls that one process makes at once. By default 1 for Ollama, and otherwise 4.
	MaxConcurrent int `yaml:"max_concurrent"`
	// The memory to size its models against, in place of what is found.
	VRAMMB int `yaml:"vram_mb"`
	// `cheap`, `standard` or `premium`. It marks a paid provider, which `auto_route` may then use.
	Tier string `yaml:"tier"`
	// The price of 1,000 tokens. By default 0.00015, 0.001 or 0.015, by tier.
	USDPer1K *float64 `yaml:"usd_per_1k"`

	Name           string        `yaml:"-"`
	RequestTimeout time.Duration `yaml:"-"`
}

// Server names the provider's server, however its address was written.
func (p Provider) Server() string {
	host := strings.ToLower(p.URL().Hostname())
	if ip := net.ParseIP(host); ip.IsLoopback() || ip.IsUnspecified() {
		host = "localhost"
	}
	return net.JoinHostPort(host, cmp.Or(p.URL().Port(), p.URL().Scheme))
}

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
	if _, err := p.KeepAliveFor(); err != nil {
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
	return p, p.Think.Check()
}

var versioned = lazy.Compile(`/v\d+[a-z]*(/openai)?$`)

// KeepAliveFor returns how long a model is to stay loaded, or nil for the server's default.
func (p Provider) KeepAliveFor() (*time.Duration, error) {
	if p.KeepAlive == "" {
		return nil, nil
	}
	if _, err := strconv.ParseFloat(p.KeepAlive, 64); err == nil {
		p.KeepAlive += "s"
	}
	d, err := time.ParseDuration(p.KeepAlive)
	return &d, err
}

// URL returns the parsed BaseURL of a provider that is Normalized.
func (p Provider) URL() *url.URL {
	u, _ := url.Parse(p.BaseURL)
	return u
}

// CheckKey says why the provider's key is missing, if it is.
func (p Provider) CheckKey() error {
	if p.APIKeyEnv != "" && os.Getenv(p.APIKeyEnv) == "" {
		return fmt.Errorf("provider %q takes its key from the variable that api_key_env names, which is not set; set it where the server is started", p.Name)
	}
	return nil
}

// ProviderSummary is a provider as a caller may see it.
type ProviderSummary struct {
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
func (p Provider) Summary() ProviderSummary {
	host, manages := p.URL().Hostname(), p.Type == Ollama
	return ProviderSummary{
		Name: p.Name, Type: p.Type, BaseURL: p.URL().Redacted(), IsLocal: host == "localhost" || net.ParseIP(host).IsLoopback(),
		DefaultModel: p.DefaultModel, DefaultNumCtx: p.NumCtx, Think: p.Think, Options: p.Options,
		Supports: Supports{Pull: manages, Unload: manages, Delete: manages, PS: manages, Tools: true},
	}
}
