// Package agent runs a local model on a task. The loop and the model calls stay
// in the server; every read, edit and command happens in a container.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"understudy/internal/agent/customtool"
	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/model"
	"understudy/internal/project/check"
	"understudy/internal/routing/outcomes"
	"understudy/internal/sandbox"
	"understudy/internal/state/usage"
	"understudy/internal/sys/fault"
	"understudy/internal/text/advice"
	"understudy/policy"
)

// Agent is safe for concurrent use.
type Agent struct {
	providers model.Providers
	sandbox   *sandbox.Sandbox
	changes   *change.Store
	log       *Log
	dynamic   *customtool.Registry

	// Outcomes, if set before the first run, is given the outcome of each check.
	Outcomes *outcomes.Ledger
}

// New returns an agent that keeps its transcripts in log, and has the tools of extra besides its own.
func New(providers model.Providers, box *sandbox.Sandbox, changes *change.Store, log *Log, extra *customtool.Registry) *Agent {
	return &Agent{providers: providers, sandbox: box, changes: changes, log: log, dynamic: extra}
}

// Task is a piece of work. All but Text is optional.
type Task struct {
	Text         string
	Context      string
	Files        []string // put into the prompt
	Paths        []string // only named in it
	Dir          string
	AllowedTools []string
	Provider     string
	Params       model.Params
	MaxSteps     int            // of one attempt; capped by the config
	Timeout      config.Seconds // of all attempts, or with ForEach of those on one file

	Checks     [][]string    // each must pass on the staged change
	By         policy.Caller // who chose Checks; the model has no more rights for it
	Unchecked  bool          // with no Checks, the project's own does not stand in
	WriteGlobs []string      // if set, nothing else may change
	Attempts   int
	Strategy   Strategy // by default Auto
	Escalate   []string // the models of the later attempts
	SelfVerify bool

	On           string   // a change to start from
	ContinueFrom string   // likewise, with its conversation
	Revises      bool     // Text is a review of that change, so no failing check need lead to the code
	ForEach      string   // a glob
	Containing   string   // a text that each file of ForEach must hold
	Keep         []string // globs of files to stage though git ignores them

	// Watch is told of each step and call as it happens, on Run's goroutine.
	Watch func(Event)
	Steer Steering
}

// Steering lets an operator hold a run between two steps, and speak to its model.
type Steering interface {
	// Hold returns once the run is not paused.
	Hold(ctx context.Context) error
	// Mail returns the messages that came since the last call.
	Mail() []string
}

// Event is the start of a step, the end of a call if Tool is set, or else Notice.
type Event struct {
	Step, MaxSteps int
	Model          string
	Tool           string
	Subject        string // what the call was about, in the model's words: for a person, not for the caller
	Failure        string // likewise; "" if the call worked
	Notice         string // of a check, an attempt or a file
}

const maxAttempts = 10

func (t Task) validate(cfg *config.Config, words advice.Words) error {
	switch {
	case strings.TrimSpace(t.Text) == "":
		return errors.New("the task is empty; say what is to be done, and how to tell that it is")
	case len(t.Files) > maxFiles:
		return fault.OverLimit.Errorf("%s has %d items, past the limit of %d; name the rest in %s", words.Name("files"), len(t.Files), maxFiles, words.Name("paths"))
	case t.MaxSteps < 0 || t.Timeout < 0 || t.Params.NumCtx < 0:
		return fmt.Errorf("%s, %s and %s must be more than 0", words.Name("max_steps"), words.Name("timeout_s"), words.Name("num_ctx"))
	case t.Attempts < 0 || t.Attempts > maxAttempts:
		return fmt.Errorf("%s must be from 1 to %d", words.Name("attempts"), maxAttempts)
	case len(t.Escalate) >= maxAttempts || slices.Contains(t.Escalate, ""):
		return fmt.Errorf("%s must name up to %d models", words.Name("escalate"), maxAttempts-1)
	case !t.Strategy.isKnown():
		return fmt.Errorf("%s must be auto, loop or direct", words.Name("strategy"))
	case t.Strategy == Direct && !t.mayWorkDirectly():
		return fmt.Errorf("%s direct reads and writes files, so %s must have read_file, and stage_edit or stage_write", words.Name("strategy"), words.Name("allowed_tools"))
	case t.Containing != "" && t.ForEach == "":
		return fmt.Errorf("%s chooses among the files of %s; give that too", words.Name("containing"), words.Name("for_each"))
	case t.ContinueFrom != "" && t.On+t.ForEach != "":
		return fmt.Errorf("%s cannot go with %s or %s", words.Name("continue_from"), words.Name("on"), words.Name("for_each"))
	}
	for _, argv := range t.Checks {
		if len(argv) == 0 || len(argv) == 1 && strings.Contains(argv[0], " ") && !strings.HasPrefix(argv[0], "/") {
			return errors.New(`a check must give the program and each argument as an item, as in ["go", "test", "./..."]`)
		}
		if err := (sandbox.Command{Argv: argv, By: t.By}).Check(cfg); err != nil {
			return fmt.Errorf("check: %w", err)
		}
	}
	return nil
}

// run is the state of one Run, or of its work on one file.
type run struct {
	*Agent
	cfg   *config.Config
	scope *policy.Scope
	task  Task
	words advice.Words
	began time.Time

	dir          string
	checkDir     string
	only         func(path string) bool // nil: any
	invites      func(path string) bool
	on           *change.Change // nil: the tree as it is
	warnings     []string       // about that
	history      []model.Message
	historyBegan time.Time
	earlierTask  string
	mail         *[]string // what the operator has said, for every attempt and file
	series       *check.Series
	baseline     checked // empty if there is none
	clock        *clock

	isProjectsCheck bool
}

// Run does a task and stages what it wrote. Once the model has replied, a
// failure, a timeout or the end of ctx gives a Result that is Aborted.
func (a *Agent) Run(ctx context.Context, scope *policy.Scope, task Task) (result *Result, err error) {
	r := &run{Agent: a, cfg: a.sandbox.Config(), scope: scope, task: task, words: advice.Of(ctx), began: time.Now(), mail: new([]string), series: check.New(a.sandbox, a.changes).Series(scope)}
	if err := task.validate(r.cfg, r.words); err != nil {
		return nil, err
	}
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	if task.ForEach != "" {
		result, err = r.forEach(ctx)
	} else {
		result, err = r.solve(ctx)
	}
	if err != nil {
		return nil, err
	}
	result.Warnings = append(result.Warnings, r.warnings...)
	r.finish(ctx, result)
	usage.Of(ctx)(result.counted(ctx.Err() != nil))
	return result, nil
}

func (r *run) prepare(ctx context.Context) (err error) {
	if id := cmp.Or(r.task.ContinueFrom, r.task.On); id != "" {
		sel, err := r.changes.Find(ctx, r.scope, id)
		if r.on = sel.Change; err != nil {
			return err
		}
	}
	if r.task.ContinueFrom != "" {
		err = r.inherit(ctx)
	} else if r.on != nil { // a model that goes on could write a file as it remembers it, and so take a merged edit back
		r.on, r.warnings, err = r.changes.Current(ctx, r.scope, r.on)
	}
	if err != nil {
		return err
	}
	if r.dir, err = r.scope.Resolve(r.task.Dir); err != nil {
		return err
	}
	r.chooseChecks()
	if r.only, err = writeGlobs(r.scope, r.task.WriteGlobs); err != nil { // first, since it bounds their number
		return fmt.Errorf("%s: %w", r.words.Name("write_globs"), err)
	}
	r.invites = invitedBy(r.scope, append(slices.Clip(r.task.WriteGlobs), r.task.ForEach))
	return nil
}

// chooseChecks gives a task that has none the project's own, which runs in the project's folder.
func (r *run) chooseChecks() {
	project := r.cfg.For(r.dir).Project
	mayRun := r.task.By.MayRunAnything() || r.cfg.CommandsOff() == nil
	if len(r.task.Checks) == 0 && len(project.Check) > 0 && !r.task.Unchecked && mayRun {
		r.task.Checks, r.isProjectsCheck = [][]string{project.Check}, true
	}
	if r.checkDir = r.dir; r.isProjectsCheck && r.scope.Shows(project.Path) {
		r.checkDir = project.Path
	}
}

// inherit takes the conversation of the run that is continued, and those of its terms that the task does not give anew.
func (r *run) inherit(ctx context.Context) error {
	earlier, err := r.log.of(ctx, r.on.ID)
	if err != nil {
		return err
	}
	r.historyBegan, r.earlierTask = time.UnixMilli(earlier.StartedAt), earlier.Task
	r.history, r.task.Dir = earlier.Transcript, cmp.Or(r.task.Dir, earlier.Dir)
	if len(r.task.WriteGlobs) == 0 {
		r.task.WriteGlobs = earlier.WriteGlobs
	}
	if len(r.task.Checks) > 0 || len(earlier.Checks) == 0 {
		return nil
	}
	r.task.Checks = earlier.Checks
	if r.task.By.MayRunAnything() {
		return nil
	}
	return r.cfg.CommandsOff()
}

func (r *run) tell(format string, args ...any) {
	if r.task.Watch != nil {
		r.task.Watch(Event{Notice: fmt.Sprintf(format, args...)})
	}
}

// heed waits while the run is paused, and returns all that its operator has said.
func (r *run) heed(ctx context.Context) ([]string, error) {
	steer := r.task.Steer
	if steer == nil {
		return nil, nil
	}
	err := r.clock.aside(func() error { return steer.Hold(ctx) })
	*r.mail = append(*r.mail, steer.Mail()...)
	return *r.mail, err
}

func (r *run) maxSteps() int {
	return min(cmp.Or(r.task.MaxSteps, r.cfg.Limits.MaxSteps), r.cfg.Limits.MaxSteps)
}

// openSession starts a container on a change, which may be nil.
func (r *run) openSession(ctx context.Context, on *change.Change) (*sandbox.Session, error) {
	session, err := r.sandbox.OpenWith(ctx, r.scope, r.task.Dir, on)
	if err != nil {
		return nil, err
	}
	if err := session.KeepMatching(ctx, r.task.Keep); err != nil {
		session.End()
		return nil, err
	}
	session.Only = r.only
	return session, nil
}
