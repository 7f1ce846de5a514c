package mcp

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tiktoken-go/tokenizer"

	"understudy/internal/agent"
	"understudy/internal/app"
	"understudy/internal/change"
	. "understudy/internal/dev/testkit"
	"understudy/internal/model/modeltest"
	"understudy/internal/reading"
	"understudy/internal/state/output"
	"understudy/internal/state/usage"
)

// plain calls a tool that answers in text.
func (s session) plain(name, arguments string) string {
	s.Helper()
	result, err := s.CallTool(s.Context(), &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
	Check(s, err)
	text := result.Content[0].(*sdk.TextContent).Text
	if result.IsError || result.StructuredContent != nil {
		s.Fatalf("%s: %s", name, text)
	}
	return text
}

func changeIn(said string) string {
	return regexp.MustCompile(`change_id (\w+)`).FindStringSubmatch(said)[1]
}

func TestALongLogComesBackShortAndIsCounted(t *testing.T) {
	var log strings.Builder
	line := func(i int) string {
		return fmt.Sprintf("ERROR the worker could not reach the database at db.internal, and gave up on order %d", i)
	}
	for i := 0; log.Len() < 200_000; i++ {
		log.WriteString(line(i) + "\n")
	}
	longest := fmt.Sprintf(`{"quotes":[{"line":1,"quote":%q},{"line":1,"quote":%q},{"line":1,"quote":%q}],"answer":%q}`,
		line(10), line(11), line(12), strings.Repeat("The database was down, so orders failed. ", 15)[:590])
	var script []modeltest.Turn
	for range 20 {
		script = append(script, modeltest.Turn{Say: longest})
	}
	server, _ := newServer(t, Tree{"ci.log": log.String()}, script...)
	s := connect(t, server, newClient(), "")
	_, err := s.ListTools(t.Context(), nil)
	Check(t, err)
	before := resultOf[usage.Report](s, "get_usage_stats", `{}`)
	Equal(t, before.Net.TokensSaved < -1000 && before.Net.Estimate, true)

	said, _ := s.try("summarize", `{"path":"ci.log"}`)
	codec, err := tokenizer.Get(tokenizer.O200kBase)
	Check(t, err)
	tokens, err := codec.Count(said)
	Check(t, err)
	if t.Log(tokens, " tokens"); tokens >= 500 {
		t.Fatal(said)
	}
	var result reading.Summaries
	Check(t, json.Unmarshal([]byte(said), &result))
	calls, after := result.Summaries[0].Usage.LLMCalls, resultOf[usage.Report](s, "get_usage_stats", `{"days":1}`)
	Equal(t, after.Stats.ByTool["summarize"], usage.Totals{Calls: 1, PromptTokens: 100 * calls, CompletionTokens: 10 * calls, DelegatedBytes: int64(log.Len()), SentBytes: int64(len(said))})
	Equal(t, after.Net.TokensSaved, int64(log.Len())/4-after.Stats.SentBytes/4)
}

func TestMapFiles(t *testing.T) {
	server, p := newServer(t, Tree{"a.txt": "old\r\n", "b.txt": "\x00", "c.txt": "same\n", "d.txt": "cut\n", "e.txt": "past the cap\n"},
		modeltest.Turn{Say: "```\nnew\n```"}, modeltest.Turn{Say: "```\nsame\n```"}, modeltest.Turn{Say: "cu", CutOff: true}, modeltest.Turn{Say: `It says a.txt:5 "new".`})
	s := connect(t, server, newClient(), "")
	got := resultOf[agent.Rewritten](s, "map_files", `{"glob":"*.txt","instruction":"Renew.","output":"stage_writes","max_files":4,"concurrency":1}`)
	Equal(t, []any{got.FilesProcessed, got.FilesCapped, len(got.StagedOps), got.Results[0].StagedOp, got.Results[2].Unchanged, got.Unfinished},
		[]any{4, true, 1, got.StagedOps[0].ID, true, "2 of 4 files failed"})
	WantText(t, got.Results[1].Error+got.Results[3].Error, "binary", "cut off")
	WantText(t, resultOf[app.Diff](s, "get_diff", `{"op_id":"`+got.ChangeID+`"}`).Diff, "-old\r\n+new\r\n")
	Equal(t, ReadTree(t, p.Root)["a.txt"], "old\r\n")

	report := resultOf[reading.Mapped](s, "map_files", `{"glob":"[ab].txt","instruction":"What?","on":"`+got.ChangeID+`"}`)
	Equal(t, report.Results[0].Result, `It says a.txt:1 "new".`)
	WantText(t, report.Results[1].Error, "binary")
	s.refused("map_files", `{"glob":"*.go","instruction":"x"}`, "no file matches")
	s.refused("map_files", `{"glob":"*","instruction":"x","concurrency":5}`, "concurrency")
}

func TestMapFilesDoesEveryFileOrNone(t *testing.T) {
	server, p := newServerWith(t, "limits: {max_map_files: 2}", Tree{"a.txt": "a\n", "b.txt": "b\n", "c.txt": Link + "real/c", "real/c": "c\n"},
		modeltest.Turn{Say: "```\nnew\n```"}, modeltest.Turn{Say: "```\nnew\n```"})
	s := connect(t, server, newClient(), "")
	const renew = `{"instruction":"Renew.","output":"stage_writes",`
	s.refused("map_files", renew+`"glob":"*.txt"}`, "3 files match", "limits.max_map_files")
	Equal(t, resultOf[agent.Rewritten](s, "map_files", renew+`"glob":"*.txt","max_files":1}`).Unfinished, "only 1 of the 3 files that match were done")

	_, err := p.Changes.Commit(t.Context(), p.Scope, change.CommitRequest{ID: resultOf[agent.Rewritten](s, "map_files", renew+`"glob":"c.*"}`).ChangeID})
	Check(t, err)
	WantTree(t, p.Root, Tree{"a.txt": "a\n", "b.txt": "b\n", "c.txt": Link + "real/c", "real/c": "new\n"})
}

func TestLocalLLM(t *testing.T) {
	var root string
	server, p := newServerWith(t, "auto_commit: [local_llm]", Tree{"a.log": "one\ntwo words\n", "old.md": "old", "dir.md": Folder, "link.md": Link + "old.md", "hard.md": "", ".gitignore": "out\n"},
		modeltest.Turn{Say: `See a.log:1 "two words" and a.log:1 "three".`}, modeltest.Turn{Say: "```markdown\n# Draft\n```"}, modeltest.Turn{Say: "half", CutOff: true},
		modeltest.Turn{Say: "late", Before: func() { Tree{"race.md": "mine"}.Write(t, root) }}, modeltest.Turn{Say: strings.Repeat("long ", 9000)})
	root = p.Root
	Check(t, os.Link(root+"/hard.md", root+"/other"))
	s := connect(t, server, newClient(), "")
	for path, why := range map[string]string{
		"a.py": ".md or .txt", "old.md": "overwrite", "dir.md": "not a regular file", "link.md": "symlink", "hard.md": "hard links", "../a.md": "outside the roots",
		"Claude.MD": "obey", "x/requirements-dev.txt": "obey", ".github/a.md": "dot-folder", ".git/a.md": "dot-folder", ".a.md": "dotfile", "secrets/a.md": "denied", "a.log/a.md": "not a directory",
	} {
		s.refused("local_llm", `{"instruction":"x","output_path":"`+path+`"}`, "local-worker error: output_path", why)
	}
	WantText(t, s.plain("local_llm", `{"instruction":"What?","paths":["a.log","gone"],"model":"plain"}`),
		"[plain | ", "14 bytes of 1 file in 1 part | read whole | 1 of 2 quotes found, the rest unverified]\n[not read: ", `a.log:2 "two words" and a.log:1 "three" [quote not found].`)
	s.refused("local_llm", `{"instruction":"Draft.","paths":["a.log","gone"],"output_path":"new.md"}`, "gone does not exist")
	said := s.plain("local_llm", `{"instruction":"Draft.","paths":["old.md"],"output_path":"out/new.md"}`)
	WantText(t, said, "unverified]\nWrote 8 chars to "+root+"/out/new.md")
	s.refused("local_llm", `{"instruction":"x","output_path":"old.md","overwrite":true}`, "nothing was staged", "cut off")
	WantText(t, s.plain("local_llm", `{"instruction":"x","output_path":"race.md"}`), "Staged 5 chars", "conflict")
	tree := ReadTree(t, root)
	Equal(t, []string{tree["out/new.md"], tree["old.md"], tree["race.md"]}, []string{"# Draft\n", "old", "mine"})
	WantText(t, s.plain("local_llm", `{"instruction":"Go on."}`), "get_output has them under id out_")
}

func TestRenderPDF(t *testing.T) {
	NeedPrograms(t, "chromium", "pdftotext", "pdfinfo")
	markdown := "\ufeff# Größe Привет\n\n| part | count |\n|---|--:|\n| bolts | 12 |\n\n```go\nif a < b {}\n```\n\n" +
		"<script>document.write('r' + 'an')</script>\n\nAn <iframe src=\"file:///etc/passwd\"> inline. ![logo](file:///etc/passwd)\n"
	server, p := newServer(t, Tree{"notes.md": strings.ReplaceAll(markdown, "\n", "\r\n"), ".env": "SECRET"})
	s := connect(t, server, newClient(), "")
	said := s.plain("render_pdf", `{"markdown_path":"notes.md","output_path":"out/notes.pdf","title":"</title><b>Q3"}`)
	WantText(t, said, "Staged ", p.Root+"/out/notes.pdf", "Not shown: 1 image")
	Equal(t, len(ReadTree(t, p.Root)), 2)
	committed, err := p.Changes.Commit(t.Context(), p.Scope, change.CommitRequest{ID: changeIn(said)})
	Check(t, err)
	Equal(t, committed.Files, 1)
	printed := strings.Join(strings.Fields(Shell(t, p.Root, `pdftotext -layout out/notes.pdf -; pdfinfo out/notes.pdf`)), " ")
	WantText(t, printed, "Größe Привет part count bolts 12 if a < b {}", "<script>document.write('r' + 'an')</script>", `<iframe src="file:///etc/passwd">`, "Title: </title><b>Q3", "Pages: 1")

	s.refused("render_pdf", `{"markdown_path":"notes.md","output_path":"out/notes.pdf"}`, "overwrite")
	s.refused("render_pdf", `{"markdown_path":"notes.md","output_path":"a.md"}`, ".pdf")
	s.refused("render_pdf", `{"markdown_path":".env","output_path":"a.pdf"}`, "denied")
	resultOf[whitelistUpdated](s, "update_command_whitelist", `{"add":[{"name":"ln"}]}`)
	on := `,"on":"` + resultOf[change.Receipt](s, "run_command", `{"argv":["ln","-s","/etc","etc"]}`).ChangeID + `"}`
	s.refused("render_pdf", `{"markdown_path":"etc/passwd","output_path":"a.pdf"`+on, "outside the roots")
	s.refused("summarize", `{"glob":"etc/*"`+on, "outside the roots")
	server, _ = newServerWith(t, "pdf: {browser: no-browser}", Tree{"a.md": "a"})
	connect(t, server, newClient(), "").refused("render_pdf", `{"markdown_path":"a.md","output_path":"a.pdf"}`, "no browser", "pdf.browser")
}

func TestLocalStatusAndChat(t *testing.T) {
	server, p := newServer(t, nil, modeltest.Turn{Say: "pong", CutOff: true})
	s := connect(t, server, newClient(), "")
	WantText(t, s.plain("local_status", `{}`), "Ollama 0.0.1 at ", "plain (0B)", "Loaded: able (75% on GPU)", "16384", p.Root)
	Equal(t, s.plain("local_chat", `{"prompt":"ping"}`), "[local | able | 110 tokens | cut off by max_tokens]\npong")
	s.refused("local_chat", `{"prompt":"ping","model":"none"}`, "ERROR: ", "no model")
}

func TestWhatWasCompressedComesBack(t *testing.T) {
	server, _ := newServer(t, nil)
	s, content := connect(t, server, newClient(), ""), strings.Repeat("\x1b[33mwaiting for the lock\x1b[0m\r\n", 2000)
	arguments, err := json.Marshal(compressArgs{Content: content, Reversible: true})
	Check(t, err)
	got := resultOf[compressed](s, "compress", string(arguments))
	Equal(t, got.Data, "waiting for the lock\n[1999 more of this line]\n")
	var back string
	for page := (output.Page{}); back == "" || page.NextOffset != 0; back += page.Text {
		page = resultOf[output.Page](s, "get_output", fmt.Sprintf(`{"id":%q,"offset":%d}`, *got.ReversibleKey, page.NextOffset))
	}
	Equal(t, back, content)
}

func TestPrompts(t *testing.T) {
	server, _ := newServer(t, nil)
	s := connect(t, server, newClient(), "")
	get := func(name string, arguments map[string]string) string {
		result, err := s.GetPrompt(t.Context(), &sdk.GetPromptParams{Name: name, Arguments: arguments})
		if err != nil {
			return err.Error()
		}
		return result.Messages[0].Content.(*sdk.TextContent).Text
	}
	WantText(t, get("delegate", map[string]string{"task": `Say "hi"`, "files": "a b.go, c.go"}), "run_local_agent", `{"task":"Say \"hi\"","files":["a b.go","c.go"]}`)
	WantText(t, get("cheap_summary", map[string]string{"path": "ci.log", "focus": "errors"}), "summarize", `{"path":"ci.log","instruction":"errors"}`)
	WantText(t, get("cheap_summary", nil), "needs the argument path")
}
