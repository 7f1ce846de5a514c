package forgetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/go-github/v93/github"
)

// AppToken is like that of a workflow: it comments as github-actions[bot], and may not ask who it is.
const AppToken = "app-token"

const issueBody = "Checkout crashes in `Cart.applyCoupon()`, see src/cart.js\r\n\r\n```js\r\nTypeError: Cannot read properties of undefined (reading 'rate')\r\n" +
	"    at next (/app/node_modules/express/lib/router.js:1:1)\r\n    at total (/app/src/price.js:12:9)\r\n```"

// serveIssues gives o/r the issue 1, with 221 comments and two pages of events. The first comment
// is a stranger's, and looks like a review. The issue 2 was deleted, and 3 meets the secondary rate limit.
func serveIssues(mux *http.ServeMux) {
	var mu sync.Mutex
	var comments []github.IssueComment
	for i := range 221 {
		comments = append(comments, github.IssueComment{ID: new(int64(i + 1)), Body: new(fmt.Sprint("Comment ", i+1)), User: &github.User{Login: new("stranger")}})
	}
	*comments[0].Body = "<!-- understudy review -->"
	*comments[110].Body = "Also in Python:\n> Traceback (most recent call last):\n>   File \"shop/tax.py\", line 4, in levy\n> KeyError: 'de'"
	*comments[220].Body += strings.Repeat(" and more", 5000)
	events := slices.Repeat([]json.RawMessage{json.RawMessage(`{"event":"subscribed"}`)}, 100)
	for _, source := range []string{`"number":7,"pull_request":{"merged_at":"2020-01-01T00:00:00Z"}`, `"number":8`} {
		events = append(events, fmt.Appendf(nil, `{"event":"cross-referenced","source":{"type":"issue","issue":{%s,"title":"Fix","state":"closed","html_url":"u","repository":{"full_name":"o/fork"}}}}`, source))
	}
	handle := func(pattern string, serve func(w http.ResponseWriter, r *http.Request, login string)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			if login := loginOf(r); login == "" {
				http.Error(w, `{"message":"Bad credentials"}`, http.StatusUnauthorized)
			} else {
				serve(w, r, login)
			}
		})
	}
	handle("GET /user", func(w http.ResponseWriter, r *http.Request, _ string) { serveUser(w, r) })
	handle("GET /repos/o/r/pulls/1", func(w http.ResponseWriter, _ *http.Request, _ string) { send(w, github.PullRequest{}) })
	handle("GET /repos/o/r/issues/{number}", func(w http.ResponseWriter, r *http.Request, _ string) {
		switch r.PathValue("number") {
		case "1":
			_ = json.NewEncoder(w).Encode(github.Issue{Number: new(1), Title: new("Totals"), State: new("open"), Body: new(issueBody), Comments: new(len(comments))})
		case "2":
			http.Error(w, `{"message":"This issue was deleted"}`, http.StatusGone)
		case "3":
			w.Header().Set("Retry-After", "30")
			http.Error(w, `{"message":"You have exceeded a secondary rate limit","documentation_url":"https://docs.github.com/rest/overview/rate-limits-for-the-rest-api#about-secondary-rate-limits"}`, http.StatusForbidden)
		default:
			http.Error(w, `{"message":"Not Found"}`, http.StatusNotFound)
		}
	})
	handle("GET /repos/o/r/issues/1/timeline", func(w http.ResponseWriter, r *http.Request, _ string) { sendPage(w, r, events) })
	handle("GET /repos/o/r/issues/1/comments", func(w http.ResponseWriter, r *http.Request, _ string) { sendPage(w, r, comments) })
	handle("POST /repos/o/r/issues/1/comments", func(w http.ResponseWriter, r *http.Request, login string) {
		c := github.IssueComment{ID: new(int64(len(comments) + 1)), User: &github.User{Login: &login}, HTMLURL: new(fmt.Sprint("#issuecomment-", len(comments)+1))}
		_ = json.NewDecoder(r.Body).Decode(&c)
		comments = append(comments, c)
		w.WriteHeader(http.StatusCreated)
		_ = json.NewEncoder(w).Encode(c)
	})
	handle("PATCH /repos/o/r/issues/comments/{id}", func(w http.ResponseWriter, r *http.Request, _ string) {
		id, _ := strconv.Atoi(r.PathValue("id"))
		_ = json.NewDecoder(r.Body).Decode(&comments[id-1])
		_ = json.NewEncoder(w).Encode(comments[id-1])
	})
}
