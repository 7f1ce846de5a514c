package clientconfig

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"understudy/internal/state/output"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

var (
	codexHeading = lazy.Compile(`(?m)^[ \t]*\[mcp_servers\.["']?` + serverName + `["']?\].*\n`)
	codexPassed  = lazy.Compile(`(?m)^[ \t]*env_vars[ \t]*=[ \t]*\[`)
	anyHeading   = lazy.Compile(`(?m)^[ \t]*\[`)
)

// codexToolTimeout, in seconds, outlasts the longest `wait`. Older releases of Codex allow 60.
const codexToolTimeout = 300

// servesInCodex reports whether the server gets its variables, which Codex otherwise strips, and its time.
func (r registered) servesInCodex(s Server) bool {
	return len(s.Passed) == 0 || r.ToolTimeout != nil && len(r.lacks(s.Passed)) == 0
}

func (r registered) lacks(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(r.Passed, func(item any) bool { return item == name })
	})
}

// codexEntry returns understudy's entry, and all else that the file says.
func codexEntry(content []byte) (entry registered, rest map[string]any, err error) {
	var config struct {
		Servers map[string]registered `toml:"mcp_servers"`
	}
	content = text.Decode(content)
	err = cmp.Or(toml.Unmarshal(content, &rest), toml.Unmarshal(content, &config))
	if servers, ok := rest["mcp_servers"].(map[string]any); ok {
		if delete(servers, serverName); len(servers) == 0 {
			delete(rest, "mcp_servers")
		}
	}
	return config.Servers[serverName], rest, err
}

// codexServer edits lines, since no TOML library keeps comments, and then reads what it made.
func codexServer(content []byte, s Server) ([]byte, error) {
	before, rest, err := codexEntry(content)
	if err != nil {
		return nil, fmt.Errorf("it is not TOML in UTF-8: %w", err)
	}
	if s, err = s.over(before); err != nil || before.starts(s) && before.servesInCodex(s) {
		return content, err
	}
	eol, edited := "\n", bytes.Clone(content)
	if bytes.Contains(content, []byte("\r\n")) {
		eol = "\r\n"
	}
	line := func(key string, value any) []byte {
		written, _ := output.Marshal(value) // JSON's strings are TOML's too
		return fmt.Appendf(nil, "%s = %s%s", key, written, eol)
	}
	if len(edited) > 0 && !bytes.HasSuffix(edited, []byte("\n")) {
		edited = append(edited, eol...)
	}
	if !codexHeading.Match(edited) {
		if len(edited) > 0 {
			edited = append(edited, eol...)
		}
		edited = append(edited, "[mcp_servers."+serverName+"]"+eol...)
	}
	keys, stale := slices.Concat(line("command", s.Command), line("args", s.Args)), "command|args"
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		keys = append(keys, line("env."+name, s.Env[name])...)
		stale += "|" + regexp.QuoteMeta("env."+name)
	}
	if len(s.Passed) > 0 && before.ToolTimeout == nil {
		keys = append(keys, line("tool_timeout_sec", codexToolTimeout)...)
	}
	if len(s.Passed) > 0 && before.Passed == nil {
		keys = append(keys, line("env_vars", s.Passed)...)
	}
	start, end := codexHeading.FindIndex(edited)[1], len(edited)
	if next := anyHeading.FindIndex(edited[start:]); next != nil {
		end = start + next[0]
	}
	kept := regexp.MustCompile(`(?m)^[ \t]*(`+stale+`)[ \t]*=.*\n`).ReplaceAll(edited[start:end], nil)
	if list := codexPassed.FindIndex(kept); list != nil {
		for _, name := range slices.Backward(before.lacks(s.Passed)) {
			quoted, _ := output.Marshal(name)
			kept = slices.Insert(kept, list[1], append(quoted, ',')...)
		}
	}
	edited = slices.Concat(edited[:start], keys, kept, edited[end:])
	if after, restAfter, err := codexEntry(edited); err != nil || !after.starts(s) || !after.servesInCodex(s) || len(rest)+len(restAfter) > 0 && !reflect.DeepEqual(rest, restAfter) {
		return nil, errors.New("its mcp_servers has a form that is not edited here; run `codex mcp add " + serverName + " -- understudy serve`")
	}
	return edited, nil
}
