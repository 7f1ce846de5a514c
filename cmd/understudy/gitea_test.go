package main

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	gitea "gitea.dev/sdk"

	. "understudy/internal/dev/testkit"
	"understudy/internal/forge/forgetest"
)

// shop is a repository on a real Gitea, with `review serve` behind its webhook.
type shop struct {
	*testing.T
	forge           *forgetest.Gitea
	owner, stranger *gitea.Client
	dir, address    string
	env             []string
	service         *exec.Cmd
}

const (
	shopsTest = `echo TAP version 13
if [ "$(sh sum.sh 2 3)" = 5 ]; then echo ok 1 - sums; else echo "not ok 1 - sums, @stranger #1 https://example.com"; failed=1; fi
echo 1..1; exit ${failed:-0}
`
	shopsConfig = `sandbox: {env: [GITEA_TOKEN, UNDERSTUDY_WEBHOOK_SECRET]}
review:
  forge: gitea
  url: %s
  max_per_repo: 2
  repos:
    - name: owner/shop
      no_model: true
      checks: [sh test.sh, '! grep -Hn TODO sum.sh', '! { env; cat .git/config; } | grep -i "token\|secret\|authorization"']
`
	shopsSecret = "a secret of some length"
)

// newRepository returns a shop with no service yet, on a Gitea at that IP address.
func newRepository(t *testing.T, ip string) (s *shop, botsToken string) {
	s = &shop{T: t, forge: forgetest.StartGitea(t, ip), dir: Dir(t)}
	var ownersToken string
	s.owner, ownersToken = s.forge.User("owner")
	s.stranger, _ = s.forge.User("stranger")
	_, botsToken = s.forge.User("bot")
	_, _, err := s.owner.Repositories.CreateRepo(t.Context(), gitea.CreateRepoOption{Name: "shop", DefaultBranch: "main", Private: true})
	Check(t, err)
	for login, mode := range map[string]gitea.AccessMode{"bot": gitea.AccessModeWrite, "stranger": gitea.AccessModeRead} {
		_, err = s.owner.Repositories.AddCollaborator(t.Context(), "owner", "shop", login, gitea.AddCollaboratorOption{Permission: &mode})
		Check(t, err)
	}
	Tree{"config.yaml": fmt.Sprintf(shopsConfig, s.forge.URL), "shop/test.sh": shopsTest, "shop/sum.sh": "echo $(($1 + $2))\n"}.Write(t, s.dir)
	remote := strings.Replace(s.forge.URL, "://", "://owner:"+ownersToken+"@", 1) + "/owner/shop.git"
	s.git(`git init -q -b main && git add -A && git commit -qm base && git remote add origin "$1" && git push -q origin main`, remote)
	s.await("the first push", func() bool {
		repo, _, err := s.owner.Repositories.GetRepo(t.Context(), "owner", "shop")
		return err == nil && !repo.Empty
	})
	return s, botsToken
}

func (s *shop) addWebhook(address string) {
	_, _, err := s.owner.Hooks.CreateRepoHook(s.Context(), "owner", "shop", gitea.CreateHookOption{
		Type: gitea.HookTypeGitea, Active: true, Events: []string{"pull_request", "pull_request_sync", "pull_request_comment"},
		Config: map[string]string{"url": "http://" + address + "/webhook", "content_type": "json", "secret": shopsSecret},
	})
	Check(s, err)
}

func newShop(t *testing.T) *shop {
	NeedContainers(t)
	s, botsToken := newRepository(t, "127.0.0.1")
	s.address = fmt.Sprint("127.0.0.1:", forgetest.FreePort(t))
	s.addWebhook(s.address)
	s.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "GITEA_TOKEN=" + botsToken, "UNDERSTUDY_WEBHOOK_SECRET=" + shopsSecret, "UNDERSTUDY_HTTP_TOKEN=token"}
	s.start()
	t.Cleanup(func() {
		Check(t, s.service.Process.Signal(os.Interrupt))
		_ = s.service.Wait()
	})
	return s
}

func (s *shop) git(script string, args ...string) string {
	return strings.TrimSpace(Shell(s, s.dir+"/shop", script, args...))
}

func (s *shop) start() {
	s.service = exec.Command("understudy", "review", "serve", "--config", s.dir+"/config.yaml", s.address)
	s.service.Env, s.service.Stderr = s.env, s.Output()
	Check(s, s.service.Start())
	s.await("the service", func() bool { return s.metrics() != "" })
}

func (s *shop) metrics() string {
	req, err := http.NewRequest(http.MethodGet, "http://"+s.address+"/metrics", nil)
	Check(s, err)
	req.Header.Set("Authorization", "Bearer token")
	answer, err := http.DefaultClient.Do(req)
	if err != nil {
		return ""
	}
	defer answer.Body.Close()
	said, _ := io.ReadAll(answer.Body)
	return string(said)
}

func (s *shop) await(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(15 * time.Minute); !done(); time.Sleep(time.Second) { // metrics has a rate limit
		if time.Now().After(deadline) {
			s.Fatal("waited in vain for " + what)
		}
	}
}

// push gives a branch one commit on main, or one more, and returns that.
func (s *shop) push(branch, sum string) string {
	return s.git(`git checkout -q "$1" 2>/dev/null || git checkout -qb "$1" main
		printf '%s\n' "$2" >sum.sh && git commit -qam "$1" && git push -q origin "$1" 2>/dev/null && git rev-parse HEAD`, branch, sum)
}

func (s *shop) open(branch string) int64 {
	pr, _, err := s.owner.PullRequests.CreatePullRequest(s.Context(), "owner", "shop", gitea.CreatePullRequestOption{Head: branch, Base: "main", Title: branch})
	Check(s, err)
	return pr.Index
}

// verdicts returns a commit's statuses, but for pending, the oldest first.
func (s *shop) verdicts(commit string) (states []string) {
	all, _, err := s.owner.Repositories.ListStatuses(s.Context(), "owner", "shop", commit, gitea.ListStatusesOption{})
	Check(s, err)
	slices.SortFunc(all, func(a, b *gitea.Status) int { return cmp.Compare(a.ID, b.ID) })
	for _, status := range all {
		if status.State != gitea.StatusPending {
			states = append(states, string(status.State))
		}
	}
	return states
}

func (s *shop) awaitVerdicts(commit string, want ...string) {
	s.Helper()
	s.await("a verdict", func() bool { return len(s.verdicts(commit)) >= len(want) })
	Equal(s, s.verdicts(commit), want)
}

// botsComments returns its summaries, and its comments on lines behind their places.
func (s *shop) botsComments(number int64) (summaries, inline []string) {
	comments, _, err := s.owner.Issues.ListIssueComments(s.Context(), "owner", "shop", number, gitea.ListIssueCommentOptions{})
	Check(s, err)
	for _, c := range comments {
		if c.Poster.UserName == "bot" {
			summaries = append(summaries, c.Body)
		}
	}
	reviews, _, err := s.owner.PullRequests.ListPullReviews(s.Context(), "owner", "shop", number, gitea.ListPullReviewsOptions{})
	Check(s, err)
	for _, review := range reviews {
		comments, _, err := s.owner.PullRequests.ListPullReviewComments(s.Context(), "owner", "shop", number, review.ID)
		Check(s, err)
		for _, c := range comments {
			inline = append(inline, fmt.Sprintf("%s:%d %s", c.Path, c.LineNum, c.Body))
		}
	}
	return summaries, inline
}

func (s *shop) comment(as *gitea.Client, number int64, body string) {
	_, _, err := as.Issues.CreateIssueComment(s.Context(), "owner", "shop", number, gitea.CreateIssueCommentOption{Body: body})
	Check(s, err)
}

func TestSlowTheBotOnGitea(t *testing.T) {
	s := newShop(t)
	s.followOnePullRequest()
	s.outlastKills()
}

func (s *shop) followOnePullRequest() {
	broken := s.push("change", "# TODO: ask @stranger about #1\necho $(($1 - $2))")
	number := s.open("change")
	s.awaitVerdicts(broken, "failure")
	summaries, inline := s.botsComments(number)
	Equal(s, []int{len(summaries), len(inline)}, []int{1, 1})
	WantText(s, summaries[0], "2 findings", "@stranger")
	WantText(s, inline[0], "sum.sh:1 ", "TODO")
	page, _, err := s.owner.Render.RenderMarkdown(s.Context(), gitea.MarkdownOption{Text: summaries[0], Mode: "comment", Context: "/owner/shop"})
	Check(s, err)
	Equal(s, strings.Contains(page, "<a ") || !strings.Contains(page, "@stranger"), false)

	s.comment(s.stranger, number, "/understudy review")
	s.await("the refusal", func() bool { return strings.Contains(s.metrics(), `outcome="refused"} 1`) })
	s.comment(s.owner, number, "/understudy review")
	s.await("the second review", func() bool { return strings.Contains(s.metrics(), `status="failure"} 2`) })
	Equal(s, s.verdicts(broken), []string{"failure"})

	mended := s.push("change", "echo $(($2 + $1))")
	s.awaitVerdicts(mended, "success")
	summaries, inline = s.botsComments(number)
	Equal(s, []int{len(summaries), len(inline)}, []int{1, 1})
	WantText(s, summaries[0], "no findings", mended[:8])

	post := func(env ...string) string {
		cmd := exec.Command("sh", "-c", `understudy review --base main --no-model --check 'sh test.sh' --output json=../review.json >/dev/null
			understudy review post ../review.json --forge gitea --url "$0" --repo owner/shop --pr 1; echo exit $?`, s.forge.URL)
		cmd.Dir, cmd.Env = s.dir+"/shop", slices.Concat(s.env, env)
		printed, _ := cmd.CombinedOutput()
		return string(printed)
	}
	WantText(s, post(), "Updated "+s.forge.URL, "The status is success", "exit 0")
	WantText(s, post("GITEA_TOKEN=wrong"), "Gitea refused the token", "exit 2")
	Equal(s, s.verdicts(mended), []string{"success"})
}

// openMany opens pull requests at once, of which every other is broken.
func (s *shop) openMany() (heads []string, numbers []int64) {
	count := 8
	if IsLong() {
		count = 50
	}
	for i := range count {
		heads = append(heads, s.push(fmt.Sprint("many", i), fmt.Sprintf("sleep 0.5; echo $(($1 + $2 + %d)) # %d", i%2, i)))
	}
	for i := range count {
		numbers = append(numbers, s.open(fmt.Sprint("many", i)))
	}
	return heads, numbers
}

func (s *shop) outlastKills() {
	heads, numbers := s.openMany()
	s.await("the webhooks", func() bool { return strings.Contains(s.metrics(), fmt.Sprintf(`{outcome="queued"} %d`, len(heads)+4)) })
	for kill := range 2 {
		open := len(slices.DeleteFunc(slices.Clone(heads), func(head string) bool { return s.verdicts(head) != nil }))
		s.Logf("kill %d, with %d reviews to go", kill+1, open)
		Equal(s, open > 0, true)
		Check(s, s.service.Process.Kill())
		_ = s.service.Wait()
		s.start()
		s.await("progress", func() bool { return strings.Contains(s.metrics(), "understudy_review_verdicts_total") })
	}
	s.wantOneVerdictEach(heads, numbers)
}

func (s *shop) wantOneVerdictEach(heads []string, numbers []int64) {
	s.await("the queue", func() bool { return strings.Contains(s.metrics(), "understudy_reviews_open 0") })
	for i, head := range heads {
		summaries, _ := s.botsComments(numbers[i])
		Equal(s, fmt.Sprint(i, s.verdicts(head), len(summaries)), fmt.Sprint(i, []string{[]string{"success", "failure"}[i%2]}, 1))
	}
}
