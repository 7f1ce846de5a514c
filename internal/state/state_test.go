package state

import (
	"database/sql"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	. "understudy/internal/dev/testkit"
)

func TestManyOpenANewFolderAtOnce(t *testing.T) {
	dir := Dir(t) + "/odd ?#% name"
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			if db, err := Open(t.Context(), dir); err != nil {
				t.Error(err)
			} else {
				_ = db.Close()
			}
		})
	}
	all.Wait()
	info, err := os.Stat(dir)
	Check(t, err)
	Equal(t, info.Mode().Perm(), 0o700)
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	dir := Dir(t)
	db, err := Open(t.Context(), dir)
	Check(t, err)
	_, err = db.Exec("PRAGMA user_version = 99")
	Check(t, err)
	Check(t, db.Close())
	before := ReadTree(t, dir)
	_, err = Open(t.Context(), dir)
	WantError(t, err, "format 99", "upgrade understudy")
	WantTree(t, dir, before)
}

func TestAnEarlyRevertThatDropsAnEditHasNoBase(t *testing.T) {
	dir := Dir(t)
	old, err := sql.Open("sqlite", dir+"/state.db")
	Check(t, err)
	_, err = old.Exec(migration(1) + `PRAGMA user_version = 1; INSERT INTO ops VALUES ('c', 0, 'o', '/p', 'a', 'file', 420, 'x', 1, 'file', 420, 'y', 1, '', '',
		'it has changed since the commit, and this revert drops that edit too')`)
	Check(t, errors.Join(err, old.Close()))
	db, err := Open(t.Context(), dir)
	Check(t, err)
	defer db.Close()
	var conflict string
	Check(t, db.QueryRow(`SELECT conflict FROM ops`).Scan(&conflict))
	Equal(t, conflict, "was changed after the commit that this reverts")
}

func TestBlobs(t *testing.T) {
	db, err := Open(t.Context(), Dir(t))
	Check(t, err)
	defer db.Close()
	var digest string
	for _, content := range []string{"", "small\x00", strings.Repeat("x", maxInlineBytes+1)} {
		w := db.NewBlobWriter(t.Context())
		digest, err = w.Save(strings.NewReader(content))
		Check(t, err)
		Check(t, w.Flush())
		got, err := db.ReadBlob(t.Context(), digest)
		Check(t, err)
		Equal(t, string(got), content)
	}
	Check(t, os.WriteFile(db.Path("blobs", digest), []byte("rot"), 0o600))
	_, err = db.ReadBlob(t.Context(), digest)
	WantError(t, err, "missing or damaged")
	Check(t, db.CollectBlobs(t.Context(), time.Now().Add(time.Minute)))
	WantTree(t, db.Path("blobs"), Tree{})
}
