package testrun

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"understudy/internal/config"
	"understudy/internal/sandbox"
)

// manifest is a package.json.
type manifest struct {
	Scripts                       map[string]json.RawMessage // some put lists of comments there
	Dependencies, DevDependencies map[string]json.RawMessage
}

// readManifest gives an empty one where there is none.
func readManifest(ctx context.Context, session *sandbox.Session, dir string) (m manifest, err error) {
	file := path.Join(dir, "package.json")
	if info, err := session.Stat(ctx, file); errors.Is(err, fs.ErrNotExist) || err == nil && info.Type == "" {
		return m, nil
	}
	content, _, err := session.ReadText(ctx, file)
	if err != nil {
		return m, err
	}
	if err := json.Unmarshal([]byte(content), &m); err != nil {
		return m, fmt.Errorf("%s is not valid: %w", session.Show(file), err)
	}
	return m, nil
}

func (m manifest) script(name string) (script string) {
	if json.Unmarshal(m.Scripts[name], &script) != nil || strings.Contains(script, "no test specified") {
		return ""
	}
	return strings.TrimSpace(script)
}

func (m manifest) needs(name string) bool {
	return m.Dependencies[name] != nil || m.DevDependencies[name] != nil
}

// scriptCall is a command that runs a script of package.json.
type scriptCall struct {
	manager, dir, name string
	args               words // for the script
}

// parseScriptCall knows only the flags that leave it clear which script is run.
func parseScriptCall(dir string, w words) (c scriptCall, ok bool) {
	c = scriptCall{manager: programName(w.at(0)), dir: dir}
	if !slices.Contains([]string{"npm", "pnpm", "yarn"}, c.manager) || slices.ContainsFunc(w, func(one word) bool { return one.expands }) {
		return c, false
	}
	for i := 1; i < len(w); i++ {
		switch arg := w.at(i); {
		case c.name != "" && c.manager != "npm":
			c.args = append(c.args, w[i])
		case arg == "--":
			c.args = append(c.args, w[i+1:]...)
			i = len(w)
		case slices.Contains([]string{"--prefix", "-C", "--dir", "--cwd"}, arg) && i+1 < len(w):
			i++
			c.dir = folderAfter(c.dir, w[i:i+1])
		case slices.Contains([]string{"-s", "--silent", "--if-present"}, arg), c.name == "" && (arg == "run" || arg == "run-script"):
		case strings.HasPrefix(arg, "-"):
			return c, false
		case c.name != "":
			c.args = append(c.args, w[i])
		case arg == "t" && i == 1:
			c.name = "test"
		default:
			c.name = arg
		}
	}
	return c, c.name != "" && c.dir != ""
}

// packageScript rewrites the script that w runs, and those that run before and after it.
func (a *asker) packageScript(ctx context.Context, at place, w words) (_ words, isOne bool) {
	c, ok := parseScriptCall(at.dir, w)
	if !ok {
		return nil, false
	}
	m, err := readManifest(ctx, a.session, c.dir)
	settings, _, _ := a.session.ReadText(ctx, path.Join(c.dir, ".npmrc"))
	if err != nil || m.script(c.name) == "" || strings.Contains(settings, "script-shell") {
		return nil, false
	}
	at.dir = c.dir
	main := strings.TrimSpace(m.script(c.name) + " " + c.args.script())
	if c.manager == "yarn" {
		return a.byArguments(ctx, at, w, main), true
	}
	cases, first := "", len(a.calls)
	for _, event := range []string{"pre" + c.name, c.name, "post" + c.name} {
		script := m.script(event)
		if event == c.name {
			script = main
		} else if script == "" {
			continue
		}
		a.follow(first)
		if rewritten := a.script(ctx, at, script); rewritten != script {
			cases += fmt.Sprintf("%s) exec sh -c %s ;;\n", quoted(event), quoted(rewritten))
		}
	}
	if cases == "" {
		return w, true
	}
	flag := map[string]string{"npm": "--script-shell=", "pnpm": "--config.script-shell="}[c.manager]
	return w.insert(1, flag+a.help(".sh", fmt.Sprintf(scriptShell, cases))), true
}

// scriptShell stands in for the shell of a package's scripts, and runs each as it was rewritten.
const scriptShell = `#!/bin/sh
unset npm_config_script_shell
case $npm_lifecycle_event in
%sesac
exec sh "$@"
`

// byArguments is for Yarn, whose shell cannot be replaced. It serves where all that is added comes at the script's end.
func (a *asker) byArguments(ctx context.Context, at place, w words, script string) words {
	trial := *a
	trial.calls, trial.helpers = slices.Clone(a.calls), slices.Clip(a.helpers)
	added, atEnd := strings.CutPrefix(trial.script(ctx, at, script), script)
	args, err := config.SplitCommand(added)
	if a.others = true; !atEnd || err != nil {
		return w
	}
	*a = trial
	a.others = true // yarn may run a script before and after
	return slices.Concat(w, literal(args...))
}
