package limit

import (
	"testing"
	"time"

	. "understudy/internal/testkit"
)

func TestRoomThatWasMadeCountsAtOnce(t *testing.T) {
	inLayer := int64(2 << 20)
	d := NewDisk(Dir(t), 1<<20, func() int64 { return inLayer })
	d.nextLook, d.nextWalk = time.Time{}, time.Time{}
	Equal(t, d.exceeded(), true)
	inLayer, d.nextLook = 0, time.Now().Add(time.Hour) // as after a slow answer from the engine
	Equal(t, d.exceeded(), false)
}
