package config

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"understudy/internal/text/lazy"
)

// Agent is a coding agent of the user's own.
type Agent struct {
	// The program and its first arguments.
	Argv []string `yaml:"argv"`
	// Where its API is, as the agent itself takes that.
	BaseURL string `yaml:"base_url"`
	// The variable from which it reads that. Inside, it names the gateway.
	BaseURLEnv string `yaml:"base_url_env"`
	// The variable that has its key. Inside, it holds a placeholder.
	APIKeyEnv string `yaml:"api_key_env"`
}

// KnownAgents need no entry.
var KnownAgents = []string{"claude", "codex", "qwen"}

var (
	agentName    = lazy.Compile(`^\w[\w.-]{0,39}$`)
	variableName = lazy.Compile(`^([A-Za-z_]\w*)?$`)
)

func (c *Config) completeAgents() error {
	for _, name := range slices.Sorted(maps.Keys(c.Agents)) {
		if !agentName.MatchString(name) {
			return fmt.Errorf("agents: %q is no name; use up to 40 letters, digits, dots, dashes and underscores", name)
		}
		if err := c.Agents[name].check(slices.Contains(KnownAgents, name)); err != nil {
			return fmt.Errorf("agents.%s.%w", name, err)
		}
	}
	return nil
}

func (a Agent) check(isKnown bool) error {
	switch {
	case !isArgv(a.Argv) && (a.Argv != nil || !isKnown):
		return errors.New("argv must give the program and each argument as an item, as in [aider, --yes]")
	case !variableName.MatchString(a.BaseURLEnv) || a.BaseURLEnv == "" && !isKnown:
		return errors.New("base_url_env must name the variable from which the agent reads its API's address, as in OPENAI_BASE_URL")
	case !variableName.MatchString(a.APIKeyEnv):
		return errors.New("api_key_env must name a variable, as in OPENAI_API_KEY, and not hold the key")
	case a.BaseURL != "" || !isKnown:
		_, err := ParseAPI(a.BaseURL)
		return err
	}
	return nil
}

// ParseAPI takes an Agent's BaseURL.
func ParseAPI(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, errors.New("base_url must be an address such as https://api.example.com/v1")
	}
	return u, nil
}
