// Package forgetest is a server that follows GitHub's documented replies.
package forgetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"time"

	"github.com/google/go-github/v93/github"
)

// Token is the only one that the server takes.
const Token = "test-token"

// Start serves o/r, which is private and has n closed pull requests. The newest was updated half an hour ago, and each
// other an hour before the next. Every tenth was not merged. o/quiet has none, and o/busy has spent the rate limit.
func Start(n int) *httptest.Server {
	now, mux := time.Now().Truncate(time.Second), http.NewServeMux()
	mux.HandleFunc("GET /repos/o/quiet/pulls", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "[]") })
	mux.HandleFunc("GET /repos/o/busy/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-RateLimit-Remaining", "0")
		w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(now.Add(time.Hour).Unix(), 10))
		http.Error(w, `{"message":"API rate limit exceeded"}`, http.StatusForbidden)
	})
	mux.HandleFunc("GET /repos/o/r/pulls", func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if r.Header.Get("Authorization") != "Bearer "+Token || query.Get("state") != "closed" || query.Get("sort") != "updated" || query.Get("direction") != "desc" {
			http.Error(w, `{"message":"Not Found"}`, http.StatusNotFound)
			return
		}
		pulls := []github.PullRequest{}
		for age := range n {
			at := &github.Timestamp{Time: now.Add(-time.Duration(age*60+30) * time.Minute)}
			pull := github.PullRequest{Number: new(n - age), Title: new(fmt.Sprint("Change ", n-age)), UpdatedAt: at, User: &github.User{Login: new("author")}}
			if (n-age)%10 != 0 {
				pull.MergedAt = at
			}
			pulls = append(pulls, pull)
		}
		sendPage(w, r, pulls)
	})
	serveIssues(mux)
	return httptest.NewServer(mux)
}

func sendPage[T any](w http.ResponseWriter, r *http.Request, all []T) {
	query := r.URL.Query()
	page, _ := strconv.Atoi(query.Get("page"))
	size, _ := strconv.Atoi(query.Get("per_page"))
	page, size = max(page, 1), min(cmp.Or(size, 30), 100)
	if query.Set("page", strconv.Itoa(page+1)); page*size < len(all) {
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, r.Host, r.URL.Path, query.Encode()))
	}
	_ = json.NewEncoder(w).Encode(all[min((page-1)*size, len(all)):min(page*size, len(all))])
}
