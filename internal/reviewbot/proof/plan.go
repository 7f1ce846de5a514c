package proof

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/text/lazy"
	"understudy/internal/text/outline"
)

// Plan says where the test of a source file goes, and how it starts. Once made, it reads no more of its Project.
type Plan struct {
	Path    string
	Runner  string   // as testrun calls it
	Compile []string // builds what the test needs and runs none of it, where that is worth keeping

	id          string
	language    *language
	head        string                   // the file's start, which loads the code
	imports     func(code string) string // what else it must load
	usage       string                   // how the project's code is called
	filter      string                   // that chooses the test
	qualifier   string                   // that a model may put before a name, though the test stands in that package
	namesRunner bool                     // the project's usual command may be of another runner
}

// PlanFor returns false for a language whose tests are not known. id has letters and digits, and sets the test apart.
func (p Project) PlanFor(source, function, id string) (_ Plan, known bool) {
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
	if plan.imports == nil {
		plan.imports = func(string) string { return "" }
	}
	plan.id, plan.filter, plan.usage = id, cmp.Or(plan.filter, plan.Path), p.usage(source, function)
	return plan, true
}

var (
	packageLine = lazy.Compile(`(?m)^package\s+[\w.]+;?`)
	goImport    = lazy.Compile(`(?m)^(?:import)?\s+"([\w./-]+)"$`)
	qualifier   = lazy.Compile(`(?:^|[^\w.])([a-z]\w*)\.[A-Z]`)
	usualInGo   = strings.Fields("bytes context encoding/json errors fmt io maps math os reflect regexp slices sort strconv strings testing time")
)

// planGo imports just what the test uses, as Go demands.
func (p Project) planGo(source, id string) Plan {
	content, known := p.Read(source), slices.Clone(usualInGo)
	for _, m := range goImport.FindAllStringSubmatch(content, -1) {
		known = slices.Insert(known, 0, m[1])
	}
	imports := func(code string) string {
		if parsed, err := outline.Parse("a.go", "package a\n"+code); err == nil {
			code = parsed.Code(0, strings.Count(code, "\n"))
		}
		var lines []string
		for _, m := range qualifier.FindAllStringSubmatch(code, -1) {
			if i := slices.IndexFunc(known, func(name string) bool { return path.Base(name) == m[1] }); i >= 0 {
				lines = append(lines, "\t\""+known[i]+"\"\n")
			}
		}
		return "\nimport (\n" + strings.Join(slices.Compact(slices.Sorted(slices.Values(lines))), "") + ")\n"
	}
	own := packageLine.FindString(content)
	return Plan{
		Path: path.Join(path.Dir(source), "finding_"+id+"_test.go"), Runner: "go", language: golang,
		Compile: []string{"go", "list", "-C", "./" + path.Dir(source), "-export", "-deps", ".", "testing", "testing/internal/testdeps"},
		head:    own + "\n", imports: imports, qualifier: strings.TrimSpace(strings.TrimPrefix(own, "package")),
	}
}

func (p Project) planPython(source, id string) Plan {
	top := path.Dir(source)
	for top != "." && p.has(path.Join(top, "__init__.py")) {
		top = path.Dir(top)
	}
	module := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(source, top+"/"), ".py"), "/__init__")
	outermost, _, _ := strings.Cut(module, "/")
	module = strings.ReplaceAll(module, "/", ".")
	defined := p.definitions(source)
	imports := func(code string) (lines string) { // a star leaves out what is private
		for _, d := range defined {
			if d.Parent == "" && strings.HasPrefix(d.Name, "_") && strings.Contains(code, d.Name+"(") {
				lines += "from " + module + " import " + d.Name + "\n"
			}
		}
		return lines
	}
	return Plan{
		Path: path.Join(p.testsFolder(source, top), "test_finding_"+id+".py"), Runner: "pytest", language: python,
		head: "import " + outermost + "\nfrom " + module + " import *\n", imports: imports,
	}
}

var crateName = lazy.Compile(`(?m)^name\s*=\s*"([\w-]+)"`)

func (p Project) planRust(source, id string) Plan {
	top := p.above(source, "Cargo.toml")
	plan := Plan{Path: path.Join(top, "tests", "finding_"+id+".rs"), Runner: "cargo", language: rust}
	plan.Compile = []string{"cargo", "test", "--no-run", "--manifest-path", "./" + path.Join(top, "Cargo.toml")}
	if name := crateName.FindStringSubmatch(p.Read(path.Join(top, "Cargo.toml"))); name != nil {
		plan.head = "use " + strings.ReplaceAll(name[1], "-", "_") + "::*;\n"
	}
	return plan
}

func (p Project) planJava(source, id string) Plan {
	class, build := "Finding"+id+"Test", path.Join(p.above(source, "pom.xml"), "pom.xml")
	plan := Plan{Path: path.Join(strings.Replace(path.Dir(source), "src/main/", "src/test/", 1), class+".java"), Runner: "maven", language: java, filter: class}
	for _, name := range []string{"build.gradle", "build.gradle.kts"} {
		if file := path.Join(p.above(source, name), name); !p.has(build) && p.has(file) {
			plan.Runner, build = "gradle", file
		}
	}
	annotation := "org.junit.Test"
	if strings.Contains(strings.ToLower(p.Read(build)+p.Read(path.Base(build))), "jupiter") {
		annotation = "org.junit.jupiter.api.Test"
	}
	plan.head = packageLine.FindString(p.Read(source)) + "\n\nimport java.util.*;\nimport " + annotation + ";\n"
	return plan
}

var (
	isModule  = lazy.Compile(`(?m)^(export|import)\s`)
	notInName = lazy.Compile(`^\d|\W`)
)

// planScript takes Node's own runner where the project has neither vitest nor jest.
func (p Project) planScript(source, id string) Plan {
	top, ext := p.above(source, "package.json"), path.Ext(source)
	content := p.Read(source)
	dir, hasImports := p.testsFolder(source, path.Dir(source)), isModule.MatchString(content)
	plan := Plan{Path: path.Join(dir, "finding-"+id+".test"+ext), Runner: "node", language: javascript, namesRunner: true}
	load := func(names, from string) string {
		if hasImports {
			return fmt.Sprintf("import %s from %s;\n", names, literal(from))
		}
		return fmt.Sprintf("const %s = require(%s);\n", strings.TrimPrefix(names, "* as "), literal(from))
	}
	manifest, runner := p.Read(path.Join(top, "package.json")), load("{ test }", "node:test")
	switch both := manifest + p.Read("package.json"); {
	case strings.Contains(both, `"vitest"`):
		plan.Runner, runner = "vitest", "import { test } from \"vitest\";\n"
	case strings.Contains(both, `"jest"`):
		plan.Runner, runner = "jest", ""
	}
	loadFile := func(name, file string) string {
		from, _ := filepath.Rel(dir, file) // both start at the top
		if from = strings.Replace("./"+filepath.ToSlash(from), "./../", "../", 1); plan.Runner != "node" && strings.HasPrefix(path.Ext(from), ".ts") {
			from = strings.TrimSuffix(from, path.Ext(from))
		}
		return load("* as "+name, from)
	}
	own := notInName.ReplaceAllString(strings.TrimSuffix(path.Base(source), ext), "_")
	plan.head = loadFile(own, source)
	var about struct{ Name, Main string }
	_ = json.Unmarshal([]byte(manifest), &about) // without it, the source alone is loaded
	if name, main := notInName.ReplaceAllString(path.Base(about.Name), "_"), path.Join(top, about.Main); about.Name != "" && name != own && p.has(main) {
		plan.head += loadFile(name, main)
	}
	plan.imports = func(code string) string {
		lines := runner + load("{ inspect }", "node:util")
		if strings.Contains(code, RecordPath) {
			lines += load("{ writeFileSync }", "node:fs")
		}
		if names := calledBare(content, code, plan.head+lines); len(names) > 0 {
			lines += fmt.Sprintf("const { %s } = %s;\n", strings.Join(names, ", "), own)
		}
		return lines
	}
	return plan
}

var (
	bareCall    = lazy.Compile(`(?:^|[^\w$.])([A-Za-z_$][\w$]*)\(`)
	declaration = lazy.Compile(`\b(?:function\*?|class|var|let|const)\s+([\w$]+)`)
	word        = lazy.Compile(`[\w$]+`)
	quoted      = lazy.Compile(`"[^"]*"`)
)

// calledBare returns the names that a script declares, and that some code calls as the script itself would, though loaded has no such name.
func calledBare(script, code, loaded string) (names []string) {
	isDeclared := map[string]bool{}
	for _, m := range declaration.FindAllStringSubmatch(script, -1) {
		isDeclared[m[1]] = true
	}
	taken := append(word.FindAllString(quoted.ReplaceAllString(loaded, ""), -1), "test")
	for _, m := range bareCall.FindAllStringSubmatch(code, -1) {
		if isDeclared[m[1]] && !slices.Contains(taken, m[1]) && !slices.Contains(names, m[1]) {
			names = append(names, m[1])
		}
	}
	return names
}
