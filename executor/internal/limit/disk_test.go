package limit

import (
	"strings"
	"testing"
	"time"

	. "understudy/internal/dev/testkit"
)

func TestAProjectsFolderNamedWorkCounts(t *testing.T) {
	dir, megabyte := Dir(t), strings.Repeat("x", 1<<20)
	Tree{"3/work/overlays-own": megabyte, CopyPrefix + "4/work/projects-own": megabyte}.Write(t, dir)
	used, _ := usage(dir)
	Equal(t, used>>20, 1)
}

func TestRoomThatWasMadeCountsAtOnce(t *testing.T) {
	inLayer := int64(2 << 20)
	d := NewDisk(Dir(t), 1<<20, func() int64 { return inLayer })
	d.nextLook, d.nextWalk = time.Time{}, time.Time{}
	Equal(t, d.exceeded(), true)
	inLayer, d.nextLook = 0, time.Now().Add(time.Hour) // as after a slow answer from the engine
	Equal(t, d.exceeded(), false)
}
