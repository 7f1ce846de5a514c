// Package owncli prepares the user's own coding agent to run in a sandbox: its command, a placeholder
// for its key, and the gateway that is its only way to its provider.
package owncli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/config"
	"understudy/internal/state/usage"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
)

// placeholder stands for the key. Claude Code remembers it, so it never changes.
const placeholder = "understudy-holds-the-real-key"

// preset is what understudy knows of an agent.
type preset struct {
	config.Agent
	otherKeys []string // variables that serve in place of APIKeyEnv
	keyHelp   string
	env       []string // NAME=value, or NAME to pass the host's on
	// needed returns the arguments, and seed the files in its home, without which it cannot use the gateway.
	needed func(baseURL, keyEnv string) []string
	seed   func(dir string) map[string][]byte
	npm    string
}

func presetOf(name string) preset {
	switch name {
	case "claude":
		return preset{
			Agent: config.Agent{
				Argv: []string{"claude", "--dangerously-skip-permissions"}, BaseURL: "https://api.anthropic.com", BaseURLEnv: "ANTHROPIC_BASE_URL", APIKeyEnv: "ANTHROPIC_API_KEY",
			},
			otherKeys: []string{"ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"},
			keyHelp:   "; for a subscription, set CLAUDE_CODE_OAUTH_TOKEN to what `claude setup-token` prints",
			env:       []string{"IS_SANDBOX=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "ANTHROPIC_MODEL"},
			seed:      seedClaude, npm: "@anthropic-ai/claude-code",
		}
	case "codex":
		return preset{
			Agent: config.Agent{
				Argv: []string{"codex", "--dangerously-bypass-approvals-and-sandbox"}, BaseURL: openAI, BaseURLEnv: "OPENAI_BASE_URL", APIKeyEnv: "OPENAI_API_KEY",
			},
			otherKeys: []string{"CODEX_API_KEY"}, keyHelp: "; a login with ChatGPT is not supported, since its token would have to be in the sandbox",
			needed: codexProvider, npm: "@openai/codex",
		}
	case "qwen":
		return preset{
			Agent: config.Agent{
				Argv: []string{"qwen", "--approval-mode", "yolo"}, BaseURL: openAI, BaseURLEnv: "OPENAI_BASE_URL", APIKeyEnv: "OPENAI_API_KEY",
			},
			keyHelp: "; a login with Qwen OAuth is not supported, since its token would have to be in the sandbox",
			env:     []string{"OPENAI_MODEL"}, npm: "@qwen-code/qwen-code",
			needed: func(_, _ string) []string { return []string{"--auth-type", "openai"} },
			seed: func(string) map[string][]byte {
				return map[string][]byte{".qwen/settings.json": []byte(`{"privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}}`)}
			},
		}
	}
	return preset{}
}

const openAI = "https://api.openai.com/v1"

// seedClaude skips its first steps, which want the network.
func seedClaude(dir string) map[string][]byte {
	trusted, _ := json.Marshal(dir) // it is a string
	return map[string][]byte{
		".claude.json": fmt.Appendf(nil, `{"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": [%q]}, "projects": {%s: {"hasTrustDialogAccepted": true}}}`,
			placeholder[len(placeholder)-20:], trusted),
		".claude/settings.json": []byte(`{"skipDangerousModePermissionPrompt": true}`),
	}
}

func codexProvider(baseURL, keyEnv string) (args []string) {
	provider := fmt.Sprintf(`model_providers.understudy={name="understudy", wire_api="responses", base_url=%q, env_key=%q}`, baseURL, keyEnv)
	offline := []string{"check_for_update_on_startup=false", "analytics.enabled=false", `web_search="disabled"`, "features.plugins=false"}
	for _, setting := range append([]string{provider, `model_provider="understudy"`}, offline...) {
		args = append(args, "-c", setting)
	}
	return args
}

// Agent is one that is ready to be started.
type Agent struct {
	Argv    []string
	Gateway *Gateway
	Seed    map[string][]byte // for its home folder

	name, npm string
	env       []string
}

// Prepare finds an agent and its key, for work in a folder. The meter is told what each reply cost.
func Prepare(cfg *config.Config, name, dir string, meter usage.Meter) (*Agent, error) {
	p := presetOf(name)
	entry, isListed := cfg.Agents[name]
	if p.Argv == nil && !isListed {
		names := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(config.KnownAgents), maps.Keys(cfg.Agents)))))
		return nil, fault.NotFound.Errorf("there is no agent %q; name one of %s, or add it to agents in %s", text.Shorten(name, 40), strings.Join(names, ", "), cfg.Path)
	}
	urlEnv := cmp.Or(entry.BaseURLEnv, p.BaseURLEnv)
	upstream, err := config.ParseAPI(cmp.Or(entry.BaseURL, os.Getenv(urlEnv), p.BaseURL))
	if err != nil {
		return nil, fmt.Errorf("%s is set, but %w", urlEnv, err)
	}
	keyEnv, key, err := p.findKey(name, entry)
	if err != nil {
		return nil, err
	}
	a := &Agent{Argv: slices.Clone(entry.Argv), Gateway: NewGateway(upstream, key, meter), name: name, npm: p.npm}
	if a.Argv == nil {
		a.Argv = p.Argv
	}
	baseURL := executor.GatewayURL + a.Gateway.prefix
	if a.env = []string{urlEnv + "=" + baseURL}; keyEnv != "" {
		a.env = append(a.env, keyEnv+"="+placeholder)
	}
	for _, item := range p.env {
		if strings.Contains(item, "=") {
			a.env = append(a.env, item)
		} else if value := os.Getenv(item); value != "" {
			a.env = append(a.env, item+"="+value)
		}
	}
	if p.needed != nil {
		a.Argv = append(a.Argv, p.needed(baseURL, keyEnv)...)
	}
	if p.seed != nil {
		a.Seed = p.seed(dir)
	}
	return a, nil
}

// findKey returns the variable that the agent is to find the placeholder in. An entry with no variable has no key.
func (p preset) findKey(name string, entry config.Agent) (inside, key string, err error) {
	candidates := append([]string{p.APIKeyEnv}, p.otherKeys...)
	if entry.APIKeyEnv != "" {
		candidates = []string{entry.APIKeyEnv}
	} else if p.APIKeyEnv == "" {
		return "", "", nil
	}
	for _, variable := range candidates {
		if key = strings.TrimSpace(os.Getenv(variable)); key == "" {
			continue
		}
		if p.APIKeyEnv != "" && !slices.Contains(p.otherKeys, variable) { // the agent knows no other
			variable = p.APIKeyEnv
		}
		return variable, key, nil
	}
	return "", "", fmt.Errorf("%s has no key; set %s, which stays outside the sandbox%s", name, candidates[0], p.keyHelp)
}

// Env rewrites a container's variables. None is left that holds the key.
func (a *Agent) Env(usual []string) []string {
	isReplaced := func(item string) bool {
		name, value, _ := strings.Cut(item, "=")
		return a.Gateway.holdsKey(value) || slices.ContainsFunc(a.env, func(own string) bool { return strings.HasPrefix(own, name+"=") })
	}
	return append(slices.DeleteFunc(slices.Clone(usual), isReplaced), a.env...)
}

// NotInstalled returns the error for an agent whose program did not start.
func (a *Agent) NotInstalled(image string) error {
	remedy := "install it, and put it on your PATH"
	if image != "" {
		remedy = "install it in the image " + image
	} else if a.npm != "" {
		remedy = "install it with `npm install -g " + a.npm + "`"
	}
	return fault.NotFound.Errorf("the agent %s was not started, since the sandbox has no %s that can run; %s", a.name, a.Argv[0], remedy)
}
