package forge

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	gitea "gitea.dev/sdk"
	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"understudy/internal/sys/bounded"
	"understudy/internal/sys/fault"
)

type giteaSite struct{ api *gitea.Client }

// GiteaToken returns the one that the environment gives, if any.
func GiteaToken() string { return strings.TrimSpace(os.Getenv("GITEA_TOKEN")) }

// ConnectGitea takes the address of a Gitea or a Forgejo.
func ConnectGitea(address, token string) (Site, error) {
	if token == "" {
		return nil, errors.New("Gitea needs a token in GITEA_TOKEN")
	}
	client := &http.Client{Timeout: time.Minute, Transport: bounded.Replies(maxReplyBytes)}
	api, err := gitea.NewClient(address, gitea.SetToken(token), gitea.SetHTTPClient(client), gitea.SetGiteaVersion("")) // Forgejo counts its versions apart
	return giteaSite{api}, err
}

func (giteaSite) Kind() string { return Gitea }

func fromGitea(answer *gitea.Response, err error) error {
	if answer == nil {
		answer = &gitea.Response{}
	}
	return refusal("Gitea", "GITEA_TOKEN", answer.Response, err)
}

// allPages goes by the total too, since some lists have no link to their next page.
func allPages[T any](list func(gitea.ListOptions) ([]T, *gitea.Response, error)) (all []T, err error) {
	for page := 1; ; page++ {
		items, answer, err := list(gitea.ListOptions{Page: page, PageSize: 50})
		if err != nil {
			return nil, fromGitea(answer, err)
		}
		total, _ := strconv.Atoi(answer.Header.Get("X-Total-Count"))
		if all = append(all, items...); len(items) == 0 || answer.NextPage <= page && len(all) >= total {
			return all, nil
		}
	}
}

func loginOf(user *gitea.User) string {
	if user == nil {
		return ""
	}
	return user.UserName
}

func (s giteaSite) Me(ctx context.Context) (string, error) {
	me, answer, err := s.api.Users.GetMyUserInfo(ctx)
	return loginOf(me), fromGitea(answer, err)
}

// MayWrite can ask for a permission only as the repository's admin. Any other account can tell just the owner and
// the collaborators who may be assigned; a team's readers may be assigned too.
func (s giteaSite) MayWrite(ctx context.Context, repo Repo, login string) (bool, error) {
	granted, answer, err := s.api.Repositories.CollaboratorPermission(ctx, repo.Owner, repo.Name, login)
	if err = fromGitea(answer, err); !errors.Is(err, fault.Denied) {
		writing := []gitea.AccessMode{gitea.AccessModeWrite, gitea.AccessModeAdmin, gitea.AccessModeOwner}
		return granted != nil && slices.Contains(writing, granted.Permission), err
	}
	if strings.EqualFold(login, repo.Owner) {
		return true, nil
	}
	isCollaborator, answer, err := s.api.Repositories.IsCollaborator(ctx, repo.Owner, repo.Name, login)
	if err != nil || !isCollaborator {
		return false, fromGitea(answer, err)
	}
	assignable, answer, err := s.api.Repositories.GetAssignees(ctx, repo.Owner, repo.Name)
	return slices.ContainsFunc(assignable, func(u *gitea.User) bool { return strings.EqualFold(loginOf(u), login) }), fromGitea(answer, err)
}

func (s giteaSite) PullRequest(ctx context.Context, at Ref) (PullRequest, error) {
	pr, answer, err := s.api.PullRequests.GetPullRequest(ctx, at.Owner, at.Name, int64(at.Number))
	if err != nil {
		return PullRequest{}, fromGitea(answer, err)
	}
	if pr.Head == nil || pr.Base == nil || pr.Base.Repository == nil {
		return PullRequest{}, errors.New("the answer is no pull request; check the forge's address")
	}
	return PullRequest{pr.State == gitea.StateOpen, pr.Head.Sha, pr.Base.Ref, pr.Base.Repository.DefaultBranch}, nil
}

func (s giteaSite) Diff(ctx context.Context, at Ref) ([]*gitdiff.File, error) {
	patch, answer, err := s.api.PullRequests.GetPullRequestDiff(ctx, at.Owner, at.Name, int64(at.Number), gitea.PullRequestDiffOptions{})
	if err != nil {
		return nil, fromGitea(answer, err)
	}
	files, _, err := gitdiff.Parse(bytes.NewReader(patch))
	return files, err
}

func (s giteaSite) Comments(ctx context.Context, at Ref) (notes []Note, err error) {
	comments, err := allPages(func(page gitea.ListOptions) ([]*gitea.Comment, *gitea.Response, error) {
		return s.api.Issues.ListIssueComments(ctx, at.Owner, at.Name, int64(at.Number), gitea.ListIssueCommentOptions{ListOptions: page})
	})
	for _, c := range comments {
		notes = append(notes, Note{c.ID, loginOf(c.Poster), c.Body})
	}
	return notes, err
}

func (s giteaSite) PutComment(ctx context.Context, at Ref, id int64, body string) (_ string, err error) {
	var c *gitea.Comment
	var answer *gitea.Response
	if id == 0 {
		c, answer, err = s.api.Issues.CreateIssueComment(ctx, at.Owner, at.Name, int64(at.Number), gitea.CreateIssueCommentOption{Body: body})
	} else {
		c, answer, err = s.api.Issues.EditIssueComment(ctx, at.Owner, at.Name, id, gitea.EditIssueCommentOption{Body: body})
	}
	if err != nil {
		return "", fromGitea(answer, err)
	}
	return c.HTMLURL, nil
}

func (s giteaSite) InlineComments(ctx context.Context, at Ref) (notes []Note, err error) {
	reviews, err := allPages(func(page gitea.ListOptions) ([]*gitea.PullReview, *gitea.Response, error) {
		return s.api.PullRequests.ListPullReviews(ctx, at.Owner, at.Name, int64(at.Number), gitea.ListPullReviewsOptions{ListOptions: page})
	})
	for _, review := range reviews {
		if review.CodeCommentsCount == 0 {
			continue
		}
		comments, answer, err := s.api.PullRequests.ListPullReviewComments(ctx, at.Owner, at.Name, int64(at.Number), review.ID)
		if err != nil {
			return nil, fromGitea(answer, err)
		}
		for _, c := range comments {
			notes = append(notes, Note{c.ID, loginOf(c.Reviewer), c.Body})
		}
	}
	return notes, err
}

func (s giteaSite) AddInline(ctx context.Context, at Ref, commit, body string, comments []Inline) error {
	review := gitea.CreatePullReviewOptions{State: gitea.ReviewStateComment, CommitID: commit, Body: body}
	for _, c := range comments {
		draft := gitea.CreatePullReviewComment{Path: c.Path, Body: c.Body, NewLineNum: int64(c.Last)}
		if c.Removed {
			draft.OldLineNum, draft.NewLineNum = draft.NewLineNum, 0
		}
		review.Comments = append(review.Comments, draft)
	}
	_, answer, err := s.api.PullRequests.CreatePullReview(ctx, at.Owner, at.Name, int64(at.Number), review)
	return fromGitea(answer, err)
}

func (s giteaSite) Statuses(ctx context.Context, repo Repo, commit string) (statuses []Status, err error) {
	all, err := allPages(func(page gitea.ListOptions) ([]*gitea.Status, *gitea.Response, error) {
		return s.api.Repositories.ListStatuses(ctx, repo.Owner, repo.Name, commit, gitea.ListStatusesOption{ListOptions: page})
	})
	slices.SortFunc(all, func(a, b *gitea.Status) int { return int(b.ID - a.ID) })
	for _, status := range all {
		if !slices.ContainsFunc(statuses, func(newer Status) bool { return newer.Name == status.Context }) {
			statuses = append(statuses, Status{status.Context, string(status.State), status.Description, status.TargetURL})
		}
	}
	return statuses, err
}

func (s giteaSite) SetStatus(ctx context.Context, repo Repo, commit string, status Status) error {
	sent := gitea.CreateStatusOption{Context: status.Name, State: gitea.StatusState(status.State), Description: status.Description, TargetURL: status.URL}
	_, answer, err := s.api.Repositories.CreateStatus(ctx, repo.Owner, repo.Name, commit, sent)
	return fromGitea(answer, err)
}
