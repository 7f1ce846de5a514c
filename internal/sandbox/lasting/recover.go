package lasting

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"slices"

	"understudy/internal/change"
)

// Recover stages, as unfinished, the work of the sandboxes whose processes died. What it cannot stage, it keeps for the next time.
func (s *Sandboxes) Recover(ctx context.Context) error {
	names := slices.Concat(s.names(recordSuffix), s.names(lockSuffix))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		c, err := s.tryClaim(ctx, name)
		if errors.Is(err, ErrOpen) {
			continue
		} else if err != nil {
			return err
		}
		if err := s.recoverOne(ctx, c); err != nil {
			slog.Warn("the work of a sandbox that was not closed is not yet staged", "sandbox", name, "cause", err)
		}
		if err := c.release(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandboxes) recoverOne(ctx context.Context, c *claim) error {
	r, err := s.read(c.name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	origin := change.Origin{Source: r.Source, Summary: r.Summary, Unfinished: "the process that held its sandbox died"}
	switch staged, err := s.containers.StageRemains(ctx, r.Remains, r.Ledger, origin); {
	case errors.Is(err, fs.ErrNotExist):
		slog.Warn("a sandbox was not closed; only what it had staged is left of its work", "sandbox", r.Name)
	case err != nil:
		return err
	case staged != nil:
		slog.Warn("a sandbox was not closed; its work is staged as an unfinished change", "sandbox", r.Name, "change", staged.ID, "folder", r.Dir)
	}
	for _, line := range howToFetch(r.Ledger.RescueIn) {
		slog.Warn(line)
	}
	return c.erase()
}
