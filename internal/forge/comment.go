package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/go-github/v93/github"
)

// Posted is where a comment went.
type Posted struct {
	URL     string `json:"url"`
	Updated bool   `json:"updated"` // it took the place of an earlier one
}

// Upsert replaces the token's own comment that starts with marker, or else adds one.
// An app's token cannot ask whose it is, so app names that account.
func (c *Client) Upsert(ctx context.Context, repo Repo, number int, marker, body, app string) (Posted, error) {
	me, _, err := c.api.Users.Get(ctx, "")
	if refused, ok := errors.AsType[*github.ErrorResponse](err); ok && refused.Response.StatusCode == http.StatusForbidden {
		me = &github.User{Login: &app}
	} else if err != nil {
		return Posted{}, explain(err)
	}
	var earlier *github.IssueComment
	for comment, err := range c.api.Issues.ListCommentsIter(ctx, repo.Owner, repo.Name, number, &github.IssueListCommentsOptions{ListOptions: fullPages}) {
		if err != nil {
			return Posted{}, fmt.Errorf("#%d of %s: %w", number, repo, explain(err))
		}
		if strings.HasPrefix(comment.GetBody(), marker) && strings.EqualFold(comment.GetUser().GetLogin(), me.GetLogin()) {
			earlier = comment
			break
		}
	}
	var comment *github.IssueComment
	if earlier != nil {
		comment, _, err = c.api.Issues.UpdateComment(ctx, repo.Owner, repo.Name, earlier.GetID(), github.IssueCommentRequest{Body: body})
	} else {
		comment, _, err = c.api.Issues.CreateComment(ctx, repo.Owner, repo.Name, number, github.IssueCommentRequest{Body: body})
	}
	if err != nil {
		return Posted{}, fmt.Errorf("the comment was not posted, which needs the permission `pull-requests: write`: %w", explain(err))
	}
	return Posted{comment.GetHTMLURL(), earlier != nil}, nil
}
