package align

import (
	"fmt"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	. "understudy/internal/dev/testkit"
)

func TestTheEditsMakeOneListOfTheOther(t *testing.T) {
	Seeded(t, "300")
	rapid.Check(t, func(t *rapid.T) {
		item := rapid.Map(rapid.IntRange(0, rapid.IntRange(1, 500).Draw(t, "kinds")), strconv.Itoa)
		list := rapid.OneOf(rapid.SliceOf(item), rapid.SliceOfN(item, 100, 300))
		old, now := list.Draw(t, "old"), list.Draw(t, "now")
		var made []string
		done := 0
		for _, d := range Lists(old, now) {
			made = append(made, old[done:d.Start]...)
			Equal(t, len(made), d.ReplStart)
			made, done = append(made, now[d.ReplStart:d.ReplEnd]...), d.End
		}
		Equal(t, fmt.Sprint(append(made, old[done:]...)), fmt.Sprint(now))
	})
}
