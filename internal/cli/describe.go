package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/text"
)

// shortID is enough of an id to type.
func shortID(id string) string { return text.Head(strings.TrimPrefix(id, change.CommitPrefix), 8) }

// nearby writes a path relative to the working directory, if it lies there.
func nearby(path string) string {
	cwd, _ := os.Getwd()
	cwd, _ = filepath.EvalSymlinks(cwd)
	if rel, err := filepath.Rel(cwd, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

func when(unixMilli int64) string { return time.UnixMilli(unixMilli).Format("2006-01-02 15:04") }

var kindStyles = map[change.Kind]style{change.Create: green, change.Modify: yellow, change.Delete: red}

// ops prints a line for each of the first limit files.
func (s *screen) ops(ops change.Ops, limit int) {
	files := ops.Files()
	for _, op := range files[:min(len(files), limit)] {
		name := nearby(op.Abs())
		if op.IsFolder() {
			name += "/"
		}
		s.printf("  %s %s %s\n", styled{dim, shortID(op.ID)}, styled{kindStyles[op.Kind()], string(op.Kind())}, name)
		if note := op.ReviewNote(words); note != "" {
			s.printf("           %s %s\n", styled{yellow, "needs review:"}, note)
		}
	}
	if len(files) > limit {
		s.printf("  and %d more\n", len(files)-limit)
	}
}

// standing prints whether a change is finished, and its verdicts.
func (s *screen) standing(c *change.Change, standing change.Standing) {
	if c.Unfinished != "" {
		s.printf("  %s %s\n", styled{yellow, "unfinished:"}, c.Unfinished)
	}
	for _, v := range standing.Verdicts {
		s.printf("  ")
		s.verdict(v)
	}
}

func (s *screen) verdict(v change.Verdict) {
	word, why := styled{green, "passed:"}, v.Reason
	switch {
	case v.Reason != "":
		word = styled{red, "not passed:"}
	case v.TimedOut:
		word = styled{red, "timed out:"}
	case v.Failed():
		word = styled{red, fmt.Sprintf("failed with exit code %d:", v.ExitCode)}
	case v.Stale:
		word, why = styled{yellow, "stale:"}, v.StaleBecause
	}
	if s.printf("%s %s\n", word, text.JoinCommand(v.Argv)); why != "" {
		s.printf("    %s\n", why)
	}
}

// receipt tells a person what was staged, and what to do with it.
func (u *ui) receipt(r change.Receipt) {
	if u.leftOut(r.LeftOut); r.Change == nil {
		return
	}
	u.announce(r.Change)
	u.err.ops(r.Change.Ops, 20)
	u.nextSteps(r.Change, u.call.Standing(change.Selection{Change: r.Change}))
}

func (u *ui) leftOut(all []executor.LeftOut) {
	for _, l := range all {
		u.err.printf("%s\n", styled{dim, fmt.Sprintf("not staged, %s (%d): %s", l.Reason, l.Count, strings.Join(l.Examples, ", "))})
	}
}

func (u *ui) announce(c *change.Change) {
	u.err.printf("Staged %s as %s. The project is untouched.\n", text.Count(len(c.Ops.Files()), "file"), styled{bold, shortID(c.ID)})
}

// nextSteps follows the verdicts on a change, which may be nil.
func (u *ui) nextSteps(c *change.Change, standing change.Standing) {
	if c == nil {
		return
	}
	u.err.standing(c, standing)
	next := "Next: understudy diff %[1]s, verify %[1]s -- COMMAND, commit %[1]s or discard %[1]s"
	if c.IsBehind() {
		next = strings.Replace(next, "commit %[1]s", "commit %[1]s --merge", 1)
	}
	if c.Fault() != "" || standing.Verdict != nil && standing.Verdict.Failed() {
		next = "Next: understudy diff %[1]s, run --on %[1]s TASK or discard %[1]s"
	}
	u.err.printf("%s\n", styled{dim, fmt.Sprintf(next, shortID(c.ID))})
	if link := u.call.Link(c); link != "" {
		u.err.printf("Review it at %s\n", link)
	}
}
