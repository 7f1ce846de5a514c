package state

import (
	"testing"

	. "understudy/internal/dev/testkit"
)

func TestANoticeGoesWithItsProcess(t *testing.T) {
	db, err := Open(t.Context(), Dir(t))
	Check(t, err)
	defer db.Close()
	notice, err := db.NewNotice("board")
	Check(t, err)
	Check(t, notice.Write("up"))
	all, err := Notices[string](db, "board")
	Check(t, err)
	Equal(t, all, map[string]string{notice.ID: "up"})

	Check(t, notice.lock.Close()) // as a kill does
	all, err = Notices[string](db, "board")
	Check(t, err)
	Equal(t, all, map[string]string{})
	WantTree(t, db.Path("board"), Tree{})
}
