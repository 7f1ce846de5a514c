package change

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"
	"time"

	. "understudy/internal/dev/testkit"
	"understudy/internal/state"
)

func TestTheOldestGoesFirstUntilTheStateFits(t *testing.T) {
	p, ctx := newProject(t, nil), t.Context()
	megabyte := func() string { return rand.Text() + strings.Repeat("x", 1<<20) }
	var commits []string
	for _, age := range []time.Duration{1000 * time.Hour, 100 * time.Hour, time.Minute} {
		files := ReadTree(t, p.root)
		files[age.String()] = megabyte()
		commits = append(commits, p.commit(CommitRequest{ID: p.stageTree(files).ID}).CommitID)
		_, err := p.db.Exec(`UPDATE commits SET committed_at = ? WHERE id = ?`, time.Now().Add(-age).UnixMilli(), commits[len(commits)-1])
		Check(t, err)
	}
	files := ReadTree(t, p.root)
	files["staged"] = megabyte()
	staged := p.stageTree(files)
	_, err := p.db.Exec(`UPDATE blobs SET used_at = 0`)
	Check(t, err)
	for name := range ReadTree(t, p.db.Path("blobs")) {
		Check(t, os.Chtimes(p.db.Path("blobs", name), time.Time{}, time.Unix(1, 0)))
	}
	collect := func(maxBytes int64) (kept int, err error) {
		Check(t, os.RemoveAll(p.db.Path("collected")))
		err = p.db.Collect(ctx, state.Retention{TTL: p.ttl, MaxBytes: maxBytes}, p.Store)
		size, sizeErr := p.db.Size(ctx)
		left, listErr := p.Commits(ctx, p.scope)
		Equal(t, []any{sizeErr, listErr, size <= maxBytes, left[0].ID}, []any{nil, nil, err == nil, commits[2]})
		return len(left), err
	}
	for i, megabytes := range []int64{5, 4, 3} {
		kept, err := collect(megabytes << 20)
		Check(t, err)
		Equal(t, kept, 3-i)
	}
	_, err = collect(1 << 20)
	WantError(t, err, "limits.max_state_bytes")
	p.commit(CommitRequest{ID: staged.ID})
	_, err = p.Undo(ctx, p.scope, commits[2], false)
	Check(t, err)
}
