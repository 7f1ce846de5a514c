package change

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"understudy/internal/change/fingerprint"
	"understudy/internal/state"
	"understudy/internal/text"
	"understudy/policy"
)

// Checking is what tells one check of a change from another.
type Checking struct {
	Argv  []string `json:"argv"`
	Dir   string   `json:"-"`
	Tests string   `json:"-"` // if set, the request to run_tests that Argv only describes
}

// Is reports whether two are the same check.
func (c Checking) Is(other Checking) bool {
	return slices.Equal(c.Argv, other.Argv) && c.Dir == other.Dir && c.Tests == other.Tests
}

// Verdict is how a check of a change ended, in a fresh container.
type Verdict struct {
	OK bool `json:"ok"`
	Checking
	ExitCode  int      `json:"exit_code"`
	TimedOut  bool     `json:"timed_out,omitempty"`
	Reason    string   `json:"reason,omitempty"`  // why it is no pass, whatever the exit code
	Rewrote   []string `json:"rewrote,omitempty"` // files that the check itself changed
	Digest    string   `json:"-"`                 // of the ops that were checked
	CheckedAt int64    `json:"checked_at"`
	// Stale is set if the change or the project is not as the check saw it. OK is then false.
	Stale        bool   `json:"stale,omitempty"`
	StaleBecause string `json:"stale_because,omitempty"`

	Cause     string   `json:"-"` // the end of a failed run's output; it is not stored
	Installed bool     `json:"-"` // it ran on the change's own dependencies
	Tops      []string `json:"-"` // the folders that it saw
	Project   string   `json:"-"` // their fingerprint, or "" if they changed while it ran
	Detail    *Detail  `json:"-"` // nil for one that an earlier release kept
}

// ChangedMeanwhile is why a verdict with no Project is stale.
const ChangedMeanwhile = "the project did not stay as it was while the check ran"

// Behind says why a check of the ops is stale from the start, or "": their version of a file hides a later one of the project's.
func (ops Ops) Behind() string {
	t := newTree()
	defer t.close()
	for _, op := range ops.Files() {
		if now, err := t.state(op.Root, op.Path); err == nil && !op.IsFolder() && !now.Same(op.Old) && !now.Same(op.New) {
			return "the change lacks the project's later edit to " + text.Shorten(op.Path, 100) + ", so it must be rebased"
		}
	}
	return ""
}

// Failed reports whether the check spoke against the change. That does not go stale.
func (v Verdict) Failed() bool { return v.ExitCode != 0 || v.TimedOut || v.Reason != "" }

// CouldNotStart reports a shell's exit code for a program that is missing, or is none.
func CouldNotStart(exitCode int) bool { return exitCode == 126 || exitCode == 127 }

// Standing is what the checks say of a change now.
type Standing struct {
	Verdict  *Verdict  `json:"verdict,omitempty"`  // one that failed, or else one that is stale, or else the latest
	Verdicts []Verdict `json:"verdicts,omitempty"` // the latest run of each check, oldest first
}

// Referee holds verdicts against the project, which it reads at most once.
type Referee struct {
	scope  *policy.Scope
	prints map[string]string
}

// NewReferee returns a referee for one call.
func NewReferee(scope *policy.Scope) *Referee {
	return &Referee{scope: scope, prints: map[string]string{}}
}

// Knows spares the referee a reading that was just made.
func (r *Referee) Knows(tops []string, content string) { r.prints[string(joinList(tops))] = content }

// Project returns the fingerprint of some folders, as a Verdict has it.
func (r *Referee) Project(tops []string) string {
	key := string(joinList(tops))
	if r.prints[key] == "" {
		r.prints[key] = fingerprint.Of(r.scope, tops).Content
	}
	return r.prints[key]
}

// Standing returns the verdicts on a change, or on one file of it.
func (r *Referee) Standing(sel Selection) Standing { return r.StandingOf(sel.Change, sel.ToCommit()) }

// StandingOf returns the verdicts on some of a change's ops.
func (r *Referee) StandingOf(c *Change, ops Ops) Standing {
	s := Standing{Verdicts: slices.Clone(c.checked)}
	if len(s.Verdicts) == 0 {
		return s
	}
	digest, isPart := c.Ops.Digest(), len(ops.Files()) < len(c.Ops.Files())
	behind := sync.OnceValue(c.Ops.Behind)
	for i := range s.Verdicts {
		v := &s.Verdicts[i]
		switch {
		case v.Digest != digest:
			v.StaleBecause = "part of the change was committed or discarded since"
		case isPart:
			v.StaleBecause = "this file was checked only with the rest of its change"
		case len(v.Tops) == 0:
			v.StaleBecause = "an earlier release kept no record of the project as the check saw it"
		case v.Project == "":
			v.StaleBecause = ChangedMeanwhile
		case v.Project != r.Project(v.Tops):
			v.StaleBecause = "the project has changed since"
		default:
			v.StaleBecause = behind()
		}
		v.Stale = v.StaleBecause != ""
		v.OK = !v.Failed() && !v.Stale
		if s.Verdict == nil || v.gravity() >= s.Verdict.gravity() {
			s.Verdict = v
		}
	}
	return s
}

func (v Verdict) gravity() int {
	switch {
	case v.Failed():
		return 2
	case v.Stale:
		return 1
	}
	return 0
}

// Checked returns the latest run of each check, with no word on whether it still holds. A Referee gives that.
func (c *Change) Checked() []Verdict { return c.checked }

// Record keeps the outcome of a check on c as it was read, in place of that check's last.
func (s *Store) Record(ctx context.Context, c *Change, v Verdict) error {
	v.Digest, v.CheckedAt = c.Ops.Digest(), time.Now().UnixMilli()
	c.checked = withLatest(c.checked, v)
	return s.db.Write(ctx, func(tx *sql.Tx) error { return insertVerdict(ctx, tx, c, v) })
}

func insertVerdict(ctx context.Context, tx *sql.Tx, c *Change, v Verdict) error {
	var tops []string
	for _, top := range v.Tops {
		tops = append(tops, c.fromHome(top))
	}
	var detail []byte
	if v.Detail != nil {
		detail, _ = json.Marshal(v.Detail) // it is plain data
	}
	argv, dir := joinList(v.Argv), c.fromHome(v.Dir)
	_, err := tx.ExecContext(ctx, `UPDATE verdicts SET detail = '' WHERE change_id = ? AND argv = ? AND dir = ? AND tests = ?`, c.ID, argv, dir, v.Tests)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO verdicts (change_id, checked_at, digest, argv, exit_code, timed_out, rewrote, dir, tests, reason, installed, tops, project, detail)
		SELECT id, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ? FROM changes WHERE id = ?`,
		v.CheckedAt, v.Digest, argv, v.ExitCode, v.TimedOut, joinList(v.Rewrote), dir, v.Tests, v.Reason, v.Installed, joinList(tops), v.Project, string(detail), c.ID)
	return err
}

func withLatest(all []Verdict, v Verdict) []Verdict {
	return append(slices.DeleteFunc(slices.Clone(all), func(old Verdict) bool { return old.Is(v.Checking) }), v)
}

// fromHome makes a path one that stays true if the project moves.
func (c *Change) fromHome(path string) string {
	rel, err := filepath.Rel(c.Ops[0].Root, cmp.Or(path, c.Ops[0].Root))
	if err != nil {
		return path
	}
	return rel
}

func (c *Change) atHome(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.Ops[0].Root, path)
}

func (s *Store) readVerdicts(ctx context.Context, c *Change) (latest []Verdict, err error) {
	all, err := state.Rows(ctx, s.db, func(rows *sql.Rows) (v Verdict, err error) {
		var argv, rewrote, tops, detail string
		err = rows.Scan(&v.CheckedAt, &v.Digest, &argv, &v.ExitCode, &v.TimedOut, &rewrote, &v.Dir, &v.Tests, &v.Reason, &v.Installed, &tops, &v.Project, &detail)
		if err == nil && detail != "" {
			err = json.Unmarshal([]byte(detail), &v.Detail)
		}
		v.Argv, v.Rewrote, v.Dir = splitList(argv), splitList(rewrote), c.atHome(v.Dir)
		for _, top := range splitList(tops) {
			v.Tops = append(v.Tops, c.atHome(top))
		}
		return v, err
	}, `SELECT checked_at, digest, argv, exit_code, timed_out, rewrote, dir, tests, reason, installed, tops, project, detail FROM verdicts WHERE change_id = ? ORDER BY seq`, c.ID)
	for _, v := range all {
		latest = withLatest(latest, v)
	}
	return latest, err
}

// Forget drops the verdicts of the check argv or, if that is empty, of those that could not start. It returns what it dropped.
func (s *Store) Forget(ctx context.Context, c *Change, argv []string) (dropped []Verdict, err error) {
	var kept []Verdict
	var names []string
	for _, v := range c.checked {
		names = append(names, "`"+text.JoinCommand(v.Argv)+"`")
		if slices.Equal(v.Argv, argv) || len(argv) == 0 && CouldNotStart(v.ExitCode) {
			dropped = append(dropped, v)
		} else {
			kept = append(kept, v)
		}
	}
	if len(dropped) == 0 {
		return nil, fmt.Errorf("nothing was forgotten; give one of the change's checks as it was run: %s", cmp.Or(strings.Join(names, ", "), "it has none"))
	}
	c.checked = kept
	return dropped, s.db.Write(ctx, func(tx *sql.Tx) error {
		for _, v := range dropped {
			if _, err := tx.ExecContext(ctx, `DELETE FROM verdicts WHERE change_id = ? AND argv = ?`, c.ID, joinList(v.Argv)); err != nil {
				return err
			}
		}
		return nil
	})
}
