package proof

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/project/testfile"
	"understudy/internal/text/lazy"
	"understudy/internal/text/outline"
)

// Project is the head, as far as a plan depends on it. Its names start at the top, and have slashes.
type Project struct {
	Files []string
	Read  func(name string) string // "" for one that cannot be read
}

// Plan says where the test of a source file goes, and how it starts.
type Plan struct {
	Path   string
	Runner string // as testrun calls it

	language    string // of a fence
	head        string // the file, up to its test
	example     string // the test, with no body
	filter      string // that chooses it
	namesRunner bool   // the project's usual command may be of another runner
}

// PlanFor returns false for a language whose tests are not known. id sets the file apart from others.
func (p Project) PlanFor(source, id string) (_ Plan, known bool) {
	var plan Plan
	switch ext := path.Ext(source); {
	case ext == ".go":
		plan = p.planGo(source, id)
	case ext == ".py":
		plan = p.planPython(source, id)
	case ext == ".rs":
		plan = p.planRust(source, id)
	case ext == ".java":
		plan = p.planJava(source, id)
	case outline.SameLanguage(source, "a.js"):
		plan = p.planScript(source, id)
	default:
		return plan, false
	}
	plan.filter = cmp.Or(plan.filter, plan.Path)
	return plan, true
}

var (
	packageLine = lazy.Compile(`(?m)^package\s+[\w.]+;?`)
	crateName   = lazy.Compile(`(?m)^name\s*=\s*"([\w-]+)"`)
	isModule    = lazy.Compile(`(?m)^(export|import)\s`)
)

func (p Project) planGo(source, id string) Plan {
	return Plan{
		Path: path.Join(path.Dir(source), "finding_"+id+"_test.go"), Runner: "go", language: "go",
		head:    packageLine.FindString(p.Read(source)) + "\n\nimport \"testing\"\n",
		example: "func TestFinding" + id + "(t *testing.T) {\n\t...\n}\n",
	}
}

func (p Project) planPython(source, id string) Plan {
	top := path.Dir(source)
	for top != "." && p.has(path.Join(top, "__init__.py")) {
		top = path.Dir(top)
	}
	module := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(source, top+"/"), ".py"), "/__init__")
	head := "import pytest\n"
	if outermost, _, isInPackage := strings.Cut(module, "/"); isInPackage {
		head += "import " + outermost + "\n"
	}
	return Plan{
		Path: path.Join(p.testsFolder(source, top), "test_finding_"+id+".py"), Runner: "pytest", language: "python",
		head:    head + "from " + strings.ReplaceAll(module, "/", ".") + " import *\n",
		example: "def test_finding_" + id + "():\n    ...\n",
	}
}

func (p Project) planRust(source, id string) Plan {
	top := p.above(source, "Cargo.toml")
	var head string
	if name := crateName.FindStringSubmatch(p.Read(path.Join(top, "Cargo.toml"))); name != nil {
		head = "use " + strings.ReplaceAll(name[1], "-", "_") + "::*;\n"
	}
	return Plan{
		Path: path.Join(top, "tests", "finding_"+id+".rs"), Runner: "cargo", language: "rust",
		head: head, example: "#[test]\nfn finding_" + id + "() {\n    ...\n}\n",
	}
}

func (p Project) planJava(source, id string) Plan {
	class, build := "Finding"+id+"Test", path.Join(p.above(source, "pom.xml"), "pom.xml")
	plan := Plan{
		Path: path.Join(strings.Replace(path.Dir(source), "src/main/", "src/test/", 1), class+".java"), Runner: "maven", language: "java", filter: class,
		example: "public class " + class + " {\n    @Test\n    public void finding" + id + "() {\n        ...\n    }\n}\n",
	}
	for _, name := range []string{"build.gradle", "build.gradle.kts"} {
		if file := path.Join(p.above(source, name), name); !p.has(build) && p.has(file) {
			plan.Runner, build = "gradle", file
		}
	}
	imports := "import org.junit.Test;\nimport static org.junit.Assert.*;\n"
	if strings.Contains(strings.ToLower(p.Read(build)), "jupiter") {
		imports = "import org.junit.jupiter.api.Test;\nimport static org.junit.jupiter.api.Assertions.*;\n"
	}
	plan.head = packageLine.FindString(p.Read(source)) + "\n\n" + imports
	return plan
}

// planScript takes Node's own runner where the project has neither vitest nor jest.
func (p Project) planScript(source, id string) Plan {
	top, ext := p.above(source, "package.json"), path.Ext(source)
	dir := p.testsFolder(source, path.Dir(source))
	plan := Plan{
		Path: path.Join(dir, "finding-"+id+".test"+ext), Runner: "node", language: "js", namesRunner: true,
		example: "test('finding " + id + "', () => {\n  ...\n});\n",
	}
	hasImports := isModule.MatchString(p.Read(source))
	load := func(name, from string) string {
		if hasImports {
			return fmt.Sprintf("import %s from '%s';\n", name, from)
		}
		return fmt.Sprintf("const %s = require('%s');\n", strings.TrimPrefix(name, "* as "), from)
	}
	switch manifests := p.Read(path.Join(top, "package.json")) + p.Read("package.json"); {
	case strings.Contains(manifests, `"vitest"`):
		plan.Runner, plan.head = "vitest", "import { test } from 'vitest';\n"
	case strings.Contains(manifests, `"jest"`):
		plan.Runner = "jest"
	default:
		plan.head = load("{ test }", "node:test")
	}
	from, _ := filepath.Rel(dir, source) // both start at the top
	from = "./" + filepath.ToSlash(from)
	if plan.Runner != "node" && strings.HasPrefix(ext, ".ts") {
		from = strings.TrimSuffix(from, ext)
	}
	name := notInName.ReplaceAllString(strings.TrimSuffix(path.Base(source), ext), "_")
	plan.head += load("assert", "node:assert") + load("* as "+name, strings.Replace(from, "./../", "../", 1))
	return plan
}

var notInName = lazy.Compile(`^\d|\W`)

func (p Project) has(name string) bool { return slices.Contains(p.Files, name) }

// above returns the nearest folder over a file that has a manifest, or else the top.
func (p Project) above(file, manifest string) string {
	dir := path.Dir(file)
	for dir != "." && !p.has(path.Join(dir, manifest)) {
		dir = path.Dir(dir)
	}
	return dir
}

// testsFolder returns the folder of the test whose path is most like the source's, and otherwise usual.
func (p Project) testsFolder(source, usual string) string {
	stem := strings.TrimSuffix(path.Base(source), path.Ext(source))
	best, most := usual, 0
	for _, file := range p.Files {
		if !testfile.IsNamedAsTest(file) || !outline.SameLanguage(file, source) {
			continue
		}
		likeness := 1
		for dir := path.Dir(source); dir != "."; dir = path.Dir(dir) {
			if strings.HasPrefix(file, dir+"/") {
				likeness += 2
			}
		}
		if strings.Contains(path.Base(file), stem) {
			likeness++
		}
		if likeness > most {
			best, most = path.Dir(file), likeness
		}
	}
	return best
}

// complete gives a model's code the start of the file, which models tend to leave out.
func (p Plan) complete(code string) string {
	if p.Runner == "go" {
		return p.spliced(code)
	}
	var lacking strings.Builder
	for line := range strings.Lines(p.head) {
		if !strings.Contains(code, strings.TrimSpace(line)) && !declaresAgain(code, line) {
			lacking.WriteString(line)
		}
	}
	if p.language == "java" && packageLine.MatchString(code) { // nothing may come before that
		return code
	}
	return lacking.String() + code
}

var declaration = lazy.Compile(`^(?:const|import) (?:\{ |\* as )?(\w+)[ }]+(?:=|from) `)

// declaresAgain reports whether code has its own declaration of what a line of JavaScript loads.
func declaresAgain(code, line string) bool {
	name := declaration.FindStringSubmatch(line)
	if name == nil {
		return false
	}
	for own := range strings.Lines(code) {
		names, _, _ := strings.Cut(strings.Replace(own, " from ", "=", 1), "=")
		words := notInName.Split(names, -1)
		if slices.Contains([]string{"const", "let", "var", "import"}, words[0]) && slices.Contains(words, name[1]) {
			return true
		}
	}
	return false
}

// spliced leaves out the imports that the test does not use, which Go refuses.
func (p Plan) spliced(code string) string {
	file, err := outline.Parse(p.Path, p.head)
	if err != nil {
		return code
	}
	isTest := func(name string) bool { return strings.HasPrefix(name, "Test") }
	whole, err := file.Splice(code, outline.Intent{Asked: isTest})
	if err != nil {
		return code
	}
	return whole
}
