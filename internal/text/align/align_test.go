package align

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff/lcs"
	"github.com/cespare/xxhash/v2"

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

func TestTheEditsAreAsFewAsCanBe(t *testing.T) {
	Seeded(t, "300")
	rapid.Check(t, func(t *rapid.T) {
		list := rapid.SliceOfN(rapid.SampledFrom(strings.Split("abcde", "")), 0, 40)
		old, now := list.Draw(t, "old"), list.Draw(t, "now")
		shared := make([]int, len(now)+1)
		for _, item := range old {
			above := slices.Clone(shared)
			for j := range now {
				if shared[j+1] = max(above[j+1], shared[j]); item == now[j] {
					shared[j+1] = above[j] + 1
				}
			}
		}
		Equal(t, sizeOf(Lists(old, now)), len(old)+len(now)-2*shared[len(now)])
	})
}

func sizeOf(diffs []lcs.Diff) (items int) {
	for _, d := range diffs {
		items += d.End - d.Start + d.ReplEnd - d.ReplStart
	}
	return items
}

func TestALongBlockThatMovedIsAllThatDiffers(t *testing.T) {
	var old []string
	for n := range 9000 {
		old = append(old, strconv.Itoa(n), "}")
	}
	now := slices.Concat(old[:1000], old[5000:17000], old[1000:5000], old[17000:])
	Equal(t, sizeOf(Lists(old, now)), 2*4000)
}

func TestItemsThatShareAKeyStillDiffer(t *testing.T) {
	byKey := map[key]string{}
	for n := 0; ; n++ {
		item := strconv.Itoa(n)
		k := key(xxhash.Sum64String(item))
		if twin, isTaken := byKey[k]; isTaken {
			Equal(t, Lists([]string{"a", twin, "b"}, []string{"a", item}), []lcs.Diff{{Start: 1, End: 3, ReplStart: 1, ReplEnd: 2}})
			return
		}
		byKey[k] = item
	}
}

func TestTheEditsMakeOneTextOfTheOtherInWindowsOfAnySize(t *testing.T) {
	Seeded(t, "1000")
	rapid.Check(t, func(t *rapid.T) {
		line := rapid.SampledFrom([]string{"\n", "a\n", "b\n", "c", strings.Repeat("long", 600) + "\n"})
		part := rapid.Map(rapid.SliceOfN(line, 0, 20), func(lines []string) string { return strings.Join(lines, "") })
		shared := part.Draw(t, "shared")
		old, now := part.Draw(t, "old")+shared+part.Draw(t, "old end"), part.Draw(t, "now")+shared+part.Draw(t, "now end")
		made, done := "", 0
		for e := range inWindows([]byte(old), []byte(now), '\n', rapid.IntRange(2, 70).Draw(t, "size")) {
			Equal(t, e.Old.From > done || made == "" && done == 0, true)
			made += old[done:e.Old.From]
			Equal(t, []int{e.Old.Line, e.New.Line}, []int{strings.Count(old[:e.Old.From], "\n"), strings.Count(made, "\n")})
			made, done = made+now[e.New.From:e.New.To], e.Old.To
			Equal(t, e.New.Lines, len(slices.Collect(strings.Lines(now[e.New.From:e.New.To]))))
		}
		Equal(t, made+old[done:], now)
	})
}
