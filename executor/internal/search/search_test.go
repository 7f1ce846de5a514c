package search

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"understudy/executor"
	. "understudy/internal/dev/testkit"
)

func TestCluesLoseNoMatch(t *testing.T) {
	Seeded(t, "3000")
	parts := rapid.SampledFrom([]string{"a", "B", "é", "É", "ab", "|", "?", "*", "+", "(a|Bc)", "(?i)", "(?i:b)", "[ab]", "[bB]", ".", "^", "$", `\b`, "{2}", "{0,1}"})
	rapid.Check(t, func(t *rapid.T) {
		pattern := strings.Join(rapid.SliceOfN(parts, 1, 6).Draw(t, "pattern"), "")
		line := []byte(rapid.StringOfN(rapid.RuneFrom([]rune("abABcéÉ ")), 0, 8, -1).Draw(t, "line"))
		re, err := regexp.Compile(pattern)
		if err != nil || !re.Match(line) {
			return
		}
		c := cluesOf(pattern)
		if c.anyCase {
			line = lowerASCII(nil, line)
		}
		Equal(t, c.in(line), true)
	})
}

func TestMatchesComeInOrderAndAreAllCounted(t *testing.T) {
	dir, tree := Dir(t), Tree{".gitignore": "f000\n", "binary": "needle\x00"}
	for i := range 500 {
		tree[fmt.Sprintf("f%03d", i)] = "\ufeffone\r\ntwo\r\nNeedle\r\nneedle"
	}
	tree.Write(t, dir)
	found, err := Run(t.Context(), executor.Query{Root: dir, Path: dir, Pattern: "(?i)^needle$", Max: 200, Context: 2, Count: true})
	Check(t, err)
	Equal(t, found.Matches[198], executor.Match{Path: dir + "/f100", Line: 3, Text: "Needle", Before: []string{"one", "two"}, After: []string{"needle"}})
	Equal(t, []int{len(found.Matches), found.Total, found.Files}, []int{200, 998, 499})
}
