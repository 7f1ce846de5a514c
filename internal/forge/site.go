package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"understudy/internal/sys/fault"
	"understudy/internal/text"
)

// The kinds of Site. Forgejo has Gitea's API.
const (
	GitHub = "github"
	Gitea  = "gitea"
)

// Site is a forge, as far as a review needs one. An error that a later try may not have is fault.Unavailable.
type Site interface {
	Kind() string
	// Me returns the login that the token comments as.
	Me(ctx context.Context) (string, error)
	MayWrite(ctx context.Context, repo Repo, login string) (bool, error)

	PullRequest(ctx context.Context, at Ref) (PullRequest, error)
	// Diff may leave out the lines of a file that the forge finds too large.
	Diff(ctx context.Context, at Ref) ([]*gitdiff.File, error)

	Comments(ctx context.Context, at Ref) ([]Note, error)
	// PutComment replaces a comment or, with the id 0, adds one. It returns its address.
	PutComment(ctx context.Context, at Ref, id int64, body string) (string, error)
	InlineComments(ctx context.Context, at Ref) ([]Note, error)
	// AddInline adds all of them, as one review that neither approves nor objects.
	AddInline(ctx context.Context, at Ref, commit, body string, comments []Inline) error

	// Statuses returns a commit's newest status under each name.
	Statuses(ctx context.Context, repo Repo, commit string) ([]Status, error)
	SetStatus(ctx context.Context, repo Repo, commit string, status Status) error
}

// Ref names a pull request.
type Ref struct {
	Repo
	Number int
}

func (r Ref) String() string { return fmt.Sprintf("%s#%d", r.Repo, r.Number) }

// PullRequest is one as it stands.
type PullRequest struct {
	IsOpen        bool
	Head          string // a commit
	Base          string // a branch
	DefaultBranch string
}

// Note is a comment that is there.
type Note struct {
	ID           int64
	Author, Body string
}

// Inline is a comment on lines of a pull request's diff.
type Inline struct {
	Path        string
	First, Last int
	Removed     bool // the numbers are the base's
	Body        string
}

// Status is a commit's. State is one of the constants below.
type Status struct{ Name, State, Description, URL string }

// The states of a Status, as both forges spell them.
const (
	Pending = "pending"
	Success = "success"
	Failure = "failure"
	Errored = "error"
)

// Pause is a forge's request to send nothing for a while.
type Pause struct {
	Site string
	Wait time.Duration
}

func (p Pause) Error() string {
	return fmt.Sprintf("%s's rate limit is spent; try again in %v", p.Site, p.Wait.Round(time.Second))
}

// Is makes a Pause fault.Unavailable.
func (Pause) Is(kind error) bool { return errors.Is(kind, fault.Unavailable) }

// refusal words the failure of a request, whose answer may be nil. variable is the token's.
func refusal(site, variable string, answer *http.Response, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	said := text.Shorten(text.Squeezed(err.Error()), 300)
	if answer == nil {
		return fault.Unavailable.Errorf("%s cannot be reached: %s", site, said)
	}
	seconds, _ := strconv.Atoi(answer.Header.Get("Retry-After"))
	switch code := answer.StatusCode; {
	case code == http.StatusTooManyRequests:
		return Pause{site, cmp.Or(time.Duration(seconds)*time.Second, time.Minute)}
	case code == http.StatusUnauthorized:
		return fault.Denied.Errorf("%s refused the token; check %s", site, variable)
	case code == http.StatusForbidden:
		return fault.Denied.Errorf("the token in %s may not do that (%s)", variable, said)
	case code == http.StatusNotFound:
		return fault.NotFound.Errorf("%s does not have it, or the token in %s may not see it", site, variable)
	case code >= http.StatusInternalServerError:
		return fault.Unavailable.Errorf("%s is down: it answers %s", site, answer.Status)
	}
	return fmt.Errorf("%s: %s", site, said)
}
