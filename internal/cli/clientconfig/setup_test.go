package clientconfig

import (
	"os"
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
)

var server = Server{Command: "/opt/a b/understudy", Args: []string{"serve"}}

func edited(t *testing.T, edit func([]byte, Server) ([]byte, error), content string) string {
	t.Helper()
	once, err := edit([]byte(content), server)
	Check(t, err)
	twice, err := edit(once, server)
	Check(t, err)
	Equal(t, string(twice), string(once))
	return string(once)
}

func TestJSONKeepsAllElse(t *testing.T) {
	const entry = `"understudy": {~~~"command": "/opt/a b/understudy",~~~"args": ["serve"]~~}`
	lines := func(eol, step string) string {
		return strings.NewReplacer("~~~", eol+step+step+step, "~~", eol+step+step).Replace(entry)
	}
	for content, want := range map[string]string{
		"": "{\n  \"s\": {\n    " + lines("\n", "  ") + "\n  }\n}\n",
		"\ufeff{\r\n\t// mine\r\n\t\"s\": {\r\n\t\t\"a\": {\"n\":1.50} // why\r\n\t},\r\n}":               "\ufeff{\r\n\t// mine\r\n\t\"s\": {\r\n\t\t\"a\": {\"n\":1.50}, // why\r\n\t\t" + lines("\r\n", "\t") + "\r\n\t},\r\n}",
		`{"s":{"understudy":{"command":"old", "env":{"A":"1"}, "args":[ "serve", "--config", "mine" ]}}}`: `{"s":{"understudy":{"command":"/opt/a b/understudy", "env":{"A":"1"}, "args":[ "serve", "--config", "mine" ]}}}`,
	} {
		Equal(t, edited(t, serverIn("s", false), content), want)
	}
	for content, why := range map[string]string{`{"s":`: "not JSON", "[]": "object", `{"s":[]}`: "not an object", `{"s":{"understudy":{"url":"u"}}}`: "by a URL", "\xff\xfe{\x00}\x00": "UTF-8"} {
		_, err := serverIn("s", false)([]byte(content), server)
		WantError(t, err, why)
	}
}

func TestDevinsListsKeepTheUsersChoices(t *testing.T) {
	allow, ask, _ := strings.Cut(edited(t, devinPermissions, `{"permissions": {"deny": ["mcp__understudy__chat"], "allow": ["mine"]}}`), `"ask"`)
	WantText(t, allow, `"mine"`, "mcp__understudy__run_local_agent", "mcp__understudy__call_tool")
	WantText(t, ask, "mcp__understudy__commit_write", "mcp__understudy__call_admin_tool")
	Equal(t, strings.Count(allow+ask, "__chat"), 1)
	const all = `{"permissions": {"ask": ["mcp__understudy__*"]}}`
	Equal(t, edited(t, devinPermissions, all), all)
}

func TestTOMLKeepsAllElse(t *testing.T) {
	const table = "[mcp_servers.understudy]\ncommand = \"/opt/a b/understudy\"\nargs = [\"serve\"]\n"
	Equal(t, edited(t, codexServer, "# mine\r\nmodel = 'x'"), strings.ReplaceAll("# mine\nmodel = 'x'\n\n"+table, "\n", "\r\n"))
	const rest = "env = { A = '1' }\n\n  [mcp_servers.b]\n  command = 'b'\n"
	Equal(t, edited(t, codexServer, "[mcp_servers.understudy]\ncommand = 'old'\n"+rest), table+rest)
	_, err := codexServer([]byte("mcp_servers = { b = { command = 'b' } }\n"), server)
	WantError(t, err, "codex mcp add")
	_, err = codexServer([]byte("[mcp_servers.understudy]\nurl = 'u'\n"), server)
	WantError(t, err, "by a URL")
	legacy := func(content []byte, s Server) ([]byte, error) {
		s.Env = map[string]string{"LOCAL_LLM_CONFIG": "/old.json"}
		return codexServer(content, s)
	}
	Equal(t, edited(t, legacy, ""), table+"env.LOCAL_LLM_CONFIG = \"/old.json\"\n")
}

func TestApplyKeepsTheLinkTheModeAndACopy(t *testing.T) {
	dir := Dir(t)
	Tree{"real": Executable + "old", "link": Link + "real"}.Write(t, dir)
	e := Edit{dir + "/link", []byte("old"), []byte("new")}
	backup, err := e.Apply()
	Check(t, err)
	WantTree(t, dir, Tree{"real": Executable + "new", "link": Link + "real", backup[len(dir)+1:]: Executable + "old"})
	Check(t, os.WriteFile(dir+"/real", []byte("theirs"), 0o600))
	_, err = e.Apply()
	WantError(t, err, "changed meanwhile")
}

func TestTheUsersFlagsAndWrappersStay(t *testing.T) {
	named := Server{Command: "new", Args: []string{"serve", "--config", "/new.yaml"}}
	for _, c := range []struct {
		server    Server
		old, want string
	}{
		{server, "old --config /strict.yaml serve", "/opt/a b/understudy --config /strict.yaml serve"},
		{server, "old --config=/strict.yaml --json serve", "/opt/a b/understudy --config=/strict.yaml --json serve"},
		{server, "env UNDERSTUDY_LOCKED=1 /bin/understudy serve", "env UNDERSTUDY_LOCKED=1 /bin/understudy serve"},
		{server, "docker run -i image serve", "docker run -i image serve"},
		{server, "node other-server.js", "/opt/a b/understudy serve"},
		{named, "old --json serve --config /old.yaml", "new --json serve --config /new.yaml"},
	} {
		words := strings.Fields(c.old)
		got, err := c.server.over(registered{Command: words[0], Args: words[1:]})
		Check(t, err)
		Equal(t, got.Command+" "+strings.Join(got.Args, " "), c.want)
	}
}

func TestThePatchShowsNoValueThatStays(t *testing.T) {
	for content, edit := range map[string]func([]byte, Server) ([]byte, error){
		`{"s":{"other":{"env":{"TOKEN":"SECRET"},"args":["--key=SECRET"]}}}`:                                 serverIn("s", false),
		"{\n \"s\": {\n  \"other\": {\"url\": \"https://u:SECRET@host\"} // SECRET\n }\n}":                   serverIn("s", false),
		`{"s":{"understudy":{"command":"old","env":{"TOKEN":"SECRET"},"args":["serve"]}}}`:                   serverIn("s", false),
		"[mcp_servers.other]\nenv = { TOKEN = 'SECRET' }":                                                    codexServer,
		"[mcp_servers.understudy]\ncommand = 'old'\nenv = { TOKEN = 'SECRET' }\n[mcp_servers.b]\nt='SECRET'": codexServer,
	} {
		patch := Edit{"file", []byte(content), []byte(edited(t, edit, content))}.Patch()
		if WantText(t, patch, server.Command); strings.Contains(patch, "SECRET") {
			t.Errorf("the patch shows a secret:\n%s", patch)
		}
	}
}

func TestCodexPassesTheServersVariablesOn(t *testing.T) {
	passing := func(content []byte, s Server) ([]byte, error) {
		s.Passed = []string{"GOCACHE", "OLLAMA_HOST"}
		return codexServer(content, s)
	}
	WantText(t, edited(t, passing, ""), "tool_timeout_sec = 300\n", `env_vars = ["GOCACHE","OLLAMA_HOST"]`)
	const theirs = "[mcp_servers.understudy]\ncommand = 'old'\ntool_timeout_sec = 900\nenv_vars = [\n  'OLLAMA_HOST', # mine\n]\n"
	WantText(t, edited(t, passing, theirs), "tool_timeout_sec = 900\nenv_vars = [\"GOCACHE\",\n  'OLLAMA_HOST', # mine\n]\n")
}

func TestVSCodeOverSSHReadsAnotherFile(t *testing.T) {
	home := Dir(t)
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	Tree{".vscode-server": Folder}.Write(t, home)
	clients, err := Clients()
	Check(t, err)
	edits, err := clients[len(clients)-1].Edits(server)
	Check(t, err)
	Equal(t, []any{len(edits), edits[0].Path}, []any{1, home + "/.vscode-server/data/User/mcp.json"})
}
