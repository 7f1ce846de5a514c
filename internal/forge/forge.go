// Package forge talks to GitHub and Gitea, with the user's own login.
package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/go-github/v93/github"

	"understudy/internal/sys/bounded"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

// Repo is a repository on a forge.
type Repo struct{ Owner, Name string }

func (r Repo) String() string { return r.Owner + "/" + r.Name }

var repoForm = lazy.Compile(`^(?:https://github\.com/)?([A-Za-z0-9][\w.-]*)/([\w.-]*?[\w-][\w.-]*?)(?:\.git)?/?$`)

// ParseRepo reads owner/name, or a repository's address.
func ParseRepo(s string) (Repo, error) {
	m := repoForm.FindStringSubmatch(strings.TrimSpace(s))
	if m == nil {
		return Repo{}, fmt.Errorf("%q must be owner/name", s)
	}
	return Repo{m[1], m[2]}, nil
}

var remoteForm = lazy.Compile(`^(?:\w+://[^/]+/|[^/:]+:/?)([^/]+/[^/]+)/?$`)

// RepoAt reads the address of a git remote, on any host.
func RepoAt(remote string) (Repo, error) {
	if m := remoteForm.FindStringSubmatch(remote); m != nil {
		return ParseRepo(m[1])
	}
	return Repo{}, errors.New("it is not the address of a repository on GitHub")
}

// Serves reports whether the API that a Client talks to is that of the host in a git address.
// If it is not, the same name there is a stranger's repository, and is not to be sent.
func Serves(address string) bool {
	if !strings.Contains(address, "://") { // as scp has it
		host, _, _ := strings.Cut(address, ":")
		address = "ssh://" + host
	}
	remote, err := url.Parse(address)
	api, apiErr := url.Parse(cmp.Or(os.Getenv("GITHUB_API_URL"), "https://api.github.com"))
	if err != nil || apiErr != nil {
		return false
	}
	site := func(u *url.URL) string {
		return regexp.MustCompile(`^(api|ssh|www)\.`).ReplaceAllString(strings.ToLower(u.Hostname()), "")
	}
	isRelay := site(api) == "localhost" || net.ParseIP(site(api)).IsLoopback() // to github.com, or a stand-in for it
	return site(remote) == site(api) || isRelay && (site(remote) == "github.com" || remote.Scheme == "file")
}

// Client talks to the API at GITHUB_API_URL, or else to github.com's.
type Client struct {
	api   *github.Client
	Token string
}

const maxReplyBytes = 64 << 20

// Token returns the one that the environment gives, if any.
func Token() string {
	return strings.TrimSpace(cmp.Or(os.Getenv("GITHUB_TOKEN"), os.Getenv("GH_TOKEN")))
}

// Connect takes the token from GITHUB_TOKEN or GH_TOKEN, or else from gh. With none, public repositories still work.
func Connect(ctx context.Context, scope *policy.Scope) (*Client, error) {
	return ConnectTo(ctx, scope, "")
}

// ConnectTo is Connect for the GitHub at an address, as in a browser. GITHUB_API_URL still wins.
func ConnectTo(ctx context.Context, scope *policy.Scope, site string) (*Client, error) {
	base := os.Getenv("GITHUB_API_URL")
	if base == "" && site != "" && site != "https://github.com" {
		base = site + "/api/v3"
	}
	options, host := []github.ClientOptionsFunc{github.WithTimeout(time.Minute), github.WithTransport(bounded.Replies(maxReplyBytes))}, "github.com"
	if base != "" {
		u, err := url.Parse(base)
		if err != nil || u.Host == "" {
			return nil, errors.New("GITHUB_API_URL must be an HTTP address, such as https://github.example.com/api/v3")
		}
		options, host = append(options, github.WithURLs(&base, nil)), strings.TrimPrefix(u.Host, "api.")
	}
	token := Token()
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if cmd, err := scope.HelperCommand(ctx, "gh", "auth", "token", "--hostname", host); token == "" && err == nil {
		if printed, err := cmd.Output(); err == nil {
			token = strings.TrimSpace(string(printed))
		}
	}
	if token != "" {
		options = append(options, github.WithAuthToken(token))
	}
	api, err := github.NewClient(options...)
	return &Client{api, token}, err
}

// Pull is a pull request that was merged.
type Pull struct {
	Number   int
	Title    string
	Body     string
	Author   string
	MergedAt time.Time
}

// MergedSince returns all of them, oldest first.
func (c *Client) MergedSince(ctx context.Context, repo Repo, since time.Time) (pulls []Pull, err error) {
	// A merge is an update, so the list can end at the first one that is older.
	options := &github.PullRequestListOptions{State: "closed", Sort: "updated", Direction: "desc", ListOptions: github.ListOptions{PerPage: 100}}
	for pr, err := range c.api.PullRequests.ListIter(ctx, repo.Owner, repo.Name, options) {
		if err != nil {
			return nil, explain(err)
		}
		if pr.GetUpdatedAt().Before(since) {
			break
		}
		if merged := pr.GetMergedAt().Time; !merged.Before(since) {
			pulls = append(pulls, Pull{pr.GetNumber(), pr.GetTitle(), pr.GetBody(), pr.GetUser().GetLogin(), merged})
		}
	}
	slices.SortFunc(pulls, func(a, b Pull) int { return cmp.Or(a.MergedAt.Compare(b.MergedAt), a.Number-b.Number) })
	return slices.CompactFunc(pulls, func(a, b Pull) bool { return a.Number == b.Number }), nil // an update shifts the pages
}

func explain(err error) error {
	const login = "set GITHUB_TOKEN, or run `gh auth login`"
	if limit, ok := errors.AsType[*github.RateLimitError](err); ok {
		return fmt.Errorf("GitHub's rate limit is spent until %s; for a higher one, %s", limit.Rate.Reset.Local().Format(time.TimeOnly), login)
	}
	if limit, ok := errors.AsType[*github.AbuseRateLimitError](err); ok {
		return fmt.Errorf("GitHub asks for a pause; try again in %v", cmp.Or(limit.GetRetryAfter().Round(time.Second), time.Minute))
	}
	if refused, ok := errors.AsType[*github.ErrorResponse](err); ok {
		switch refused.Response.StatusCode {
		case http.StatusGone:
			return errors.New("it was deleted, or the repository has issues turned off")
		case http.StatusNotFound:
			return errors.New("GitHub does not have it, or it is private; check the name, or " + login)
		case http.StatusUnauthorized:
			return errors.New("GitHub refused the token; " + login)
		}
	}
	return fmt.Errorf("GitHub: %w", err)
}
