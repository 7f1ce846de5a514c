package forge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"understudy/internal/sys/fault"

	"github.com/google/go-github/v93/github"
)

// Issue is an issue or a pull request, with its conversation.
type Issue struct {
	Owner         string     `json:"owner"`
	Repo          string     `json:"repo"`
	Number        int        `json:"number"`
	Title         string     `json:"title"`
	State         string     `json:"state"`
	Labels        []string   `json:"labels"`
	Author        string     `json:"author"`
	IsPullRequest bool       `json:"is_pull_request"`
	CreatedAt     time.Time  `json:"created_at"`
	UpdatedAt     time.Time  `json:"updated_at"`
	URL           string     `json:"url"`
	Body          string     `json:"body"`
	Comments      []Comment  `json:"comments"` // oldest first
	TotalComments int        `json:"total_comments"`
	LinkedPRs     []LinkedPR `json:"linked_prs"`
	Warnings      []string   `json:"warnings,omitempty"`
}

// Comment is one turn of a conversation.
type Comment struct {
	Author    string    `json:"author"`
	Body      string    `json:"body"`
	CreatedAt time.Time `json:"created_at"`
}

// LinkedPR is a pull request that refers to an issue.
type LinkedPR struct {
	Number int    `json:"number"`
	Title  string `json:"title"`
	State  string `json:"state"` // open, closed or merged
	URL    string `json:"url"`
	Repo   string `json:"repo"`
}

// maxItems is twice what GitHub lets a conversation grow to.
const maxItems = 5000

var fullPages = github.ListOptions{PerPage: 100}

// Issue reads every page of an issue's comments and timeline.
func (c *Client) Issue(ctx context.Context, repo Repo, number int) (*Issue, error) {
	if number < 1 {
		return nil, errors.New("issue_number must be 1 or more")
	}
	got, _, err := c.api.Issues.Get(ctx, repo.Owner, repo.Name, number)
	if err != nil {
		return nil, fmt.Errorf("issue #%d of %s: %w", number, repo, explain(err))
	}
	issue := &Issue{
		Owner: repo.Owner, Repo: repo.Name, Number: number, Title: got.GetTitle(), State: got.GetState(), Author: got.GetUser().GetLogin(),
		IsPullRequest: got.IsPullRequest(), CreatedAt: got.GetCreatedAt().Time, UpdatedAt: got.GetUpdatedAt().Time, URL: got.GetHTMLURL(),
		Body: got.GetBody(), TotalComments: got.GetComments(), Labels: []string{}, Comments: []Comment{}, LinkedPRs: []LinkedPR{},
	}
	for _, label := range got.Labels {
		issue.Labels = append(issue.Labels, label.GetName())
	}
	if issue.TotalComments > 0 {
		for comment, err := range c.api.Issues.ListCommentsIter(ctx, repo.Owner, repo.Name, number, &github.IssueListCommentsOptions{ListOptions: fullPages}) {
			if err != nil {
				return nil, fmt.Errorf("the comments of #%d: %w", number, explain(err))
			} else if len(issue.Comments) == maxItems {
				issue.Warnings = append(issue.Warnings, fmt.Sprintf("only the first %d comments were read", maxItems))
				break
			}
			issue.Comments = append(issue.Comments, Comment{comment.GetUser().GetLogin(), comment.GetBody(), comment.GetCreatedAt().Time})
		}
	}
	if err := c.link(ctx, repo, issue); err != nil {
		issue.Warnings = append(issue.Warnings, "linked_prs may be incomplete: "+err.Error())
	}
	return issue, ctx.Err()
}

func (c *Client) link(ctx context.Context, repo Repo, issue *Issue) error {
	seen := 0
	for event, err := range c.api.Issues.ListIssueTimelineIter(ctx, repo.Owner, repo.Name, issue.Number, new(fullPages)) {
		if seen++; err != nil {
			return explain(err)
		} else if seen > maxItems {
			return fault.OverLimit.Errorf("the timeline has more than %d events", maxItems)
		}
		from := event.GetSource().GetIssue()
		if event.GetEvent() != "cross-referenced" || from == nil || !from.IsPullRequest() {
			continue
		}
		pr := LinkedPR{from.GetNumber(), from.GetTitle(), from.GetState(), from.GetHTMLURL(), from.GetRepository().GetFullName()}
		if from.GetPullRequestLinks().MergedAt != nil {
			pr.State = "merged"
		}
		if !slices.Contains(issue.LinkedPRs, pr) {
			issue.LinkedPRs = append(issue.LinkedPRs, pr)
		}
	}
	return nil
}
