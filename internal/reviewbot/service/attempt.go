package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"understudy/internal/config"
	"understudy/internal/forge"
	"understudy/internal/reviewbot"
	"understudy/internal/reviewbot/publish"
	"understudy/internal/sys/bounded"
	"understudy/internal/sys/fault"
)

const (
	// maxStarts keeps a change that brings the service down from doing so for ever.
	maxStarts = 5
	// lagTries is how often a forge's API may be behind its webhook, and how often a clone or a container may fail.
	lagTries = 3
	maxWait  = 5 * time.Minute
	maxAge   = 7 * 24 * time.Hour
)

// attempt is one go at an entry.
type attempt struct {
	*Service
	entry
	slot     int
	settings config.ReviewRepo
	at       forge.Ref
	log      *slog.Logger
}

// attempt ends an entry, or leaves it for a later go.
func (s *Service) attempt(ctx context.Context, e entry, slot int) {
	a := &attempt{Service: s, entry: e, slot: slot, log: s.Log.With("review", e.id, "repo", e.repo, "pull", e.number)}
	began := time.Now()
	how, err := a.advance(ctx)
	a.starts = 0
	switch {
	case err == nil:
	case errors.Is(context.Cause(ctx), errSuperseded) && (a.asker == "" || a.isMember):
		how = superseded
	case ctx.Err() != nil:
		a.note(s.queue.save(ctx, a.entry, 0))
		return
	case time.Since(time.UnixMilli(a.createdAt)) > maxAge:
		how = abandoned
		a.log.Error("the review is given up", "cause", err)
	default:
		a.failures++
		wait := min(time.Second<<min(a.failures-1, 10), maxWait)
		if pause, isPause := errors.AsType[forge.Pause](err); isPause {
			wait = pause.Wait
		}
		a.log.Warn("the review will be tried again", "in", wait.String(), "cause", err)
		s.meters.retried()
		a.note(s.queue.save(ctx, a.entry, wait))
		return
	}
	a.note(s.queue.end(ctx, a.entry, how))
	a.log.Info("the review has ended", "outcome", how, "head", a.head, "took_ms", time.Since(began).Milliseconds())
	s.meters.ended(a.entry.repo, how, began)
}

// note pauses after a failure, since the entry is then due again at once.
func (a *attempt) note(err error) {
	if err != nil {
		a.log.Error("the queue could not be written", "cause", err)
		time.Sleep(5 * time.Second)
	}
}

// advance returns how the entry has ended. The forge's API says what to review, since webhooks may come in any order.
func (a *attempt) advance(ctx context.Context) (how string, err error) {
	defer bounded.CatchPanic(&err)
	var isListed bool
	if a.settings, isListed = a.Service.repo(a.entry.repo); !isListed {
		return refused, nil
	}
	a.at.Number = a.number
	if a.at.Repo, err = forge.ParseRepo(a.entry.repo); err != nil {
		return "", err
	}
	if a.asker != "" && !a.isMember {
		if a.isMember, err = a.Site.MayWrite(ctx, a.at.Repo, a.asker); err != nil || !a.isMember {
			return refused, err
		}
		if err := a.queue.save(ctx, a.entry, 0); err != nil {
			return "", err
		}
	}
	pull, err := a.Site.PullRequest(ctx, a.at)
	if err != nil {
		return "", err
	}
	if err := a.withdrawOlder(ctx, pull); err != nil || !pull.IsOpen {
		return closed, err
	}
	if pull.Head != a.head || pull.Base != a.base {
		if a.head != "" && a.report == "" && a.failures < lagTries-1 {
			return "", errors.New("the forge's API does not show the commit that its webhook named")
		}
		a.head, a.base, a.report = pull.Head, pull.Base, ""
	}
	if a.report == "" {
		if err := a.makeReport(ctx, pull); err != nil {
			return "", err
		}
	}
	return posted, a.post(ctx)
}

func (a *attempt) makeReport(ctx context.Context, pull forge.PullRequest) error {
	a.starts++
	if err := a.queue.save(ctx, a.entry, 0); err != nil {
		return err
	}
	if err := publish.Announce(ctx, a.Site, a.at.Repo, pull); err != nil {
		return err
	}
	a.log.Info("the review starts", "head", a.head, "base", a.base)
	report, err := a.review(ctx)
	mayPass := errors.Is(err, fault.Unavailable) && !errors.Is(err, fault.OverLimit) && a.failures < 2*lagTries
	if ctx.Err() != nil || mayPass {
		return cmp.Or(ctx.Err(), err)
	} else if err != nil {
		report = reviewbot.Failed(a.head, err)
	}
	data, err := json.Marshal(report)
	a.report = string(data)
	return cmp.Or(err, a.queue.save(ctx, a.entry, 0))
}

func (a *attempt) review(ctx context.Context) (_ *reviewbot.Report, err error) {
	defer bounded.CatchPanic(&err)
	if a.starts > maxStarts {
		return nil, fmt.Errorf("the service went down %d times during this review", maxStarts)
	}
	job := Job{Repo: a.settings}
	if job.Accept, err = a.queue.accepted(ctx, a.entry); err != nil {
		return nil, err
	}
	if job.Dir, job.Base, err = a.Clones.CheckOut(ctx, a.at, a.slot, a.head, a.base); err != nil {
		return nil, err
	}
	report, err := a.Review(ctx, job)
	if err == nil && (report.Head != a.head || report.Uncommitted) {
		return nil, fault.Unavailable.Errorf("the files that were checked out are not those of the commit")
	}
	return report, err
}

func (a *attempt) post(ctx context.Context) error {
	var report reviewbot.Report
	if err := json.Unmarshal([]byte(a.report), &report); err != nil {
		return err
	}
	done, err := publish.Post(ctx, a.Site, publish.Request{Ref: a.at, Report: &report, Commit: a.head, Into: a.base})
	if err != nil {
		return err
	}
	a.log.Info("the review is posted", "status", done.Status, "findings", len(report.Findings), "gaps", len(report.Gaps), "url", done.URL, "warnings", done.Warnings)
	a.meters.posted(a.entry.repo, done.Status)
	return nil
}

// withdrawOlder ends the waiting of the commits whose reviews this one takes the place of.
func (a *attempt) withdrawOlder(ctx context.Context, now forge.PullRequest) error {
	older, err := a.queue.supersededBefore(ctx, a.entry)
	if err != nil {
		return err
	}
	for _, e := range append(older, a.entry) { // it may itself have begun on another commit
		then := forge.PullRequest{IsOpen: true, Head: e.head, Base: e.base, DefaultBranch: now.DefaultBranch}
		if then == now || e.head == "" {
			continue
		}
		if err := publish.Withdraw(ctx, a.Site, a.at.Repo, then); errors.Is(err, fault.Unavailable) {
			return err
		} else if err != nil { // a commit that was pushed over may be gone
			a.log.Warn("an older commit's status may stay pending", "cause", err)
		}
	}
	return nil
}
