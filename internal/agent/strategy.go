package agent

import (
	"context"
	"fmt"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"understudy/internal/model"
	"understudy/internal/sys/odds"
	"understudy/internal/text/schema"
)

// Strategy is how a model is put to work.
type Strategy string

const (
	// Auto chooses by the task, the model and what has worked.
	Auto Strategy = "auto"
	// Loop gives the model tools.
	Loop Strategy = "loop"
	// Direct shows it the code, and takes its reply for the new code.
	Direct Strategy = "direct"
)

// JSONSchema lists them.
func (Strategy) JSONSchema() *jsonschema.Schema { return schema.Enum("auto", "loop", "direct") }

func (s Strategy) isKnown() bool { return slices.Contains([]Strategy{"", Auto, Loop, Direct}, s) }

// Trial is how one strategy did on a task that either could have done.
type Trial struct {
	Provider, Model string
	Strategy        Strategy
	Solved          bool
}

// Learn keeps a trial, for Auto to go by. It may be nil.
func (l *Log) Learn(ctx context.Context, t *Trial) error {
	if t == nil {
		return nil
	}
	_, err := l.db.ExecContext(ctx, `INSERT INTO trials VALUES (?, ?, ?, 1, ?)
		ON CONFLICT DO UPDATE SET tries = tries + 1, solved = solved + excluded.solved`, t.Provider, model.Canonical(t.Model), t.Strategy, t.Solved)
	if err != nil {
		return fmt.Errorf("save how the strategy did: %w", err)
	}
	return nil
}

// record is how a model has done with each strategy.
type record struct {
	loop, direct odds.Rate
	isSmall      bool
}

// smallModel is the size below which models seldom finish a task with tools.
const smallModel = 7e9

func isSmall(m model.Info) bool { return m.Parameters > 0 && m.Parameters < smallModel }

func (l *Log) recordOf(ctx context.Context, m model.Info) record {
	rateOf := func(s Strategy) (rate odds.Rate) {
		const query = `SELECT solved, tries FROM trials WHERE provider = ? AND model = ? AND strategy = ?`
		_ = l.db.QueryRowContext(ctx, query, m.Provider, model.Canonical(m.Name), s).Scan(&rate.Successes, &rate.Tries) // or else nothing is known
		return rate
	}
	return record{loop: rateOf(Loop), direct: rateOf(Direct), isSmall: isSmall(m)}
}

// enoughTries is how many a rate must rest on.
const enoughTries = 8

// prefersLoop is also true where the other has failed so often that the loop deserves its own trial.
func (r record) prefersLoop() bool {
	if r.direct.Tries < enoughTries {
		return false
	}
	if r.loop.Tries < enoughTries {
		return r.direct.Share() < 0.1
	}
	low, _ := r.loop.Interval()
	return low > r.direct.Share()
}

// loopMayHelp reports whether the loop is worth its time, once the model's code has failed the check.
func (r record) loopMayHelp() bool {
	if r.loop.Tries < enoughTries {
		return !r.isSmall
	}
	return r.loop.Share() > r.direct.Share()/2
}

func (t Task) allows(tool string) bool {
	return len(t.AllowedTools) == 0 || slices.Contains(t.AllowedTools, tool)
}

// mayWorkDirectly reports whether the caller has left the model tools that do what Direct does for it.
func (t Task) mayWorkDirectly() bool {
	return t.allows("read_file") && (t.allows("stage_edit") || t.allows("stage_write"))
}

// suitsDirect reports a task that is to mend code until a check passes.
func (r *run) suitsDirect() bool {
	isFailing := len(r.baseline) > 0 && r.baseline.decisive().Verdict.Failed()
	isEdit := mayWantEdit(r.task.Text) || !r.isProjectsCheck && !wantsAnswer(r.task.Text)
	return isFailing && isEdit && r.history == nil && len(r.task.AllowedTools) == 0 && !r.directTask().Reshapes() && !asksForACommand.MatchString(r.task.Text)
}
