//go:build linux

package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	. "understudy/internal/dev/testclient"
	"understudy/internal/dev/testkit"
	"understudy/internal/model/modeltest"
	"understudy/internal/text"
)

const (
	memoryCap = 1 << 30
	timeCap   = "15" // seconds
)

// excess is input past a limit, for a tool or, with no tool, for the standard input of a server.
type excess struct {
	what, tool, input string
	want              string       // in the refusal
	files             testkit.Tree // in the project
	huge              string       // a file of 100 GB, which is all a hole
	config            string
}

// numbered repeats format 100,000 times, with a count in place of #.
func numbered(format string) string {
	var b strings.Builder
	for i := range 100_000 {
		b.WriteString(strings.ReplaceAll(format, "#", fmt.Sprint(i)))
	}
	return b.String()
}

func excesses() []excess {
	repeat, run := strings.Repeat, `{"argv":`+shell("touch a")+`}`
	git := func(name, content string) testkit.Tree {
		return testkit.Tree{".git/HEAD": "ref: refs/heads/main\n", ".git/objects": testkit.Folder, ".git/refs": testkit.Folder, name: content}
	}
	doubling, aliases := "", "a0: &a0 [x, x]\n"
	for i := range 60 {
		doubling += fmt.Sprintf(`"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]},`, i, i+1)
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	return []excess{
		{what: "a line of 100 MB", input: repeat("x", 100e6) + "\n", want: "limit"},
		{what: "arguments of 100 MB", tool: "compress", input: `{"content":"` + repeat("x", 100e6) + `"}`, want: "max_read_bytes"},
		{what: "arguments nested a million deep", tool: "run_command", input: `{"argv":` + repeat("[", 1e6) + repeat("]", 1e6) + `}`, want: "depth"},
		{what: "a path of a million folders", tool: "summarize", input: `{"path":"` + repeat("a/", 1e6) + `"}`, want: "4096"},
		{what: "100,000 paths", tool: "summarize", input: `{"paths":[` + numbered(`"f#",`) + `"f"]}`, want: "500"},
		{what: "a glob with 2^100 spellings", tool: "summarize", input: `{"glob":"` + repeat("{a,b}", 100) + `"}`, want: "1000 globs"},
		{what: "100,000 globs", tool: "run_local_agent", input: `{"task":"t","write_globs":[` + numbered(`"f#",`) + `"f"]}`, want: "10000"},
		{what: "a search for a million characters", tool: "search_codebase", input: `{"query":"` + repeat("a", 1e6) + `"}`, want: "500"},
		{what: "a schema of 10 MB", tool: "extract", input: `{"text":"t","instruction":"i","schema":{"title":"` + repeat("a", 10e6) + `"}}`, want: "limit"},
		{what: "a schema with 2^60 paths", tool: "extract", input: `{"text":"t","instruction":"i","schema":{"$ref":"#/$defs/d0","$defs":{` + doubling + `"d60":{}}}}`, want: "$ref"},
		{what: "a file of 100 GB", tool: "summarize", input: `{"path":"big"}`, huge: "big", want: "max_read_bytes"},
		{what: "a file of 20 million lines", tool: "summarize", input: `{"path":"big"}`, files: testkit.Tree{"big": repeat("a\n", 20e6)}, want: "limit of 4000000 lines"},
		{what: "a staged file of 100 GB", tool: "run_command", input: `{"argv":` + shell("truncate -s 100G big") + `}`, want: "max_read_bytes"},
		{what: "Markdown nested a million deep", tool: "render_pdf", input: `{"markdown_path":"a.md","output_path":"a.pdf"}`, files: testkit.Tree{"a.md": repeat(">", 1e6)}, want: "nest"},
		{what: "a SKILL.md of 100 GB", tool: "find_skills", input: `{"query":"a"}`, huge: "a/SKILL.md", want: "SKILL.md"},
		{what: "a git index of 100 GB", tool: "run_command", input: run, files: git(".env", "a"), huge: ".git/index", want: "limit"},
		{what: "a git config of 100,000 keys", tool: "run_command", input: run, files: git(".git/config", "[a]\n"+numbered("k#=1\n")), want: "limit"},
		{what: "a .gitignore of 100 GB", tool: "run_command", input: run, huge: ".gitignore", want: "limit"},
		{what: "a config of 100 MB", tool: "list_staged", input: "{}", config: "#" + repeat("a", 100e6), want: "16MiB"},
		{what: "a config of 100,000 keys", tool: "list_staged", input: "{}", config: numbered("k#: 1\n"), want: "1000 keys"},
		{what: "a config with 2^60 aliases", tool: "list_staged", input: "{}", config: "tests: {}\n" + aliases, want: "unknown key"},
	}
}

// soakLimits wants each excess to be named, by a process that has little memory and time.
func soakLimits(p project) {
	models := modeltest.Answering(scriptedModel)
	defer models.Close()
	fmt.Printf("| refused, within %d MiB and %s s | after |\n|---|---|\n", memoryCap>>20, timeCap)
	failed := 0
	for _, e := range excesses() {
		Check(os.RemoveAll(p.root))
		testkit.Tree{".": testkit.Folder, filepath.Dir(e.huge): testkit.Folder}.Write(fatal{}, p.root)
		if e.files.Write(fatal{}, p.root); e.huge != "" {
			Check(Run(p.root, "truncate", "-s", "100G", e.huge))
		}
		p.configure(e.config)
		args := []string{"call", e.tool, "-"}
		if e.tool == "" {
			args = []string{"serve"}
		}
		cmd := exec.Command("timeout", append([]string{"-sKILL", timeCap, "prlimit", fmt.Sprint("--data=", memoryCap)}, p.command(args...).Args...)...)
		cmd.Dir, cmd.Stdin, cmd.Env = p.root, strings.NewReader(e.input), append(os.Environ(), "OLLAMA_HOST="+models.URL)
		began := time.Now()
		said, _ := cmd.CombinedOutput() // some refusals are part of a result
		fmt.Printf("| %s | %d ms |\n", e.what, time.Since(began).Milliseconds())
		if code := cmd.ProcessState.ExitCode(); code != 0 && code != 1 || !strings.Contains(string(said), e.want) {
			log.Printf("exit code %d, and no %q in: %s", code, e.want, text.Shorten(string(said), 1000))
			failed++
		}
	}
	testkit.Equal(fatal{}, failed, 0)
}
