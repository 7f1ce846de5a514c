package forgetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"github.com/google/go-github/v93/github"
)

// Pulls is a GitHub whose repositories have whatever pull requests a test gives them, by their numbers.
// Its one member is "member". Hold its lock to use its fields.
type Pulls struct {
	*httptest.Server
	sync.Mutex
	ByNumber map[int]*Pull
	Statuses map[string][]github.RepoStatus // by commit, the newest first
	// Refuse, if set, may answer a request in the server's place.
	Refuse func(http.ResponseWriter, *http.Request) (answered bool)
}

// Pull is one against main.
type Pull struct {
	Head     string
	Closed   bool
	Files    []github.CommitFile
	Comments []github.IssueComment
	Inline   []github.PullRequestComment
}

// StartPulls takes Token and AppToken.
func StartPulls() *Pulls {
	p := &Pulls{ByNumber: map[int]*Pull{}, Statuses: map[string][]github.RepoStatus{}}
	mux := http.NewServeMux()
	p.serveRepos(mux)
	p.servePulls(mux)
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.Lock()
		defer p.Unlock()
		if loginOf(r) == "" {
			http.Error(w, `{"message":"Bad credentials"}`, http.StatusUnauthorized)
		} else if p.Refuse == nil || !p.Refuse(w, r) {
			mux.ServeHTTP(w, r)
		}
	}))
	return p
}

func loginOf(r *http.Request) string {
	return map[string]string{"Bearer " + Token: "person", "Bearer " + AppToken: "github-actions[bot]"}[r.Header.Get("Authorization")]
}

func send(w http.ResponseWriter, value any) { _ = json.NewEncoder(w).Encode(value) }

func serveUser(w http.ResponseWriter, r *http.Request) {
	if loginOf(r) != "person" {
		http.Error(w, `{"message":"Resource not accessible by integration"}`, http.StatusForbidden)
		return
	}
	send(w, github.User{Login: new("person")})
}

func (p *Pulls) serveRepos(mux *http.ServeMux) {
	mux.HandleFunc("GET /user", serveUser)
	mux.HandleFunc("GET /repos/o/{repo}/collaborators/{login}/permission", func(w http.ResponseWriter, r *http.Request) {
		send(w, github.RepositoryPermissionLevel{Permission: new(map[bool]string{true: "write", false: "read"}[r.PathValue("login") == "member"])})
	})
	mux.HandleFunc("GET /repos/o/{repo}/commits/{commit}/statuses", func(w http.ResponseWriter, r *http.Request) {
		sendPage(w, r, p.Statuses[r.PathValue("commit")])
	})
	mux.HandleFunc("POST /repos/o/{repo}/statuses/{commit}", func(w http.ResponseWriter, r *http.Request) {
		var status github.RepoStatus
		if json.NewDecoder(r.Body).Decode(&status) != nil || len(status.GetDescription()) > 140 {
			http.Error(w, `{"message":"Validation Failed"}`, http.StatusUnprocessableEntity)
			return
		}
		p.Statuses[r.PathValue("commit")] = slices.Insert(p.Statuses[r.PathValue("commit")], 0, status)
		send(w, status)
	})
	mux.HandleFunc("PATCH /repos/o/{repo}/issues/comments/{id}", func(w http.ResponseWriter, r *http.Request) {
		for _, pull := range p.ByNumber {
			if i := slices.IndexFunc(pull.Comments, func(c github.IssueComment) bool { return fmt.Sprint(c.GetID()) == r.PathValue("id") }); i >= 0 {
				_ = json.NewDecoder(r.Body).Decode(&pull.Comments[i])
				send(w, pull.Comments[i])
			}
		}
	})
}

func (p *Pulls) servePulls(mux *http.ServeMux) {
	handle := func(pattern string, serve func(http.ResponseWriter, *http.Request, *Pull)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if number, _ := strconv.Atoi(r.PathValue("number")); p.ByNumber[number] != nil {
				serve(w, r, p.ByNumber[number])
			} else {
				http.Error(w, `{"message":"Not Found"}`, http.StatusNotFound)
			}
		})
	}
	handle("GET /repos/o/{repo}/pulls/{number}", func(w http.ResponseWriter, _ *http.Request, pull *Pull) {
		send(w, github.PullRequest{
			State: new(map[bool]string{false: "open", true: "closed"}[pull.Closed]), Head: &github.PullRequestBranch{SHA: &pull.Head},
			Base: &github.PullRequestBranch{Ref: new("main"), Repo: &github.Repository{DefaultBranch: new("main")}},
		})
	})
	handle("GET /repos/o/{repo}/pulls/{number}/files", func(w http.ResponseWriter, r *http.Request, pull *Pull) { sendPage(w, r, pull.Files) })
	handle("GET /repos/o/{repo}/pulls/{number}/comments", func(w http.ResponseWriter, r *http.Request, pull *Pull) { sendPage(w, r, pull.Inline) })
	handle("GET /repos/o/{repo}/issues/{number}/comments", func(w http.ResponseWriter, r *http.Request, pull *Pull) { sendPage(w, r, pull.Comments) })
	var lastID int64 = 1000
	handle("POST /repos/o/{repo}/issues/{number}/comments", func(w http.ResponseWriter, r *http.Request, pull *Pull) {
		lastID++
		c := github.IssueComment{ID: new(lastID), User: &github.User{Login: new(loginOf(r))}, HTMLURL: new(fmt.Sprint(p.URL, "#issuecomment-", lastID))}
		_ = json.NewDecoder(r.Body).Decode(&c)
		pull.Comments = append(pull.Comments, c)
		send(w, c)
	})
	handle("POST /repos/o/{repo}/pulls/{number}/reviews", func(w http.ResponseWriter, r *http.Request, pull *Pull) {
		var review github.PullRequestReviewRequest
		if json.NewDecoder(r.Body).Decode(&review) != nil || review.GetBody() == "" || review.GetEvent() != "COMMENT" || slices.ContainsFunc(review.Comments, pull.isOutside) {
			http.Error(w, `{"message":"Unprocessable Entity","errors":["Line could not be resolved"]}`, http.StatusUnprocessableEntity)
			return
		}
		for _, c := range review.Comments {
			pull.Inline = append(pull.Inline, github.PullRequestComment{
				Path: c.Path, StartLine: c.StartLine, Line: c.Line, Side: c.Side, Body: c.Body, User: &github.User{Login: new(loginOf(r))},
			})
		}
		send(w, github.PullRequestReview{})
	})
}

// isOutside reports whether a comment's lines are not all in one hunk.
func (pull *Pull) isOutside(c *github.DraftReviewComment) bool {
	for _, file := range pull.Files {
		parsed, _, _ := gitdiff.Parse(strings.NewReader("--- a\n+++ a\n" + file.GetPatch() + "\n"))
		if file.GetFilename() != c.GetPath() || len(parsed) == 0 {
			continue
		}
		for _, hunk := range parsed[0].TextFragments {
			first, lines := int(hunk.NewPosition), int(hunk.NewLines)
			if c.GetSide() == "LEFT" {
				first, lines = int(hunk.OldPosition), int(hunk.OldLines)
			}
			if first <= cmp.Or(c.GetStartLine(), c.GetLine()) && c.GetLine() < first+lines {
				return false
			}
		}
	}
	return true
}
