package gitrepo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Obeyed is where git on the host takes orders from. It errs towards too much: a value that another overrides counts too.
type Obeyed struct {
	Configs     []string // the files that its configs include, which need not exist
	HookFolders []string
	Commands    []string // for a shell, at the top of the work tree
}

// commandKeys hold a command, in any section but alias, where every key does.
var commandKeys = []string{
	"fsmonitor", "editor", "pager", "askpass", "sshcommand", "helper", "program",
	"clean", "smudge", "process", "textconv", "command", "external", "driver", "cmd",
}

// Obeys reads the repository's configs and the user's.
func (r Repo) Obeys() Obeyed {
	o := Obeyed{HookFolders: []string{filepath.Join(r.CommonDir, "hooks")}}
	todo := append(userConfigs(), "/etc/gitconfig", os.Getenv("GIT_CONFIG_GLOBAL"),
		filepath.Join(r.CommonDir, "config"), filepath.Join(r.GitDir, "config.worktree"))
	for ; len(todo) > 0 && len(o.Configs) < maxIncludes; todo = todo[1:] {
		real, err := filepath.EvalSymlinks(todo[0])
		if err != nil || !filepath.IsAbs(real) {
			continue
		}
		for _, one := range readConfig(real) {
			switch section, key, value := one.section, one.key, one.value; {
			case strings.HasPrefix(section, "include") && key == "path":
				if file := pathIn(filepath.Dir(todo[0]), value); !slices.Contains(o.Configs, file) {
					o.Configs, todo = append(o.Configs, file), append(todo, file)
				}
			case section == "core" && key == "hookspath":
				o.HookFolders = append(o.HookFolders, pathIn(r.Top, value))
			case section == "alias" || slices.Contains(commandKeys, key):
				o.Commands = append(o.Commands, value)
			}
		}
	}
	return o
}

const maxIncludes = 100

// pathIn reads a path in a config.
func pathIn(dir, value string) string {
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		home, _ := os.UserHomeDir()
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(value) {
		return filepath.Clean(value)
	}
	return filepath.Join(dir, value)
}
