package app

import (
	"context"
	"time"

	"understudy/internal/forge"
	"understudy/internal/reading/devlog"
	"understudy/internal/sys/fault"
	"understudy/internal/text/advice"
)

// Devlog asks for a draft of each repository's developer log.
type Devlog struct {
	Repos []forge.Repo
	Days  int
	Dir   string // for the drafts
	Model ModelChoice
	Tell  func(devlog.Entry) // of each, as it is done
}

// DraftDevlogs writes them. A repository that fails has an Error in its entry, and the others go on.
func (c *Call) DraftDevlogs(ctx context.Context, req Devlog) ([]devlog.Entry, error) {
	if err := c.CheckOutFolder(req.Dir); err != nil {
		return nil, err
	}
	client, err := forge.Connect(ctx, c.Scope)
	if err != nil {
		return nil, err
	}
	writer := devlog.Writer{GitHub: client, Reader: c.reader, Call: c.readingWith(req.Model), Dir: req.Dir, Days: req.Days, Now: time.Now()}
	var entries []devlog.Entry
	for _, repo := range req.Repos {
		entry, err := writer.Write(ctx, repo)
		if err != nil {
			entry.Error = fault.Advise(advice.Of(ctx), err).Error()
		}
		entries = append(entries, entry)
		req.Tell(entry)
	}
	return entries, nil
}
