package clientconfig

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// serverName is what a client calls understudy.
const serverName = "understudy"

// Server is how a client starts understudy.
type Server struct {
	Command string
	Args    []string
	Env     map[string]string // beside what the user has put there
	Passed  []string          // the variables that it reads, for a client that strips the rest
}

// registered is the entry that a client's config already has.
type registered struct {
	Command, URL string
	Args         []string
	Env          map[string]string
	// Codex's own. An item of Passed is a name, or a table.
	Passed      []any    `toml:"env_vars" json:"-"`
	ToolTimeout *float64 `toml:"tool_timeout_sec" json:"-"`
}

// over keeps the flags that the user gave the server, but for a config that is now named. An entry
// that starts it through another program, such as env or docker, stays as it is.
func (s Server) over(old registered) (Server, error) {
	if old.URL != "" {
		return s, errors.New("it already reaches understudy by a URL; remove that entry, to have one that starts it")
	}
	mentions := func(arg string) bool { return strings.Contains(arg, serverName) && !strings.HasPrefix(arg, "-") }
	args := withoutConfig(old.Args)
	at := slices.Index(args, "serve")
	switch {
	case slices.ContainsFunc(args, mentions), slices.ContainsFunc(args[:max(at, 0)], func(arg string) bool { return !strings.HasPrefix(arg, "-") }):
		return Server{Command: old.Command, Args: old.Args}, nil
	case at < 0:
	case len(s.Args) == 1 || slices.Contains(old.Args, s.Args[len(s.Args)-1]):
		s.Args = old.Args
	default:
		s.Args = append(args, s.Args[1:]...)
	}
	return s, nil
}

func withoutConfig(args []string) (rest []string) {
	for i := 0; i < len(args); i++ {
		if args[i] == "--config" {
			i++
		} else if !strings.HasPrefix(args[i], "--config=") {
			rest = append(rest, args[i])
		}
	}
	return rest
}

func (r registered) starts(s Server) bool {
	for name, value := range s.Env {
		if r.Env[name] != value {
			return false
		}
	}
	return r.Command == s.Command && slices.Equal(r.Args, s.Args)
}

// Client is an MCP client, with its config for all of the user's projects.
type Client struct {
	Name, Label string

	program, folder string // either shows that it is installed
	files           []file
}

type file struct {
	path string
	edit func(content []byte, s Server) ([]byte, error)
}

// Clients returns those that understudy can register with.
func Clients() ([]Client, error) {
	home, err := os.UserHomeDir()
	settings, settingsErr := os.UserConfigDir()
	if err = cmp.Or(err, settingsErr); err != nil {
		return nil, err
	}
	devin := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "devin")
	claude := filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json")
	codex, cursor, code := cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")), filepath.Join(home, ".cursor"), filepath.Join(settings, "Code", "User")
	codeFiles := []file{{filepath.Join(code, "mcp.json"), serverIn("servers", true)}}
	if remote := filepath.Join(home, ".vscode-server"); exists(remote) { // a window over WSL or SSH reads this one
		if !exists(code) {
			code, codeFiles = remote, nil
		}
		codeFiles = append(codeFiles, file{filepath.Join(remote, "data", "User", "mcp.json"), serverIn("servers", true)})
	}
	return []Client{
		{"claude", "Claude Code", "claude", claude, []file{{claude, serverIn("mcpServers", true)}}},
		{"codex", "Codex", "codex", codex, []file{{filepath.Join(codex, "config.toml"), codexServer}}},
		{"cursor", "Cursor", "cursor", cursor, []file{{filepath.Join(cursor, "mcp.json"), serverIn("mcpServers", false)}}},
		{"devin", "Devin", "devin", devin, []file{{filepath.Join(devin, "mcp_config.json"), serverIn("mcpServers", false)}, {filepath.Join(devin, "config.json"), devinPermissions}}},
		{"vscode", "VS Code", "code", code, codeFiles},
	}, nil
}

// Installed reports whether the user seems to have the client.
func (c Client) Installed() bool {
	_, noProgram := exec.LookPath(c.program)
	return exists(c.folder) || noProgram == nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Edits returns what registers the server. It writes nothing.
func (c Client) Edits(s Server) (edits []Edit, err error) {
	for _, f := range c.files {
		e := Edit{Path: f.path}
		if e.Old, err = readIfAny(f.path); err == nil {
			e.New, err = f.edit(e.Old, s)
		}
		if err != nil {
			return nil, fmt.Errorf("%s was left as it is: %w", f.path, err)
		}
		edits = append(edits, e)
	}
	return edits, nil
}

// serverIn leaves alone what the user has added to the server's entry, such as env.
func serverIn(section string, typed bool) func([]byte, Server) ([]byte, error) {
	return func(content []byte, s Server) ([]byte, error) {
		return editJSON(content, func(top *object) {
			entry := top.child(section).child(serverName)
			var old registered
			decode(&hujson.Value{Value: entry.node}, &old)
			s, err := s.over(old)
			if top.doc.err = cmp.Or(top.doc.err, err); typed {
				entry.set("type", "stdio")
			}
			entry.set("command", s.Command)
			entry.set("args", s.Args)
			for _, name := range slices.Sorted(maps.Keys(s.Env)) {
				entry.child("env").set(name, s.Env[name])
			}
		})
	}
}

// Devin runs the tools of allow unasked.
var devinLists = [][2]string{
	{"allow", `chat complete summarize extract classify map_files run_local_agent list_models get_system_resources list_staged get_diff discard_write
		get_usage_stats list_dynamic_tools get_command_whitelist get_job list_jobs control_job get_server_info propose_write propose_edit recommend_model
		list_commits revert_write search_models list_model_tags wait
		run_command run_tests find_tool call_tool`},
	{"ask", `commit_write set_write_mode pull_model download_model delete_model prune_models register_tool unregister_tool update_command_whitelist
		unload_model uncommit_write verify_staged
		call_admin_tool`},
}

// devinPermissions adds no tool that the user has already put in a list, by its name or by a pattern.
func devinPermissions(content []byte, _ Server) ([]byte, error) {
	return editJSON(content, func(top *object) {
		for _, list := range devinLists {
			for tool := range strings.FieldsSeq(list[1]) {
				if name := "mcp__" + serverName + "__" + tool; !top.child("permissions").holds(name) {
					top.child("permissions").push(list[0], name)
				}
			}
		}
	})
}
