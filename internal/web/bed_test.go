package web_test

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/rogpeppe/go-internal/testscript"

	"understudy/executor/embedded"
	"understudy/internal/cli"
	"understudy/internal/dev/browser"
	. "understudy/internal/dev/testkit"
	"understudy/internal/model/modeltest"
)

func TestMain(m *testing.M) {
	embedded.Init()
	testscript.Main(m, map[string]func(){"understudy": func() { os.Exit(cli.Main()) }})
}

// bed is a project, and the real binary's page on it.
type bed struct {
	*testing.T
	dir, home string
	env       []string
	server    *exec.Cmd
	url       string // with the token
	origin    string
	token     string
}

func newBed(t *testing.T, files Tree) *bed {
	NeedContainers(t)
	top := Dir(t)
	b := &bed{T: t, dir: filepath.Join(top, "shop"), home: filepath.Join(top, "home")}
	Tree{"shop": Folder, "home": Folder}.Write(t, top)
	files.Write(t, b.dir)
	b.env = []string{"HOME=" + b.home, "PATH=/usr/bin:/bin", "DOCKER_HOST=unix://" + top + "/no-engine", "OLLAMA_HOST=127.0.0.1:1"}
	return b
}

func (b *bed) model(script ...modeltest.Turn) *modeltest.Server {
	models := modeltest.Start(script...)
	b.Cleanup(models.Close)
	b.env = append(b.env, "OLLAMA_HOST="+models.URL)
	return models
}

func (b *bed) command(args ...string) *exec.Cmd {
	cmd := exec.Command("understudy", args...)
	cmd.Dir, cmd.Env = b.dir, b.env
	return cmd
}

// cli returns both streams of a command that must succeed.
func (b *bed) cli(args ...string) string {
	b.Helper()
	out, err := b.command(args...).CombinedOutput()
	if err != nil {
		b.Fatalf("understudy %q: %v\n%s", args, err, out)
	}
	return string(out)
}

// staged returns the id of what a command stages, however that exits.
func (b *bed) staged(args ...string) string {
	b.Helper()
	cmd, said := b.command(append([]string{"--json"}, args...)...), new(strings.Builder)
	cmd.Stderr = said
	out, _ := cmd.Output()
	var result struct {
		ChangeID string `json:"change_id"`
	}
	if json.Unmarshal(out, &result) != nil || result.ChangeID == "" {
		b.Fatalf("understudy %q staged nothing:\n%s%s", args, out, said)
	}
	return result.ChangeID
}

func (b *bed) stage(script string) string {
	b.Helper()
	return b.staged("exec", "--", "sh", "-ec", script)
}

func (b *bed) read(name string) string { return ReadTree(b, b.dir)[name] }

func (b *bed) serve() {
	b.Helper()
	b.server = b.command("ui")
	out, err := b.server.StdoutPipe()
	Check(b, err)
	Check(b, b.server.Start())
	b.Cleanup(b.stop)
	line, err := bufio.NewReader(out).ReadString('\n')
	Check(b, err)
	b.url = strings.TrimSpace(line)
	b.origin, b.token, _ = strings.Cut(b.url, "/#token=")
}

func (b *bed) stop() {
	if b.server != nil {
		Check(b, b.server.Process.Signal(syscall.SIGINT))
		Check(b, b.server.Wait())
		b.server = nil
	}
}

// tab is a person at the page.
type tab struct {
	*bed
	ctx context.Context
}

// open starts the page and a browser, and goes to a path. An exception, or a breach of the page's policy, fails the test.
func (b *bed) open(path string) *tab {
	b.Helper()
	NeedPrograms(b, "chromium")
	b.serve()
	ctx, stop := browser.Start(context.Background())
	t, messages, read := &tab{b, ctx}, chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for m := range messages {
			if m.IsException() && strings.Contains(m.URL, "/page/") || m.Source == "security" && strings.HasPrefix(m.URL, b.origin) {
				b.Errorf("the page's console: %s", m)
			}
		}
	}()
	b.Cleanup(func() {
		stop()
		<-read
	})
	t.visit(b.origin + path + "#token=" + b.token)
	return t
}

// another opens a second tab of the same browser.
func (t *tab) another(url string) *tab {
	ctx, closeTab := chromedp.NewContext(t.ctx)
	t.Cleanup(closeTab)
	other := &tab{t.bed, ctx}
	other.visit(url)
	return other
}

func (t *tab) must(err error) {
	t.Helper()
	if err != nil {
		shown, _ := browser.Eval[string](t.ctx, "document.body.innerText")
		t.Fatalf("%v\nThe page shows:\n%s", err, shown)
	}
}

func (t *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	t.must(chromedp.Do(t.ctx, steps...))
}

func (t *tab) visit(url string) { t.Helper(); t.do(chromedp.Navigate(url)) }
func (t *tab) reload()          { t.Helper(); t.do(chromedp.Reload()) }
func (t *tab) keys(keys string) { t.Helper(); t.do(chromedp.KeyEvent(keys)) }

func (t *tab) see(selector, text string)  { t.Helper(); t.must(browser.See(t.ctx, selector, text)) }
func (t *tab) miss(selector, text string) { t.Helper(); t.must(browser.Miss(t.ctx, selector, text)) }

func (t *tab) click(selector, text string, options ...chromedp.MouseOption) {
	t.Helper()
	t.must(browser.Click(t.ctx, selector, text, options...))
}

func (t *tab) await(expression string) {
	t.Helper()
	t.must(browser.Await(t.ctx, expression))
}

func eval[T any](t *tab, expression string, args ...any) T {
	t.Helper()
	value, err := browser.Eval[T](t.ctx, expression, args...)
	t.must(err)
	return value
}

func (t *tab) texts(selector string) []string {
	t.Helper()
	return eval[[]string](t, `[...document.querySelectorAll(%s)].filter((e) => e.checkVisibility()).map((e) => e.value ?? e.textContent)`, selector)
}

// in narrows a selector to one file of the change.
func in(name, selector string) string { return `[data-name="` + name + `"] ` + selector }

// judge fails the test on what axe finds serious, and if the page is wider than its window. With PAGE_SHOTS set, it saves a picture there.
func (t *tab) judge(name string) {
	t.Helper()
	if dir := os.Getenv("PAGE_SHOTS"); dir != "" {
		picture, err := chromedp.Run(t.ctx, chromedp.CaptureScreenshot())
		Check(t, err)
		Check(t, os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o644))
	}
	axe, err := os.ReadFile(Judge(t, "lib/node_modules/axe-core/axe.min.js"))
	Check(t, err)
	eval[bool](t, "window.axe || "+"(() => {"+string(axe)+"\n})(); true")
	findings := eval[[]string](t, `axe.run({preload: false}).then((r) => r.violations.filter((v) => ["serious", "critical"].includes(v.impact))
		.flatMap((v) => v.nodes.slice(0, 3).map((n) => v.id + ": " + n.html.slice(0, 200) + " " + n.failureSummary)))`)
	for _, finding := range findings {
		t.Errorf("%s: %s", name, finding)
	}
	Equal(t, eval[int](t, "document.documentElement.scrollWidth - document.documentElement.clientWidth"), 0)
}
