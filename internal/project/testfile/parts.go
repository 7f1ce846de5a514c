package testfile

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

// PutBack returns a file as it is now, with the tests and runners' settings that it had. differs is false if it has them still.
func PutBack(name string, now, was []byte) (mixed []byte, differs bool) {
	var split func(string) (code, tests string)
	switch base := path.Base(name); {
	case base == "package.json":
		return putBackPackage(now, was)
	case base == "pyproject.toml", base == "setup.cfg":
		split = splitSections
	case path.Ext(base) == ".rs" && len(was) > 0:
		split = splitRust
	default:
		return now, false
	}
	code, testsNow := split(string(now))
	_, testsBefore := split(string(was))
	if text.Squeezed(testsNow) == text.Squeezed(testsBefore) {
		return now, false
	}
	return []byte(code + "\n" + testsBefore), true
}

// Splits reports whether PutBack can find anything in a file of that name.
func Splits(name string) bool { return RoleOf(name) == Manifest || path.Ext(name) == ".rs" }

type object map[string]json.RawMessage

// asObject gives an empty one for what is no object, which npm would refuse by itself.
func asObject(content []byte) object {
	var o object
	if json.Unmarshal(text.Decode(content), &o) != nil || o == nil {
		return object{}
	}
	return o
}

// restore gives o the value that key had, and reports whether that is another.
func (o object) restore(key string, was object) bool {
	var before, after bytes.Buffer
	_ = json.Compact(&before, was[key]) // an absent one stays empty
	_ = json.Compact(&after, o[key])
	if o[key] = was[key]; was[key] == nil {
		delete(o, key)
	}
	return before.String() != after.String()
}

func (o object) encode() []byte {
	encoded, _ := json.Marshal(o) // its values were read as JSON
	return encoded
}

var runnerKeys = []string{"jest", "vitest", "mocha", "ava", "tap", "nyc", "c8", "eslintConfig", "eslintIgnore"}

// putBackPackage leaves a new script, unless npm would run it with an old one.
func putBackPackage(now, was []byte) (mixed []byte, differs bool) {
	after, before := asObject(now), asObject(was)
	for _, key := range runnerKeys {
		differs = after.restore(key, before) || differs
	}
	scripts, old := asObject(after["scripts"]), asObject(before["scripts"])
	for name := range maps.Keys(old) {
		for _, key := range []string{name, "pre" + name, "post" + name} {
			differs = scripts.restore(key, old) || differs
		}
	}
	if !differs {
		return now, false
	}
	after["scripts"] = scripts.encode()
	return after.encode(), true
}

var (
	sectionHeader = lazy.Compile(`^\s*\[\[?\s*([\w"'][\w"'.:*\- ]*)\]\]?\s*([#;].*)?\s*$`)
	runnerSection = lazy.Compile(`^(tool$|(tool[.:])?(pytest|coverage|tox|testenv|poe|pdm\.scripts|hatch\.envs|mypy|ruff|flake8|pylint|pyright)\b)`)
	unquoted      = strings.NewReplacer(`"`, "", `'`, "", " ", "")
)

// splitSections parts a TOML or INI file by whom its sections are for.
func splitSections(content string) (code, tests string) {
	var rest, ofRunners strings.Builder
	into, atTop := &rest, true
	for line := range strings.Lines(content) {
		if header := sectionHeader.FindStringSubmatch(line); header != nil {
			if into, atTop = &rest, false; runnerSection.MatchString(unquoted.Replace(header[1])) {
				into = &ofRunners
			}
		} else if atTop && strings.HasPrefix(unquoted.Replace(line), "tool") {
			into = &ofRunners
		}
		into.WriteString(line)
	}
	return rest.String(), ofRunners.String()
}

var (
	rustToken = lazy.Compile(`//.*|(?s:/\*.*?\*/|r##".*?"##|r#".*?"#|\br"[^"]*"|"(?:\\.|[^"\\])*")|'(?:\\.|[^'\\])'|#!?\[|[\[\](){};]`)
	testMark  = lazy.Compile(`^#\[\s*(cfg\(\s*(all\(\s*)?test\b|(\w+::)*(rs)?test\b)`)
)

// splitRust takes out the items at the top of a file that are compiled only for its tests.
func splitRust(content string) (code, tests string) {
	var rest, ofTests strings.Builder
	start, depth, isTest := 0, 0, false
	for _, at := range rustToken.FindAllStringIndex(content, -1) {
		token := content[at[0]:at[1]]
		switch token {
		case "#[", "#![", "[", "(", "{":
			isTest = isTest || depth == 0 && testMark.MatchString(content[at[0]:])
			depth++
		case "]", ")", "}":
			depth--
		}
		endsInnerAttribute := token == "]" && strings.Contains(content[start:at[1]], "#![")
		if depth != 0 || token != ";" && token != "}" && !endsInnerAttribute || token == "}" && strings.HasPrefix(content[at[1]:], ";") {
			continue
		}
		if isTest {
			ofTests.WriteString(content[start:at[1]])
		} else {
			rest.WriteString(content[start:at[1]])
		}
		start, isTest = at[1], false
	}
	return rest.String() + content[start:], ofTests.String()
}

var doctest = lazy.Compile(`(?m)^[ \t]*>>> .*(?:\n[ \t]*(?:[^\s"']|["']{1,2}[^"'\n]).*)*`)

var exampleForms = map[string]*lazy.Regexp{
	".py": doctest, ".md": doctest, ".rst": doctest, ".txt": doctest,
	".rs": lazy.Compile("(?m)^[ \t]*//[/!] *```.*\n(?:[ \t]*//[/!].*\n)*?[ \t]*//[/!] *```"),
}

// HasExamples reports whether a runner may take tests from the comments of a file of that name.
func HasExamples(name string) bool { return exampleForms[path.Ext(name)] != nil }

// LostExamples reports whether one of the examples in a file's comments is gone, or rewritten.
func LostExamples(name string, now, was []byte) bool {
	form := exampleForms[path.Ext(name)]
	if form == nil {
		return false
	}
	left := text.Squeezed(strings.Join(form.FindAllString(string(now), -1), " ")) + " "
	return slices.ContainsFunc(form.FindAllString(string(was), -1), func(example string) bool {
		return !strings.Contains(left, text.Squeezed(example)+" ")
	})
}
