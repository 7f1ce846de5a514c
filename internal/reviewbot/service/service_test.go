package service

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"understudy/internal/config"
	. "understudy/internal/dev/testkit"
	"understudy/internal/forge"
	"understudy/internal/forge/forgetest"
	"understudy/internal/project/clones"
	"understudy/internal/reviewbot"
	"understudy/internal/state"
)

const secret = "a secret of some length"

// bed is a service for o/r and o/s on a GitHub. Its reviews last until the test ends them.
type bed struct {
	*testing.T
	github  *forgetest.Pulls
	options Options
	origin  string // the folder of the repositories
	url     string
	stop    func()
	started chan review
}

type review struct {
	Job
	what      string // the pull request's file
	cancelled <-chan struct{}
	end       chan<- struct{}
}

func newBed(t *testing.T) *bed {
	NeedPrograms(t, "git")
	b := &bed{T: t, github: forgetest.StartPulls(), origin: Dir(t), started: make(chan review, 10)}
	t.Cleanup(b.github.Close)
	Shell(t, b.origin, "mkdir o && git init -q -b main o/r.git && git -C o/r.git commit -q --allow-empty -m base && ln -s r.git o/s.git && ln -s r.git o/t.git")
	t.Setenv("GITHUB_API_URL", b.github.URL)
	t.Setenv("GITHUB_TOKEN", forgetest.Token)
	dir := Dir(t)
	client, err := forge.Connect(t.Context(), Scope(t, dir))
	Check(t, err)
	pulls, err := clones.NewPulls(Scope(t, dir), "file://"+b.origin, "", dir)
	Check(t, err)
	db, err := state.Open(t.Context(), Dir(t))
	Check(t, err)
	t.Cleanup(func() { Check(t, db.Close()) })
	settings := config.Review{Repos: []config.ReviewRepo{{Name: "o/r"}, {Name: "o/s"}, {Name: "o/t"}}, MaxReviews: 2, MaxPerRepo: 1, Dir: dir, Secret: secret}
	b.options = Options{Settings: settings, DB: db, Site: client.Site(""), Clones: pulls, Log: slog.New(slog.NewTextHandler(t.Output(), nil)), Review: b.review}
	b.start()
	return b
}

func (b *bed) start() {
	s, err := Open(b.Context(), b.options)
	Check(b, err)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	Check(b, err)
	ctx, cancel := context.WithCancel(b.Context())
	served := make(chan error)
	go func() { served <- s.Serve(ctx, l, config.HTTP{MaxBodyBytes: 2000, Token: "token"}) }()
	b.url, b.stop = "http://"+l.Addr().String(), sync.OnceFunc(func() {
		cancel()
		Check(b, <-served)
		s.Close()
	})
	b.Cleanup(b.stop)
}

func (b *bed) review(ctx context.Context, job Job) (*reviewbot.Report, error) {
	what, _ := os.ReadFile(job.Dir + "/what")
	head, err := os.ReadFile(job.Dir + "/.git/HEAD")
	end := make(chan struct{})
	b.started <- review{job, strings.TrimSpace(string(what)), ctx.Done(), end}
	select {
	case <-end:
		return &reviewbot.Report{Status: reviewbot.Clean, Head: strings.TrimSpace(string(head))}, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// push gives a pull request a new head, and returns that and its webhook's body.
func (b *bed) push(repo string, number int, what string) (head, body string) {
	head = strings.TrimSpace(Shell(b, b.origin+"/o/r.git",
		`git checkout -q --detach main && echo "$1" >what && git add what && git commit -qm "$1" && git update-ref "refs/pull/$2/head" HEAD && git rev-parse HEAD`, what, fmt.Sprint(number)))
	b.github.Lock()
	defer b.github.Unlock()
	if b.github.ByNumber[number] == nil {
		b.github.ByNumber[number] = &forgetest.Pull{}
	}
	b.github.ByNumber[number].Head = head
	return head, fmt.Sprintf(`{"action":"synchronize","repository":{"full_name":%q},"pull_request":{"number":%d,"head":{"sha":%q},"base":{"ref":"main"}}}`, repo, number, head)
}

func (b *bed) request(method, path, body string, headers ...string) string {
	req, err := http.NewRequest(method, b.url+path, strings.NewReader(body))
	Check(b, err)
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	answer, err := http.DefaultClient.Do(req)
	Check(b, err)
	defer answer.Body.Close()
	said, err := io.ReadAll(answer.Body)
	Check(b, err)
	return fmt.Sprint(answer.StatusCode, " ", strings.TrimSpace(string(said)))
}

func sign(secret, body string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return fmt.Sprintf("sha256=%x", mac.Sum(nil))
}

func (b *bed) deliver(event, body string) string {
	return b.request("POST", "/webhook", body, "X-GitHub-Event", event, "X-Hub-Signature-256", sign(secret, body))
}

func (b *bed) announce(repo string, number int, what string) (head string) {
	head, body := b.push(repo, number, what)
	Equal(b, b.deliver("pull_request", body), "202 queued")
	return head
}

func (b *bed) next() review {
	b.Helper()
	select {
	case r := <-b.started:
		return r
	case <-time.After(time.Minute):
		b.Fatal("no review starts")
		return review{}
	}
}

// settle waits until nothing is queued, and returns a commit's states, the oldest first.
func (b *bed) settle(commit string) (states []string) {
	b.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if open, err := (queue{b.options.DB}).length(b.Context()); err == nil && open == 0 {
			break
		} else if time.Now().After(deadline) {
			b.Fatalf("%d reviews stay open: %v", open, err)
		}
	}
	b.github.Lock()
	defer b.github.Unlock()
	for _, status := range slices.Backward(b.github.Statuses[commit]) {
		states = append(states, status.GetState())
	}
	return states
}

func TestOnlySignedWebhooksOfListedRepositoriesCount(t *testing.T) {
	b := newBed(t)
	_, body := b.push("o/r", 1, "one")
	WantText(t, b.request("POST", "/webhook", body, "X-GitHub-Event", "pull_request"), "401 ")
	WantText(t, b.request("POST", "/webhook", "not JSON", "X-Hub-Signature-256", sign("another", "not JSON")), "401 ")
	WantText(t, b.deliver("pull_request", body+strings.Repeat(" ", 2000)), "413 ")
	WantText(t, b.deliver("pull_request", "payload=%7B"), "400 ", "application/json")
	WantText(t, b.deliver("pull_request", strings.Replace(body, "o/r", "o/other", 1)), "403 ", "o/other")
	Equal(t, b.deliver("ping", `{"zen":"Hello"}`), "202 ignored")
	Equal(t, len(b.settle(""))+len(b.started), 0)

	Equal(t, []string{b.request("GET", "/healthz", ""), b.request("GET", "/readyz", "")}, []string{"200 ok", "200 ok"})
	WantText(t, b.request("GET", "/metrics", ""), "401 ")
	WantText(t, b.request("GET", "/metrics", "", "Authorization", "Bearer token"), `understudy_webhooks_total{outcome="forged"} 2`, "understudy_reviews_open 0")
	_, err := Open(t.Context(), b.options)
	WantError(t, err, "another `review serve`")
}

func TestANewerPushCancelsTheOlderReviewAndARepeatAddsNone(t *testing.T) {
	b := newBed(t)
	older := b.announce("O/R", 1, "older")
	first := b.next()
	newer, body := b.push("o/r", 1, "newer")
	Equal(t, []string{b.deliver("pull_request", body), b.deliver("pull_request", body)}, []string{"202 queued", "202 repeated"})
	<-first.cancelled
	second := b.next()
	close(second.end)
	Equal(t, []string{first.what, second.what}, []string{"older", "newer"})
	Equal(t, [][]string{b.settle(older), b.settle(newer)}, [][]string{{"pending", "error"}, {"pending", "success"}})
	Equal(t, b.deliver("pull_request", strings.Replace(body, "synchronize", "edited", 1)), "202 repeated")
	Equal(t, len(b.github.ByNumber[1].Comments), 1)
}

func TestTheHeadIsReviewedWhateverAWebhookSaysOrFailsTo(t *testing.T) {
	b := newBed(t)
	_, late := b.push("o/r", 1, "older")
	b.push("o/r", 1, "newer")
	Equal(t, b.deliver("pull_request", late), "202 queued")
	first := b.next()
	unannounced, _ := b.push("o/r", 1, "newest")
	close(first.end)
	second := b.next()
	close(second.end)
	Equal(t, []string{first.what, second.what}, []string{"newer", "newest"})
	Equal(t, b.settle(unannounced), []string{"pending", "success"})
}

func TestReviewsAreLimitedAndOutlastARestart(t *testing.T) {
	b := newBed(t)
	var heads []string
	for i, repo := range []string{"o/r", "o/r", "o/s", "o/t"} {
		heads = append(heads, b.announce(repo, i+1, fmt.Sprint(i+1)))
	}
	wantRunning := func(want ...string) (running []review) {
		running = []review{b.next(), b.next()}
		Equal(t, slices.Sorted(slices.Values([]string{running[0].what, running[1].what})), want)
		WantText(t, b.request("GET", "/metrics", "", "Authorization", "Bearer token"), "understudy_reviews_running 2")
		return running
	}
	wantRunning("1", "3")
	b.stop()
	b.start()
	for _, want := range [][]string{{"1", "3"}, {"2", "4"}} {
		for _, r := range wantRunning(want...) {
			close(r.end)
		}
	}
	for _, head := range heads {
		Equal(t, b.settle(head), []string{"pending", "success"})
	}
}

func TestAReportWaitsForAForgeThatIsDown(t *testing.T) {
	b := newBed(t)
	head := b.announce("o/r", 1, "one")
	r, failures := b.next(), 2
	b.github.Lock()
	b.github.Refuse = func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, "/statuses/") || failures == 0 {
			return false
		}
		failures--
		w.WriteHeader(http.StatusBadGateway)
		return true
	}
	b.github.Unlock()
	close(r.end)
	Equal(t, b.settle(head), []string{"pending", "success"})
	Equal(t, []int{len(b.started), len(b.github.ByNumber[1].Comments), failures}, []int{0, 1, 0})
}

func TestOnlyAMembersCommentCounts(t *testing.T) {
	b := newBed(t)
	head, _ := b.push("o/r", 1, "one")
	comment := func(login, body string) string {
		return b.deliver("issue_comment", fmt.Sprintf(
			`{"action":"created","repository":{"full_name":"o/r"},"issue":{"number":1,"pull_request":{}},"comment":{"body":%q,"user":{"login":%q}}}`, body, login))
	}
	Equal(t, comment("member", "Try /understudy review"), "202 ignored")
	Equal(t, comment("stranger", "/understudy accept 1111111111111111"), "202 queued")
	Equal(t, len(b.settle(head))+len(b.started), 0)

	comment("member", "/understudy accept `2222222222222222`, 3333333333333333\r\nIt is meant.")
	close(b.next().end)
	b.settle(head)
	comment("member", " /understudy review\r\n")
	again := b.next()
	Equal(t, again.Accept, []string{"2222222222222222", "3333333333333333"})

	b.github.Lock()
	b.github.ByNumber[1].Closed = true
	b.github.Unlock()
	Equal(t, b.deliver("pull_request", `{"action":"closed","repository":{"full_name":"o/r"},"pull_request":{"number":1}}`), "202 cancelled")
	<-again.cancelled
	Equal(t, b.settle(head), []string{"pending", "success"}) // a verdict stands until the next
}

func TestACommitThatWouldFillTheDiskIsRefused(t *testing.T) {
	b := newBed(t)
	head, body := b.push("o/r", 1, "one")
	bomb := strings.TrimSpace(Shell(t, b.origin+"/o/r.git", `
		id=$(head -c 1000000 /dev/zero | git hash-object -w --stdin) kind='100644 blob'
		for depth in 1 2; do id=$(seq -f "$kind $id	%g" 100 | git mktree) kind='040000 tree'; done
		git update-ref refs/pull/1/head $(git commit-tree -p main -m bomb $id) && git rev-parse refs/pull/1/head`))
	b.github.Lock()
	b.github.ByNumber[1].Head = bomb
	b.github.Unlock()
	b.deliver("pull_request", strings.Replace(body, head, bomb, 1))
	Equal(t, b.settle(bomb), []string{"pending", "error"})
	WantText(t, b.github.ByNumber[1].Comments[0].GetBody(), "past the limit of 4 GiB")
}
