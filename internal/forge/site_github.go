package forge

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"github.com/google/go-github/v93/github"

	"understudy/internal/sys/fault"
)

type gitHubSite struct {
	api *github.Client
	app string
}

// Site takes the login that an app's token comments as, since such a token cannot ask. "" is that of GitHub Actions.
func (c *Client) Site(app string) Site { return gitHubSite{c.api, cmp.Or(app, "github-actions[bot]")} }

func (gitHubSite) Kind() string { return GitHub }

func fromGitHub(err error) error {
	if limit, ok := errors.AsType[*github.RateLimitError](err); ok {
		return Pause{"GitHub", max(time.Until(limit.Rate.Reset.Time), 0) + time.Second}
	}
	if limit, ok := errors.AsType[*github.AbuseRateLimitError](err); ok {
		return Pause{"GitHub", cmp.Or(limit.GetRetryAfter(), time.Minute)}
	}
	var answer *http.Response
	if refused, ok := errors.AsType[*github.ErrorResponse](err); ok {
		answer = refused.Response
	}
	return refusal("GitHub", "GITHUB_TOKEN", answer, err)
}

func (s gitHubSite) Me(ctx context.Context) (string, error) {
	me, _, err := s.api.Users.Get(ctx, "")
	if refused, ok := errors.AsType[*github.ErrorResponse](err); ok && refused.Response.StatusCode == http.StatusForbidden {
		return s.app, nil
	}
	return me.GetLogin(), fromGitHub(err)
}

func (s gitHubSite) MayWrite(ctx context.Context, repo Repo, login string) (bool, error) {
	level, _, err := s.api.Repositories.GetPermissionLevel(ctx, repo.Owner, repo.Name, login)
	if err = fromGitHub(err); errors.Is(err, fault.NotFound) {
		return false, nil
	}
	return level.GetPermission() == "admin" || level.GetPermission() == "write", err
}

func (s gitHubSite) PullRequest(ctx context.Context, at Ref) (PullRequest, error) {
	pr, _, err := s.api.PullRequests.Get(ctx, at.Owner, at.Name, at.Number)
	return PullRequest{pr.GetState() == "open", pr.GetHead().GetSHA(), pr.GetBase().GetRef(), pr.GetBase().GetRepo().GetDefaultBranch()}, fromGitHub(err)
}

func (s gitHubSite) Diff(ctx context.Context, at Ref) (files []*gitdiff.File, err error) {
	for file, err := range s.api.PullRequests.ListFilesIter(ctx, at.Owner, at.Name, at.Number, new(fullPages)) {
		if err != nil {
			return nil, fromGitHub(err)
		}
		parsed, _, err := gitdiff.Parse(strings.NewReader("--- a\n+++ a\n" + file.GetPatch() + "\n"))
		if err == nil && len(parsed) == 1 {
			files = append(files, &gitdiff.File{NewName: file.GetFilename(), TextFragments: parsed[0].TextFragments})
		}
	}
	return files, nil
}

func (s gitHubSite) Comments(ctx context.Context, at Ref) (notes []Note, err error) {
	for c, err := range s.api.Issues.ListCommentsIter(ctx, at.Owner, at.Name, at.Number, &github.IssueListCommentsOptions{ListOptions: fullPages}) {
		if err != nil {
			return nil, fromGitHub(err)
		}
		notes = append(notes, Note{c.GetID(), c.GetUser().GetLogin(), c.GetBody()})
	}
	return notes, nil
}

func (s gitHubSite) PutComment(ctx context.Context, at Ref, id int64, body string) (_ string, err error) {
	var c *github.IssueComment
	if id == 0 {
		c, _, err = s.api.Issues.CreateComment(ctx, at.Owner, at.Name, at.Number, github.IssueCommentRequest{Body: body})
	} else {
		c, _, err = s.api.Issues.UpdateComment(ctx, at.Owner, at.Name, id, github.IssueCommentRequest{Body: body})
	}
	return c.GetHTMLURL(), fromGitHub(err)
}

func (s gitHubSite) InlineComments(ctx context.Context, at Ref) (notes []Note, err error) {
	for c, err := range s.api.PullRequests.ListCommentsIter(ctx, at.Owner, at.Name, at.Number, &github.PullRequestListCommentsOptions{ListOptions: fullPages}) {
		if err != nil {
			return nil, fromGitHub(err)
		}
		notes = append(notes, Note{c.GetID(), c.GetUser().GetLogin(), c.GetBody()})
	}
	return notes, nil
}

func (s gitHubSite) AddInline(ctx context.Context, at Ref, commit, body string, comments []Inline) error {
	review := &github.PullRequestReviewRequest{CommitID: &commit, Body: &body, Event: new("COMMENT")}
	for _, c := range comments {
		draft := &github.DraftReviewComment{Path: &c.Path, Body: &c.Body, Line: &c.Last, Side: new("RIGHT")}
		if c.Removed {
			draft.Side = new("LEFT")
		}
		if c.First < c.Last {
			draft.StartLine, draft.StartSide = &c.First, draft.Side
		}
		review.Comments = append(review.Comments, draft)
	}
	_, _, err := s.api.PullRequests.CreateReview(ctx, at.Owner, at.Name, at.Number, review)
	return fromGitHub(err)
}

func (s gitHubSite) Statuses(ctx context.Context, repo Repo, commit string) (statuses []Status, err error) {
	seen := map[string]bool{}
	for status, err := range s.api.Repositories.ListStatusesIter(ctx, repo.Owner, repo.Name, commit, new(fullPages)) { // the newest first
		if err != nil {
			return nil, fromGitHub(err)
		}
		if !seen[status.GetContext()] {
			statuses = append(statuses, Status{status.GetContext(), status.GetState(), status.GetDescription(), status.GetTargetURL()})
		}
		seen[status.GetContext()] = true
	}
	return statuses, nil
}

func (s gitHubSite) SetStatus(ctx context.Context, repo Repo, commit string, status Status) error {
	sent := github.RepoStatus{Context: &status.Name, State: &status.State, Description: &status.Description}
	if status.URL != "" {
		sent.TargetURL = &status.URL
	}
	_, _, err := s.api.Repositories.CreateStatus(ctx, repo.Owner, repo.Name, commit, sent)
	return fromGitHub(err)
}
