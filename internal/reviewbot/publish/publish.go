// Package publish puts a review's report on a pull request: one summary, comments on lines, and a status.
// Each step adds only what is not there yet, so it can be done again after any failure.
package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"understudy/internal/forge"
	"understudy/internal/reviewbot"
	"understudy/internal/reviewbot/render"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
)

// Request says where a report goes.
type Request struct {
	forge.Ref
	Report *reviewbot.Report
	// Commit, if set, is the pull request's commit that was reviewed. If that is no longer its head, nothing is posted.
	Commit string
	// Into, if set, is the branch that the review was for. Likewise.
	Into string
}

// Posted is what was done.
type Posted struct {
	URL      string   `json:"url"`
	Updated  bool     `json:"updated"` // the summary took the place of an earlier one
	Inline   int      `json:"inline_comments"`
	Status   string   `json:"status,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// ErrOutdated reports a review of a commit that is no longer the head.
var ErrOutdated = errors.New("the pull request has moved on since the review, so nothing was posted")

const (
	maxPauses = 3
	maxPause  = 2 * time.Minute
)

// Patiently is Post, but it waits out a rate limit that soon ends.
func Patiently(ctx context.Context, site forge.Site, req Request) (Posted, error) {
	for pauses := 0; ; pauses++ {
		posted, err := Post(ctx, site, req)
		pause, isPause := errors.AsType[forge.Pause](err)
		if !isPause || pause.Wait > maxPause || pauses == maxPauses {
			return posted, err
		}
		select {
		case <-ctx.Done():
			return posted, err
		case <-time.After(pause.Wait):
		}
	}
}

// Post publishes a report, which may come from a file that nobody trusts.
func Post(ctx context.Context, site forge.Site, req Request) (posted Posted, err error) {
	me, err := site.Me(ctx)
	if err != nil {
		return posted, err
	}
	pull, err := site.PullRequest(ctx, req.Ref)
	if err != nil {
		return posted, fmt.Errorf("%s: %w", req.Ref, err)
	}
	if req.Commit != "" && req.Commit != pull.Head || req.Into != "" && req.Into != pull.Base {
		return posted, ErrOutdated
	}
	p := poster{site, req, me}
	if posted.URL, posted.Updated, err = p.putSummary(ctx); err != nil {
		return posted, fmt.Errorf("the summary was not posted: %w", err)
	}
	if why := p.whyNotOf(pull.Head); why != "" {
		posted.Warnings = []string{"only the summary was posted, since " + why}
		return posted, nil
	}
	posted.Inline, err = p.addInline(ctx, pull.Head)
	if err != nil && !errors.Is(err, fault.Unavailable) && ctx.Err() == nil { // the summary has all that they say
		posted.Warnings = []string{"the comments on lines were not posted: " + err.Error()}
	} else if err != nil {
		return posted, err
	}
	state := cmp.Or(map[int]string{0: forge.Success, 1: forge.Failure}[req.Report.ExitCode], forge.Errored)
	verdict := forge.Status{State: state, Description: render.Verdict(req.Report), URL: posted.URL}
	if err := setStatus(ctx, site, req.Repo, pull, verdict, func(forge.Status) bool { return true }); err != nil {
		return posted, fmt.Errorf("the summary was posted, but not the status, which in a workflow needs `statuses: write`: %w", err)
	}
	posted.Status = state
	return posted, nil
}

// statusName tells the base, since a status belongs to a commit, which another pull request may have too.
func statusName(pull forge.PullRequest) string {
	if pull.Base != pull.DefaultBranch {
		return "understudy/review (" + text.Shorten(pull.Base, 200) + ")"
	}
	return "understudy/review"
}

// setStatus gives a pull request's head a status, if the one that it has, which may be the zero value, is to go.
func setStatus(ctx context.Context, site forge.Site, repo forge.Repo, pull forge.PullRequest, status forge.Status, goes func(forge.Status) bool) error {
	status.Name = statusName(pull)
	all, err := site.Statuses(ctx, repo, pull.Head)
	var there forge.Status
	if i := slices.IndexFunc(all, func(s forge.Status) bool { return s.Name == status.Name }); i >= 0 {
		there = all[i]
	}
	if err != nil || there == status || !goes(there) {
		return err
	}
	return site.SetStatus(ctx, repo, pull.Head, status)
}

const withdrawn = "a newer push took its place, or the pull request was closed"

// Announce marks a head as under review. A verdict that it has stands until the next.
func Announce(ctx context.Context, site forge.Site, repo forge.Repo, pull forge.PullRequest) error {
	return setStatus(ctx, site, repo, pull, forge.Status{State: forge.Pending, Description: "the review is under way"},
		func(there forge.Status) bool { return there.State == "" || there.Description == withdrawn })
}

// Withdraw leaves a commit not waiting for a review that will never come.
func Withdraw(ctx context.Context, site forge.Site, repo forge.Repo, pull forge.PullRequest) error {
	return setStatus(ctx, site, repo, pull, forge.Status{State: forge.Errored, Description: withdrawn},
		func(there forge.Status) bool { return there.State == forge.Pending })
}

type poster struct {
	site forge.Site
	Request
	me string
}

func (p poster) whyNotOf(head string) string {
	switch {
	case p.Report.Uncommitted:
		return "the review was of a work tree with files that are not committed"
	case p.Commit == "" && p.Report.Head != head:
		return "the review is not of the pull request's head; if it is of a merge with that, name the head with --commit"
	}
	return ""
}

func (p poster) isMine(n forge.Note, marker string) bool {
	return strings.EqualFold(n.Author, p.me) && strings.HasPrefix(n.Body, marker)
}

func (p poster) putSummary(ctx context.Context) (url string, updated bool, err error) {
	comments, err := p.site.Comments(ctx, p.Ref)
	if err != nil {
		return "", false, err
	}
	var earlier int64
	if i := slices.IndexFunc(comments, func(n forge.Note) bool { return p.isMine(n, render.Marker) }); i >= 0 {
		earlier = comments[i].ID
	}
	url, err = p.site.PutComment(ctx, p.Ref, earlier, render.Markdown(p.Report))
	return url, earlier != 0, err
}

// maxInline keeps a change that breaks everything from burying its diff.
const maxInline = 30

func (p poster) addInline(ctx context.Context, commit string) (added int, err error) {
	if len(p.Report.Findings)+len(p.Report.Fixes) == 0 {
		return 0, nil
	}
	files, err := p.site.Diff(ctx, p.Ref)
	if err != nil {
		return 0, err
	}
	there, err := p.site.InlineComments(ctx, p.Ref)
	if err != nil {
		return 0, err
	}
	wanted := remarksOn(files, p.Report, p.site.Kind() == forge.GitHub)
	var fresh []forge.Inline
	for _, r := range wanted[:min(len(wanted), maxInline)] {
		if !slices.ContainsFunc(there, func(n forge.Note) bool { return p.isMine(n, r.marker) }) {
			fresh = append(fresh, r.Inline)
			there = append(there, forge.Note{Author: p.me, Body: r.Body})
		}
	}
	if len(fresh) == 0 {
		return 0, nil
	}
	if err := p.site.AddInline(ctx, p.Ref, commit, "The summary has the whole of understudy's review.", fresh); err != nil {
		return 0, err
	}
	return len(fresh), nil
}
