package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
)

func TestEveryOriginalKeyIsRead(t *testing.T) {
	dir := Dir(t)
	limits := strings.Fields(`max_read_bytes max_steps agent_timeout_s stage_ttl_s max_result_chars max_tool_result_chars max_map_files max_glob_matches
		request_timeout_s run_command_timeout_s run_command_output_chars num_ctx`)
	Tree{"config.json": `{"default_provider": "a", "default_model": "m", "allowed_roots": ["/r"], "trust_cwd": false, "write_mode": "write", "agent_async": true,
		"agent_sync_grace_ms": 1, "deny_globs": ["x"], "command_whitelist": {"enabled": true, "commands": {"git": {"allow_args": ["log"]}, "ls": null}},
		"providers": {"a": {"type": "ollama", "base_url": "http://h:1", "api_key_env": "K", "default_model": "m", "num_ctx": 1, "temperature": 1, "think": false, "options": {"top_k": 1}, "keep_alive": "5m"}},
		"limits": {"` + strings.Join(limits, `": 4321, "`) + `": 4321}}`}.Write(t, dir)
	t.Setenv("LOCAL_LLM_CONFIG", dir+"/config.json")
	c, err := Load("")
	Check(t, err)
	Equal(t, c.Warnings, nil)
	Equal(t, c.Tools, Names{"all"})
	for key, value := range settings(reflect.ValueOf(c.Limits), "") {
		if slices.Contains(limits, key) {
			Equal(t, fmt.Sprint(key, " ", value), key+" 4321")
		}
	}
}

// TestEveryOriginalVariableCounts sets each in turn, on top of those that it needs.
func TestEveryOriginalVariableCounts(t *testing.T) {
	const quick, remote = "LOCAL_LLM_BASE_URL=http://h:1 ", "DEVPILOT_MODE=remote ALLOWED_REPOS=o/r "
	for _, settings := range []string{
		"LOCAL_LLM_CONFIG=/absent.json", "LOCAL_LLM_RUN_COMMAND=0", "LOCAL_LLM_DYNAMIC_TOOLS=1", quick, quick + "LOCAL_LLM_API_KEY_ENV=K", quick + "LOCAL_LLM_MODEL=m",
		quick + "LOCAL_LLM_PROVIDER_TYPE=ollama", quick + "LOCAL_LLM_PROVIDER_NAME=n",
		"MODEL_BASE_URL=http://h:2/v1", "MODEL_NAME=m", "WORKER_CLI_BIN=other",
		"OLLAMA_URL=http://h:3", "LOCAL_WORKER_MODEL=m", "LOCAL_WORKER_MAX_CTX=8192", "LOCAL_WORKER_ROOTS=/r", "LOCAL_WORKER_BROWSER=b",
		"ALLOWED_REPOS=o/r DEVPILOT_MODE=remote", remote + "ALLOWED_REPOS=o/s@v1:dir", "WORKSPACE_ROOT=/r", "TEST_COMMAND=t", remote + `TEST_COMMANDS={"o/r":"t"}`,
		"DEVPILOT_API_KEY=k", "PORT=1", "HOST=h", "ALLOWED_HOSTS=h", "RATE_LIMIT_PER_MIN=1", "TEST_TIMEOUT_MS=1", "MAX_OUTPUT_CHARS=20000", remote + "WORKSPACES_DIR=/w",
		remote + "INSTALL_DEPS=false", "CORS_ORIGIN=*", "TRUST_PROXY=true", remote + "GIT_BASE_URL=https://h", "RENDER_EXTERNAL_HOSTNAME=h",
		"BOTTE_MCP_LAZY_TOOLS=0",
	} {
		t.Run(settings, func(t *testing.T) {
			t.Setenv("XDG_CONFIG_HOME", Dir(t))
			var before *Config
			for item := range strings.FieldsSeq(settings) {
				before, _ = LoadForHTTP("") // only the last need load
				name, value, _ := strings.Cut(item, "=")
				t.Setenv(name, value)
			}
			after, err := LoadForHTTP("")
			Check(t, err)
			Equal(t, before != nil && !reflect.DeepEqual(before, after), true)
		})
	}
}
