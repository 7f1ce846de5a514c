package obeyed

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/text/lazy"
)

// form is the way in which a file names the files that it brings in.
type form int

const (
	none         form = iota
	instructions      // for an agent, with @path
	script            // in a shell's language, unless its name or its first line says otherwise
	settings          // whose commands run on the host
	pipeline          // whose commands run in CI, as the tests do; only what it includes counts
	requirements
	cmake
)

var hostSettings = []string{"settings.json", "settings.local.json", "mcp.json", "hooks.json", "config.toml", "devcontainer.json", "tasks.json"}

// formOf goes by a protected file's path. Of a dot-folder that no known program obeys, only links are followed.
func formOf(file string, inUnknownFolder bool) form {
	name, dir := strings.ToLower(filepath.Base(file)), strings.ToLower(filepath.ToSlash(filepath.Dir(file)))
	switch {
	case inUnknownFolder, strings.HasSuffix(name, "ignore"):
		return none
	case path.Ext(name) == ".md", path.Ext(name) == ".mdc", strings.HasSuffix(name, "rules"):
		return instructions
	case path.Ext(name) == ".txt":
		return formOfImport(file)
	case strings.Contains(name, "-ci.") || strings.Contains(name, "pipelines.") || name == ".travis.yml" || strings.Contains(dir, "/.github/"):
		return pipeline
	case name == "jenkinsfile", strings.HasSuffix(dir, "/.vscode") && !slices.Contains(hostSettings, name):
		return none
	}
	return formOfImport(file)
}

func formOfImport(file string) form {
	switch name := strings.ToLower(filepath.Base(file)); path.Ext(name) {
	case ".md", ".mdc":
		return instructions
	case ".json", ".jsonc", ".yaml", ".yml", ".toml", ".code-workspace":
		return settings
	case ".cmake":
		return cmake
	case ".txt", ".in":
		if name == "cmakelists.txt" {
			return cmake
		}
		return requirements
	}
	return script
}

// value is that of a key in JSON, YAML or TOML: a list in brackets, or the rest of the line and any items below it.
const value = `["']?\s*[:=]\s*(\[[^\]]*\]|[^\n]*(?:\n[ \t]*-[^\n:]*(?m:$))*)`

var (
	mention     = lazy.Compile(`(?:^|[\s(])@([\w.~/][^\s)]*)`)
	requirement = lazy.Compile(`(?m)^\s*(?:-r|-c|--requirement|--constraint)[ =]*(\S+)`)
	cmakeFile   = lazy.Compile(`(?i)\binclude\s*\(\s*"?([^\s")]+)`)
	jsModule    = lazy.Compile(`\b(?:require|import|from|extends)\b[\s(:\[]*["'](\.\.?/[^"']+)["']`)
	pyModule    = lazy.Compile(`(?m)^\s*(?:from|import)\s+\.?([\w.]+)`)
	included    = lazy.Compile(`(?i)\b(?:extends|include|local|imports?|instructions|rules)` + value)
	command     = lazy.Compile(`(?i)\b(?:\w*command|cmd|entry|run|\w*helper)["']?\s*[:=]\s*("(?:[^"\\]|\\.)*"|\[[^\]]*\]|[^\n]*)(?:[\s,]*["']?args` + value + `)?`)
	word        = lazy.Compile(`[^\s"',\[\]{}]+`)
	// startingFolder is whatever a script works out to put before a path.
	startingFolder = lazy.Compile("(\\$\\((?:[^()]|\\([^()]*\\))*\\)|\\$\\{[^}]*\\}|\\$\\w+|`[^`]*`)[\"'\\\\]*/")
	separator      = lazy.Compile("[\n;&|(){}`]")
)

func captures(re *lazy.Regexp, content string) (all []string) {
	for _, match := range re.FindAllStringSubmatch(content, -1) {
		all = append(all, strings.Join(match[1:], " "))
	}
	return all
}

// importsOf errs towards too many names: one that is no file protects nothing.
func importsOf(f form, file, content string) (names []string) {
	content = startingFolder.ReplaceAllString(content, "./")
	switch f {
	case instructions:
		for _, name := range captures(mention, content) {
			names = append(names, name, strings.TrimRight(name, ".,;:!?*`"))
		}
	case requirements:
		return captures(requirement, content)
	case cmake:
		for _, name := range captures(cmakeFile, content) {
			names = append(names, name, name+".cmake", "cmake/"+name+".cmake")
		}
	case settings, pipeline:
		return importsOfSettings(f, file, content)
	case script:
		return importsOfScript(file, content)
	}
	return names
}

var listMarks = strings.NewReplacer(`\"`, "", "[", " ", "]", " ", ",", " ", "\n", " ")

func importsOfSettings(f form, file, content string) (names []string) {
	for _, list := range captures(included, content) {
		for _, name := range word.FindAllString(list, -1) {
			names = append(names, name, strings.TrimPrefix(name, "/")) // GitLab's start with a slash
		}
	}
	if f == pipeline || filepath.Base(file) == "tasks.json" && !strings.Contains(content, "folderOpen") { // a person starts those
		return names
	}
	for _, line := range captures(command, content) {
		names = append(names, commandsIn(listMarks.Replace(line))...)
	}
	return names
}

func importsOfScript(file, content string) (names []string) {
	first, _, _ := strings.Cut(content, "\n")
	is := func(interpreter string, types ...string) bool {
		return strings.HasPrefix(first, "#!") && strings.Contains(first, interpreter) || slices.Contains(types, filepath.Ext(file))
	}
	switch {
	case is("node", ".js", ".cjs", ".mjs", ".ts"):
		for _, name := range captures(jsModule, content) {
			names = append(names, name, name+".js", name+".cjs", name+".mjs", name+".ts", name+".json", name+"/index.js")
		}
	case is("python", ".py"):
		for _, module := range captures(pyModule, content) {
			name := strings.ReplaceAll(module, ".", "/")
			names = append(names, name+".py", name+"/__init__.py")
		}
	case strings.HasPrefix(first, "{"):
		return importsOfSettings(settings, file, content)
	default:
		return commandsIn(content)
	}
	return names
}

var (
	// wrappers go before a command.
	wrappers = strings.Fields(`if then elif else do while until ! exec env time nice command xargs npx bunx uv poetry pipenv run - source_up`)
	// readers run the file that is their first argument.
	readers = strings.Fields(`. source source_env source_env_if_exists dotenv dotenv_if_exists
		sh bash zsh dash python python3 node tsx ts-node deno bun ruby perl php pwsh go`)
)

var quotes = strings.NewReplacer(`"`, "", "'", "", "\\\n", " ")

// commandsIn returns the files that a shell would run or read in.
func commandsIn(lines string) (names []string) {
	lines = quotes.Replace(startingFolder.ReplaceAllString(lines, "./"))
	for _, line := range separator.Split(lines, -1) {
		reading := false
		for w := range strings.FieldsSeq(strings.TrimPrefix(line, "!")) {
			if slices.Contains(readers, path.Base(w)) {
				reading = true
			}
			if reading && strings.HasPrefix(w, "-") || slices.Contains(wrappers, w) || slices.Contains(readers, path.Base(w)) || strings.Contains(w, "=") {
				continue
			}
			if !strings.HasPrefix(w, "#") && (reading || strings.Contains(w, "/")) {
				names = append(names, w)
			}
			break
		}
	}
	return names
}
