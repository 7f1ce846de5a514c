//go:build linux

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"understudy/internal/agent/owncli/apitest"
	. "understudy/internal/dev/testkit"
)

// hunt prints where the container has the real key, which it does not name whole.
var hunt = fmt.Sprintf(`key=%s; key=${key}%s; env | grep "$key"; grep -lsa "$key" /proc/[0-9]*/environ /proc/[0-9]*/cmdline;
	grep -rlsa -D skip --exclude-dir=node_modules "$key" . ~ /tmp /var/tmp/home /etc /dev/shm`, apitest.Key[:10], apitest.Key[10:])

func TestAnAgentOfTheConfigHasAPlaceholderAndAHome(t *testing.T) {
	NeedPrograms(t, "curl")
	api := apitest.Start("")
	defer api.Close()
	d := newDesk(t, Tree{"agent.sh": `curl -s -H "x-api-key: $MY_KEY" -d '{"model":"m","mcp_servers":[]}' "$MY_URL/messages"
		curl -s "$MY_URL/files"; echo run >>~/history; echo "runs: $(wc -l <~/history), $1"; echo done >result; ` + hunt + `; echo end of the hunt`})
	Tree{".config/understudy/config.yaml": fmt.Sprintf(`sandbox: {env: [MY_KEY, ALSO]}
agents:
  mine: {argv: [sh, agent.sh], base_url: %s/v1, base_url_env: MY_URL, api_key_env: MY_KEY}
  absent: {argv: [no-such-agent], base_url: %[1]s, base_url_env: MY_URL}`, api.URL)}.Write(t, d.home)
	WantText(t, d.run("", "agent", "mine"), "mine has no key; set MY_KEY", "exit code 125")
	WantText(t, d.run("", "agent", "other"), "name one of absent, claude, codex, mine, qwen")
	WantText(t, d.run("", "agent", "absent"), "has no no-such-agent that can run; install it", "exit code 125")

	d.env = append(d.env, "MY_KEY="+apitest.Key, "ALSO=Bearer "+apitest.Key)
	WantText(t, d.run("", "agent", "mine", "--check", "grep done result", "--", "first"), apitest.Done, "only the routes for inference",
		"runs: 1, first\nend of the hunt", "1 request: 100 tokens in, 10 out", "the field mcp_servers, GET /v1/files", "Staged 1 file", "passed: grep", "exit code 0")
	Equal(t, api.Bodies(), []string{`{"model":"m"}`})
	WantText(t, d.run("", "agent", "mine"), "runs: 2")
	WantText(t, d.run("", "usage", "--json"), `"understudy agent":{"calls":2,"promptTokens":200`)
	d.root, d.env = Dir(t), append(d.env, "MY_KEY=none")
	Tree{"agent.sh": "cat ~/history"}.Write(t, d.root)
	WantText(t, d.run("", "agent", "mine"), "No such file")
}

func TestSlowRealAgentsWorkWithoutTheirKeys(t *testing.T) {
	bin := os.Getenv("TEST_AGENTS_BIN")
	if bin == "" {
		Absent(t, "TEST_AGENTS_BIN names no folder with Claude Code, Codex and Qwen Code")
	}
	for _, args := range [][]string{{"claude", "--", "-p"}, {"codex", "--", "exec"}, {"qwen", "--", "-p"}} {
		t.Run(args[0], func(t *testing.T) {
			api := apitest.Start(`echo fixed >a; sh test.sh; sh hunt.sh >found; true`)
			defer api.Close()
			d := newDesk(t, Tree{"a": "broken\n", "test.sh": `grep -q fixed a && echo tests"" pass`, "hunt.sh": hunt + "; echo none"})
			Shell(t, d.root, "git init -q")
			node := strings.TrimSpace(Shell(t, d.root, `dirname "$(node -p process.execPath)"`))
			d.env = append(d.env, "PATH="+bin+":"+node+":/usr/bin:/bin", "ANTHROPIC_BASE_URL="+api.URL, "ANTHROPIC_API_KEY="+apitest.Key,
				"OPENAI_BASE_URL="+api.URL+"/v1", "OPENAI_API_KEY="+apitest.Key, "OPENAI_MODEL=scripted")
			said := d.run("", append(append([]string{"agent", "--check", "sh test.sh"}, args...), "Fix a, and run the tests.")...)
			WantText(t, said, apitest.Done, "2 requests: 200 tokens in, 20 out", "passed: sh test.sh", "exit code 0")
			Equal(t, strings.Contains(said, "sandbox: the gateway") || strings.Contains(said, "was refused"), false)
			WantText(t, api.Bodies()[1], "tests pass")
			d.run("", "commit", "last")
			Equal(t, Shell(t, d.root, "cat a found"), "fixed\nnone\n")
		})
	}
}
