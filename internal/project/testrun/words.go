package testrun

import (
	"path"
	"slices"
	"strings"

	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

// word is one argument of a command, in argv or in a shell script.
type word struct {
	value   string
	source  string // as a script has it; "" if it is not from one
	expands bool   // a shell decides its value
}

type words []word

func literal(args ...string) words {
	w := make(words, len(args))
	for i, arg := range args {
		w[i].value = arg
	}
	return w
}

func (w words) values() []string {
	values := make([]string, len(w))
	for i, one := range w {
		values[i] = one.value
	}
	return values
}

// script writes the words for a shell.
func (w words) script() string {
	sources := make([]string, len(w))
	for i, one := range w {
		if sources[i] = one.source; one.source == "" {
			sources[i] = quoted(one.value)
		}
	}
	return strings.Join(sources, " ")
}

func quoted(arg string) string { return text.JoinCommand([]string{arg}) }

// count returns how often one of the flags is given, with or without a value.
func (w words) count(flags ...string) (n int) {
	for _, one := range w {
		if name, _, _ := strings.Cut(one.value, "="); slices.Contains(flags, name) {
			n++
		}
	}
	return n
}

func (w words) has(flags ...string) bool { return w.count(flags...) > 0 }

// at returns "" past the end.
func (w words) at(i int) string {
	if i < len(w) {
		return w[i].value
	}
	return ""
}

func (w words) insert(i int, args ...string) words {
	return slices.Concat(w[:i], literal(args...), w[i:])
}

// with adds arguments at the end, but before a "--".
func (w words) with(args ...string) words {
	if i := slices.Index(w.values(), "--"); i >= 0 {
		return w.insert(i, args...)
	}
	return w.insert(len(w), args...)
}

// ensure adds a flag that is not there yet.
func (w words) ensure(flag string, synonyms ...string) words {
	if name, _, _ := strings.Cut(flag, "="); w.has(append(synonyms, name)...) {
		return w
	}
	return w.with(flag)
}

// launchers start the program that is named next, after this subcommand if they have one.
var launchers = map[string]string{
	"env": "", "cross-env": "", "exec": "", "nice": "", "time": "", "timeout": "", "xvfb-run": "",
	"npx": "", "bunx": "", "c8": "", "nyc": "", "node": "", "npm": "exec", "pnpm": "exec", "yarn": "", "python": "",
	"uv": "run", "uvx": "", "poetry": "run", "pipenv": "run", "pdm": "run", "hatch": "run", "coverage": "run",
}

var (
	python          = lazy.Compile(`^python[\d.]*$`)
	launcherSetting = lazy.Compile(`^-|^\w+=|^[\d.]+[smh]?$`)
	launcherValue   = lazy.Compile(`^(-[WXpr]|--(with|package|python|group|extra|source|require|import|reporter))$`)
)

func programName(given string) string {
	return python.ReplaceAllString(strings.TrimSuffix(strings.TrimSuffix(path.Base(given), ".js"), ".mjs"), "python")
}

// launched returns where the command starts that w's program launches, or 0.
func (w words) launched() int {
	subcommand, launches := launchers[programName(w.at(0))]
	if !launches || subcommand != "" && w.at(1) != subcommand {
		return 0
	}
	i := 1
	if subcommand != "" {
		i++
	}
	for ; launcherSetting.MatchString(w.at(i)); i++ {
		if launcherValue.MatchString(w.at(i)) {
			i++
		}
	}
	if i >= len(w) {
		return 0
	}
	return i
}

// runner names the test runner that w's program is, or is "".
func (w words) runner() string {
	if w.has("--version", "--help", "-h", "--listTests", "--showConfig", "--collect-only", "--co", "--no-run", "--list") {
		return ""
	}
	switch name := programName(w.at(0)); {
	case name == "jest", name == "pytest", name == "mocha":
		return name
	case name == "vitest" && !slices.Contains([]string{"list", "bench", "init"}, w.at(1)):
		return name
	case name == "go" && w.at(1) == "test" && !w.has("-c", "-list", "-bench", "-fuzz"), name == "cargo" && w.at(1) == "test":
		return name
	case name == "react-scripts" && w.at(1) == "test":
		return "jest"
	case (name == "node" || name == "tsx") && slices.Contains(w.values(), "--test"):
		return "node"
	case name == "mvn", name == "mvnw":
		return "maven"
	case name == "gradle", name == "gradlew":
		return "gradle"
	}
	return ""
}
