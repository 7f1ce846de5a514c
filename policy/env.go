package policy

import (
	"maps"
	"slices"
	"strings"
)

// inherited lists the server's variables that a command always gets.
var inherited = []string{"PATH", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "TERM", "USER", "LOGNAME", "TZ", "XDG_CONFIG_HOME"}

// ChildEnv builds a command's environment from an allowlist and from extra,
// whose items are NAME, to pass the server's value on, or NAME=value. The
// variables named in secret are never passed on.
func ChildEnv(lookup func(string) (string, bool), extra, secret []string) []string {
	values := map[string]string{}
	for _, item := range slices.Concat(inherited, extra) {
		name, value, set := strings.Cut(item, "=")
		if !set && !slices.Contains(secret, name) {
			value, set = lookup(name)
		}
		if set {
			values[name] = value
		}
	}
	env := make([]string, 0, len(values))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env
}
