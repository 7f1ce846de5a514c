package web_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	. "understudy/internal/dev/testkit"
	"understudy/internal/model/modeltest"
)

type headers map[string]string

// ask sends the token, unless the headers have their own.
func (b *bed) ask(method, path, body string, more headers) (status int, said string, answered http.Header) {
	b.Helper()
	r, err := http.NewRequest(method, b.origin+path, strings.NewReader(body))
	Check(b, err)
	all := headers{"Authorization": "Bearer " + b.token, "Idempotency-Key": fmt.Sprint(time.Now().UnixNano())}
	maps.Copy(all, more)
	for name, value := range all {
		r.Header.Set(name, value)
	}
	r.Host = all["Host"]
	answer, err := http.DefaultClient.Do(r)
	Check(b, err)
	defer answer.Body.Close()
	content, err := io.ReadAll(answer.Body)
	Check(b, err)
	if answer.StatusCode == http.StatusAccepted {
		return b.ask(http.MethodGet, "/api/actions/"+all["Idempotency-Key"], "", nil)
	}
	return answer.StatusCode, string(content), answer.Header
}

func (b *bed) identityOf(id string) string {
	_, said, _ := b.ask(http.MethodGet, "/api/sheets/"+id, "", nil)
	var sheet struct{ Identity string }
	Check(b, json.Unmarshal([]byte(said), &sheet))
	return sheet.Identity
}

func (b *bed) firstFileOf(id string) string {
	return fmt.Sprintf(`{"seen":%q,"ticks":[{"file":0}]}`, b.identityOf(id))
}

func TestTheDoor(t *testing.T) {
	b := newBed(t, Tree{"a": "old\n"})
	id := b.stage("echo new > a")
	b.serve()
	commit, body := "/api/changes/"+id+"/commit", b.firstFileOf(id)
	_, port, _ := net.SplitHostPort(strings.TrimPrefix(b.origin, "http://"))
	for name, c := range map[string]struct {
		with headers
		want int
	}{
		"no token":         {headers{"Authorization": ""}, 401},
		"a wrong token":    {headers{"Authorization": "Bearer x"}, 401},
		"a cookie":         {headers{"Authorization": "", "Cookie": "token=" + b.token}, 401},
		"another port":     {headers{"Origin": "http://127.0.0.1:1"}, 403},
		"no origin at all": {headers{"Origin": "null"}, 403},
		"a rebound name":   {headers{"Host": "example.com:" + port, "Origin": "http://example.com:" + port}, 403},
		"another address":  {headers{"Host": "192.0.2.1:" + port}, 403},
	} {
		reading, _, _ := b.ask(http.MethodGet, "/api/changes", "", c.with)
		writing, _, answered := b.ask(http.MethodPost, commit, body, c.with)
		Equal(t, fmt.Sprint(name, reading, writing), fmt.Sprint(name, c.want, c.want))
		Equal(t, answered.Get("Access-Control-Allow-Origin")+answered.Get("Set-Cookie"), "")
	}
	for _, action := range []string{"commit", "discard", "check", "verify", "forget", "follow-up"} {
		status, _, _ := b.ask(http.MethodGet, "/api/changes/"+id+"/"+action, body, nil)
		Equal(t, status, http.StatusMethodNotAllowed)
	}
	_, shell, answered := b.ask(http.MethodGet, "/changes/"+id, "", headers{"Authorization": ""})
	WantText(t, answered.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'")
	Equal(t, strings.Contains(shell, b.token), false)
	for bad, why := range map[string]string{
		`{"ticks":[{"file":0}]}`:                           "nothing is ticked",
		`{"seen":"other","ticks":[{"file":0}]}`:            "no longer as it was shown",
		edited(body, `0}`, `7}`):                           "not in the change",
		edited(body, `0}`, `0,"parts":["9"]}`):             "no such hunk",
		edited(body, `"ticks"`, `"saw_pass":true,"ticks"`): "no longer holds",
		`{"seen":`:                       "not JSON",
		`"` + strings.Repeat("x", 4<<20): "past the limit",
	} {
		_, said, _ := b.ask(http.MethodPost, commit, bad, nil)
		WantText(t, said, why)
	}
	Equal(t, b.read("a"), "old\n")

	var twice sync.WaitGroup
	for range 2 {
		twice.Go(func() {
			status, _, _ := b.ask(http.MethodPost, commit, body, headers{"Idempotency-Key": "one click", "Origin": b.origin})
			Equal(t, status, http.StatusOK)
		})
	}
	twice.Wait()
	Equal(t, b.read("a"), "new\n")

	old := b.token
	b.stop()
	b.serve()
	status, _, _ := b.ask(http.MethodGet, "/api/changes", "", headers{"Authorization": "Bearer " + old})
	Equal(t, status, http.StatusUnauthorized)
	for _, address := range []string{"0.0.0.0:0", "example.com:80", "7000"} {
		said, err := b.command("ui", "--addr", address).CombinedOutput()
		WantError(t, err, "exit status 1")
		WantText(t, string(said), "not a loopback address")
	}
}

func TestTheBrowserIsGivenAKeyThatWorksOnce(t *testing.T) {
	b := newBed(t, nil)
	opened := filepath.Join(b.home, "opened")
	Check(t, os.WriteFile(filepath.Join(b.home, "xdg-open"), []byte("#!/bin/sh\nprintf %s \"$1\" > ~/part && mv ~/part ~/opened\n"), 0o755))
	b.env = append(b.env, "DISPLAY=:0", "PATH="+b.home+":"+os.Getenv("PATH"))
	b.serve()
	var url []byte
	for deadline := time.Now().Add(time.Minute); url == nil && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		url, _ = os.ReadFile(opened)
	}
	key := headers{"Authorization": "Bearer " + strings.TrimPrefix(string(url), b.origin+"/#launch=")}
	asToken, _, _ := b.ask(http.MethodGet, "/api/changes", "", key)
	_, token, _ := b.ask(http.MethodPost, "/launch", "", key)
	again, _, _ := b.ask(http.MethodPost, "/launch", "", key)
	Equal(t, []int{asToken, again}, []int{401, 401})
	Equal(t, token, `"`+b.token+"\"\n")
}

func TestAFileThatHasComeToBeDeniedIsNotServed(t *testing.T) {
	b := newBed(t, Tree{"notes": "old\n", "kept": "old\n"})
	b.model(write("notes", "the secret\n"), modeltest.Turn{Say: "Done."})
	staged := b.staged("run", "Write.", "--strategy", "loop", "--model", "able")
	committed := b.stage("echo the secret > kept")
	b.cli("commit", committed)
	b.serve()
	seen := "?seen=" + b.identityOf(staged)
	b.stop()

	Tree{".config/understudy/config.yaml": "deny_globs: [notes, kept]"}.Write(t, b.home)
	b.serve()
	for _, path := range []string{
		"changes/" + staged, "sheets/" + staged, "runs/" + staged, "sheets/commit_" + committed,
		"sheets/" + staged + "/0/hunks" + seen, "sheets/" + staged + "/0/lines" + seen + "&first=1&last=1", "sheets/" + staged + "/0/image" + seen,
	} {
		status, said, _ := b.ask(http.MethodGet, "/api/"+path, "", nil)
		Equal(t, fmt.Sprint(path, status, strings.Contains(said, "the secret")), fmt.Sprint(path, http.StatusForbidden, false))
	}
}

func TestSlowAPageThatASandboxPublishesGetsNothing(t *testing.T) {
	NeedPrograms(t, "/usr/bin/python3")
	b := newBed(t, Tree{"a": "old\n", "index.html": "<p>From the sandbox</p>"})
	id := b.stage("echo new > a")
	page := b.open("/changes/" + id)
	page.see(in("a", ".added"), "new")

	free, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	Check(t, free.Close())
	_, port, _ := net.SplitHostPort(free.Addr().String())
	shell := b.command("shell", "--publish", port, "--", "python3", "-m", "http.server", port, "--bind", "127.0.0.1")
	Check(t, shell.Start())
	closeShell := sync.OnceFunc(func() {
		Check(t, shell.Process.Signal(syscall.SIGTERM))
		_ = shell.Wait() // it exits as its program does
	})
	defer closeShell()
	other := page.another("about:blank")
	for deadline := time.Now().Add(time.Minute); chromedp.Do(other.ctx, chromedp.Navigate("http://127.0.0.1:"+port)) != nil && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
	}
	other.see("p", "From the sandbox")

	got := eval[[]string](other, `(async (origin, id, body) => {
		const tried = (promise) => promise.then((answer) => answer.text()).catch(() => "refused");
		const commit = origin + "/api/changes/" + id + "/commit";
		const frame = document.body.appendChild(Object.assign(document.createElement("iframe"), {src: origin + "/changes/" + id}));
		await new Promise((resolve) => (frame.onload = resolve));
		return [
			document.cookie + Object.keys(localStorage).join(),
			await tried(fetch(origin + "/api/changes", {credentials: "include"})),
			await tried(fetch(commit, {method: "POST", body, credentials: "include", mode: "no-cors"})),
			await tried(fetch(commit, {method: "POST", body, credentials: "include", headers: {"Idempotency-Key": "k"}})),
			String(frame.contentDocument),
		];
	})(%s, %s, %s)`, b.origin, id, b.firstFileOf(id))
	Equal(t, got, []string{"", "refused", "refused", "refused", "null"})
	Equal(t, b.read("a"), "old\n")

	closeShell()
	said, err := b.command("ui", "--addr", "127.0.0.1:"+port).CombinedOutput()
	WantError(t, err, "exit status 1")
	WantText(t, string(said), "a sandbox has published port "+port)
}
