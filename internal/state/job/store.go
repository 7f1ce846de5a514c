package job

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"understudy/internal/state"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/policy"
)

// Store holds this process's running jobs, and finds those of others in the state. It is safe for concurrent use.
type Store struct {
	db *state.DB

	mu      sync.Mutex
	running map[string]*Job
}

// NewStore returns the jobs in db.
func NewStore(db *state.DB) *Store {
	return &Store{db: db, running: map[string]*Job{}}
}

// Work is a call to run as a job.
type Work struct {
	Kind   string
	Scope  *policy.Scope
	Steers bool // it heeds Hold and Mail
	Run    func(context.Context, *Job) (json.RawMessage, error)
	Ended  func() // it is called last, once the outcome is kept
}

// Start runs work until it ends or ctx does. The job is forgotten then, unless Keep was called.
func (s *Store) Start(ctx context.Context, w Work) *Job {
	ctx, cancel := context.WithCancel(ctx)
	j := &Job{steers: w.Steers, cancel: cancel, done: make(chan struct{})}
	j.now = Snapshot{ID: state.NewID()[:12], Kind: w.Kind, Status: Running, CreatedAt: time.Now().UnixMilli()}
	j.dir, _ = w.Scope.Resolve("") // with no root, it is for all to see
	s.mu.Lock()
	s.running[j.now.ID] = j
	s.mu.Unlock()
	go func() {
		defer w.Ended()
		defer cancel()
		result, err := w.Run(ctx, j)
		s.end(j, result, err, ctx.Err() != nil)
	}()
	return j
}

func (s *Store) end(j *Job, result json.RawMessage, err error, cancelled bool) {
	j.mu.Lock()
	j.err, j.now.Result, j.now.Status, j.now.FinishedAt = err, result, Done, time.Now().UnixMilli()
	if err != nil {
		j.now.Status, j.now.Error = Failed, text.Shorten(err.Error(), 4000)
	} else if cancelled {
		j.now.Status, j.now.Error = Failed, "cancelled"
	}
	id := j.now.ID
	if j.kept {
		if err := s.save(j); err != nil {
			slog.Warn("a job's outcome was not saved", "job", id, "cause", err)
		}
	}
	if j.lock != nil {
		_, _ = j.lock.Close(), os.Remove(j.lock.Path()) // Collect removes what is left
	}
	j.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, id)
	close(j.done)
}

func (s *Store) lockOf(id string) *flock.Flock { return flock.New(s.db.Path("jobs", id)) }

// Keep puts a job in the state, where its outcome outlives this process.
func (s *Store) Keep(j *Job) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.kept {
		return nil
	}
	if j.now.Status == Running && j.lock == nil {
		lock := s.lockOf(j.now.ID)
		if err := errors.Join(os.MkdirAll(s.db.Path("jobs"), 0o700), lock.Lock()); err != nil {
			return err
		}
		j.lock = lock
	}
	err := s.save(j)
	j.kept = err == nil
	return err
}

// save needs the job's mutex.
func (s *Store) save(j *Job) error {
	n := j.now
	_, err := s.db.Exec(`INSERT OR REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		n.ID, n.Kind, j.dir, n.CreatedAt, n.FinishedAt, n.Status, n.Control.Cancelled, n.Error, string(n.Result))
	return err
}

func sees(scope *policy.Scope, dir string) bool { return dir == "" || scope.Contains(dir) }

func (s *Store) own(scope *policy.Scope) (jobs []*Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.running {
		if sees(scope, j.dir) {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

func (s *Store) find(scope *policy.Scope, id string) *Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	if j := s.running[id]; j != nil && sees(scope, j.dir) {
		return j
	}
	return nil
}

// stored returns jobs newest first: the one with an id, with its result, or with "" all of them, without.
func (s *Store) stored(ctx context.Context, scope *policy.Scope, id string) (jobs []Snapshot, err error) {
	type row struct {
		Snapshot
		dir, result string
	}
	rows, err := state.Rows(ctx, s.db, func(rows *sql.Rows) (r row, err error) {
		err = rows.Scan(&r.ID, &r.Kind, &r.dir, &r.CreatedAt, &r.FinishedAt, &r.Status, &r.Control.Cancelled, &r.Error, &r.result)
		return r, err
	}, `SELECT id, kind, dir, created_at, finished_at, status, cancelled, error, iif(?1 = '', '', result) FROM jobs WHERE ?1 IN ('', id) ORDER BY created_at DESC`, id)
	for _, r := range rows {
		if !sees(scope, r.dir) {
			continue
		}
		if r.Status == Running && s.interrupt(ctx, r.ID) {
			return s.stored(ctx, scope, id)
		}
		if r.result != "" {
			r.Result = json.RawMessage(r.result)
		}
		jobs = append(jobs, r.Snapshot)
	}
	return jobs, err
}

// interrupt marks a job whose server has died, and reports whether its row is to be read again.
func (s *Store) interrupt(ctx context.Context, id string) bool {
	lock := s.lockOf(id)
	if free, _ := lock.TryLock(); !free {
		return false
	}
	defer os.Remove(lock.Path())
	defer lock.Close()
	_, err := s.db.ExecContext(ctx, `UPDATE jobs SET status = ?, error = 'interrupted: its server ended before it did' WHERE id = ? AND status = ?`, Failed, id, Running)
	return err == nil
}

// Get returns a job of this server's or of another's.
func (s *Store) Get(ctx context.Context, scope *policy.Scope, id string) (Snapshot, error) {
	if j := s.find(scope, id); j != nil {
		return j.Snapshot(), nil
	}
	jobs, err := s.stored(ctx, scope, id)
	if err == nil && (id == "" || len(jobs) == 0) {
		err = fault.NotFound.Errorf("unknown job %q: it has expired, or is outside the roots; list_jobs shows those that there are", text.Shorten(id, 40))
	}
	if err != nil {
		return Snapshot{}, err
	}
	return jobs[0], nil
}

// List returns the jobs newest first, without their results.
func (s *Store) List(ctx context.Context, scope *policy.Scope) ([]Snapshot, error) {
	own := s.own(scope)
	jobs, err := s.stored(ctx, scope, "")
	for _, j := range own {
		now := j.Snapshot()
		now.Result = nil
		jobs = append(slices.DeleteFunc(jobs, func(other Snapshot) bool { return other.ID == now.ID }), now)
	}
	slices.SortStableFunc(jobs, func(a, b Snapshot) int { return int(b.CreatedAt - a.CreatedAt) })
	return jobs, err
}

// Wait returns a job once it has ended, or as it is when ctx does.
func (s *Store) Wait(ctx context.Context, scope *policy.Scope, id string) (Snapshot, error) {
	for {
		var ended <-chan struct{}
		if j := s.find(scope, id); j != nil {
			ended = j.done
		}
		now, err := s.Get(context.WithoutCancel(ctx), scope, id)
		if err != nil || now.Status != Running || ctx.Err() != nil {
			return now, err
		}
		select {
		case <-ended:
		case <-ctx.Done():
		case <-time.After(250 * time.Millisecond): // it may be another server's
		}
	}
}

// Control pauses, resumes or cancels a job, or gives its model a message.
func (s *Store) Control(ctx context.Context, scope *policy.Scope, id, action, message string) (Control, error) {
	if j := s.find(scope, id); j != nil {
		err := j.control(action, message)
		return j.Snapshot().Control, err
	}
	switch now, err := s.Get(ctx, scope, id); {
	case err != nil:
		return Control{}, err
	case now.Status == Running:
		return Control{}, fmt.Errorf("job %s runs in another server, and only that one's client can control it", id)
	}
	return Control{}, fmt.Errorf("job %s has ended; get_job shows its outcome", id)
}

// Collect deletes old jobs, unless they still run.
func (s *Store) Collect(ctx context.Context, before state.Cutoff) error {
	locksErr := s.db.RemoveOlder("jobs", before.Work, func(id string) bool { return !s.interrupt(ctx, id) })
	_, err := s.db.ExecContext(ctx, `DELETE FROM jobs WHERE status <> ? AND max(created_at, finished_at) < ?`, Running, before.Work.UnixMilli())
	return errors.Join(locksErr, err)
}
