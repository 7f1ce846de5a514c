// Package issue fetches an issue for a caller, and picks out what helps to find its code. It calls no model.
package issue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"understudy/internal/forge"
	"understudy/internal/state/output"
	"understudy/internal/text"
	"understudy/policy"
)

const (
	cacheLife = time.Minute
	maxCached = 100
)

// Tracker remembers each issue for a minute, to spare the rate limit. The zero Tracker is ready, and safe for concurrent use.
type Tracker struct {
	mu     sync.Mutex
	cached map[string]fetched
}

type fetched struct {
	issue *forge.Issue
	at    time.Time
}

// Fetch returns a whole issue, which must not be changed.
func (t *Tracker) Fetch(ctx context.Context, scope *policy.Scope, repo forge.Repo, number int) (*forge.Issue, error) {
	key := fmt.Sprint(repo, "#", number)
	t.mu.Lock()
	maps.DeleteFunc(t.cached, func(_ string, f fetched) bool { return time.Since(f.at) > cacheLife })
	known := t.cached[key].issue
	t.mu.Unlock()
	if known != nil {
		return known, nil
	}
	client, err := forge.Connect(ctx, scope)
	if err != nil {
		return nil, err
	}
	issue, err := client.Issue(ctx, repo, number)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cached == nil || len(t.cached) >= maxCached {
		t.cached = map[string]fetched{}
	}
	t.cached[key] = fetched{issue, time.Now()}
	return issue, nil
}

// Latest returns an issue with only its newest comments, and with its texts cut so that it fits about maxBytes of JSON.
func Latest(whole *forge.Issue, comments, maxBytes int) (*forge.Issue, error) {
	if comments < 0 || comments > 100 {
		return nil, errors.New("max_comments must be from 0 to 100")
	}
	issue, kept := *whole, whole.Comments[max(len(whole.Comments)-comments, 0):]
	for each := maxBytes; ; each = each * 4 / 5 {
		issue.Body, issue.Comments = cut(whole.Body, max(each, maxBytes/3)), slices.Clone(kept)
		for i, c := range kept {
			issue.Comments[i].Body = cut(c.Body, each)
		}
		if output.Size(issue) <= maxBytes || each < 100 {
			return &issue, nil
		}
	}
}

func cut(s string, n int) string {
	if len(s) <= n+30 {
		return s
	}
	head := text.Head(s, n)
	return fmt.Sprintf("%s…[truncated %d chars]", head, len([]rune(s[len(head):])))
}
