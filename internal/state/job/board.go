package job

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"understudy/internal/state"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/policy"
)

// Task is work that runs in any process, as a person sees it. Its steps may quote a model, so no tool shows it.
type Task struct {
	ID        string   `json:"id"`
	Title     string   `json:"title"`
	Dir       string   `json:"dir"`
	Change    string   `json:"change,omitempty"` // that it works on
	Model     string   `json:"model,omitempty"`
	StartedAt int64    `json:"started_at"`
	Steps     []string `json:"steps"` // the latest, oldest first
	Now       string   `json:"now"`   // what it waits for
	Ending    bool     `json:"ending"`
}

const (
	boardFolder = "running"
	boardPeriod = 200 * time.Millisecond
	maxSteps    = 40
	maxStepText = 240
)

// Post is a Task of this process. It is safe for concurrent use.
type Post struct {
	mu      sync.Mutex
	task    Task
	changed bool
}

// Post shows a task to other processes until end is called. They can end the context. Quick work never gets to the disk.
func (s *Store) Post(ctx context.Context, task Task) (_ context.Context, p *Post, end func()) {
	ctx, cancel := context.WithCancel(ctx)
	task.StartedAt, task.Title, task.Steps = time.Now().UnixMilli(), text.Shorten(task.Title, 300), []string{}
	p = &Post{task: task, changed: true}
	ended := make(chan struct{})
	var posting sync.WaitGroup
	posting.Go(func() { p.keepUp(s.db, ended, cancel) })
	return ctx, p, func() {
		close(ended)
		posting.Wait()
		cancel()
	}
}

// keepUp gives up on a state that cannot be written, since the work matters more than its showing.
func (p *Post) keepUp(db *state.DB, ended <-chan struct{}, cancel context.CancelFunc) {
	goesOn := func() bool {
		select {
		case <-ended:
			return false
		case <-time.After(boardPeriod):
			return true
		}
	}
	if !goesOn() {
		return
	}
	notice, err := db.NewNotice(boardFolder)
	if err != nil {
		return
	}
	defer notice.Close()
	for more := true; more; more = goesOn() {
		if notice.Signalled() {
			p.update(func(t *Task) { t.Ending = true })
			cancel()
		}
		if task, changed := p.take(); changed {
			_ = notice.Write(task)
		}
	}
}

func (p *Post) take() (_ Task, changed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	changed, p.changed = p.changed, false
	return p.task, changed
}

func (p *Post) update(change func(*Task)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.task)
	p.changed = true
}

// Step adds one.
func (p *Post) Step(done string) {
	p.update(func(t *Task) {
		kept := t.Steps[max(len(t.Steps)+1-maxSteps, 0):]
		t.Steps, t.Now = append(slices.Clip(kept), text.Shorten(done, maxStepText)), ""
	})
}

// Await says that the task waits for a model.
func (p *Post) Await(model, what string) { p.update(func(t *Task) { t.Model, t.Now = model, what }) }

// Tasks returns those in the roots, newest first.
func (s *Store) Tasks(scope *policy.Scope) ([]Task, error) {
	posted, err := state.Notices[Task](s.db, boardFolder)
	tasks := []Task{}
	for id, task := range posted {
		if task.ID = id; task.Dir != "" && scope.Contains(task.Dir) {
			tasks = append(tasks, task)
		}
	}
	slices.SortFunc(tasks, func(a, b Task) int {
		return cmp.Or(cmp.Compare(b.StartedAt, a.StartedAt), cmp.Compare(a.ID, b.ID))
	})
	return tasks, err
}

// CancelTask asks one to stop, and to stage what it has.
func (s *Store) CancelTask(scope *policy.Scope, id string) error {
	tasks, err := s.Tasks(scope)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(tasks, func(t Task) bool { return t.ID == id }) {
		return fault.NotFound.Errorf("that task has ended already")
	}
	return s.db.Signal(boardFolder, id)
}
