package sandbox_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	. "understudy/internal/dev/testkit"
	"understudy/internal/sandbox/sandboxtest"
	"understudy/policy"
)

// TestSlowToolchains takes a small project of each kind from testdata. Its
// dependencies are installed on the host, as by its owner. Its tests must then
// pass in a container with no config, and stage nothing. So must a "limited" command with only
// the packages that it depends on, while a "lacking" one must fail with none.
func TestSlowToolchains(t *testing.T) {
	if os.Getenv("TEST_FETCH") == "" {
		Absent(t, "these install packages into your caches; TEST_FETCH=1 allows that")
	}
	projects, err := filepath.Glob("testdata/*.txtar")
	Check(t, err)
	for _, file := range projects {
		t.Run(filepath.Base(file), func(t *testing.T) {
			archive, err := txtar.ParseFile(file)
			Check(t, err)
			files := Tree{}
			for _, f := range archive.Files {
				files[f.Name] = string(f.Data)
			}
			p := sandboxtest.New(t, "sandbox: {env: [TEST_CONDA]}", files)
			for line := range strings.Lines(string(archive.Comment)) {
				switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key {
				case "needs":
					need(t, strings.Fields(value))
				case "prepare":
					Shell(t, p.Root, value)
				case "limited":
					passes(t, limitedTo(t, p, ReadTree(t, p.Root)), value)
				case "lacking":
					passes(t, limitedTo(t, p, nil), "! { "+value+"; }")
				default:
					passes(t, p, value)
				}
			}
		})
	}
}

// limitedTo returns the project with only the host's packages that some files lead to, as under review.
func limitedTo(t *testing.T, p *sandboxtest.Project, files Tree) *sandboxtest.Project {
	t.Helper()
	maps.DeleteFunc(files, func(name, _ string) bool { return !policy.IsManifest(name) })
	limited := *p
	limited.Scope = p.Scope.Limited(&policy.Dependencies{Manifests: files})
	return &limited
}

func passes(t *testing.T, p *sandboxtest.Project, script string) {
	t.Helper()
	result, err := p.Sandbox.Run(t.Context(), p.Scope, "test", sh(script))
	Check(t, err)
	if result.ExitCode != 0 || result.Change != nil {
		t.Fatalf("%s: exit code %d, staged %v\n%s\n%s\n%q", script, result.ExitCode, result.StagedOps, result.Stdout, result.Stderr, result.Hints)
	}
}

func need(t *testing.T, programs []string) {
	for _, program := range programs {
		if program != "conda" {
			NeedPrograms(t, program)
		} else if env := os.Getenv("TEST_CONDA"); env == "" {
			Absent(t, "TEST_CONDA names no conda environment with python, uv, pnpm, yarn, gradle and mise")
		} else {
			t.Setenv("PATH", env+"/bin:"+os.Getenv("PATH"))
		}
	}
}

func TestNodeUnderNvm(t *testing.T) {
	NeedPrograms(t, "node")
	home := Dir(t)
	bin := home + "/.nvm/versions/node/v1/bin"
	Tree{"tool": Link + "../lib/node_modules/tool/cli.js", "../lib/node_modules/tool/cli.js": Executable + "#!/usr/bin/env node\n" +
		`require("assert").match(process.execPath, /\.nvm/)`}.Write(t, bin)
	Shell(t, bin, `cp "$(command -v node)" .`)
	t.Setenv("HOME", home)
	t.Setenv("NVM_DIR", "")
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	passes(t, sandboxtest.New(t, "", nil), `tool`)
}
