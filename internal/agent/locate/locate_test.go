package locate

import (
	"fmt"
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
)

func TestAnInstructionNamesItsPart(t *testing.T) {
	var code strings.Builder
	for i := range 200 { // four lines each
		fmt.Fprintf(&code, "def step_%d(x):\n    check(x)\n    return x + %d\n\n", i, 1000+i)
	}
	code.WriteString("def parse(x):\n    raise Error('no such option')\n\nparse(step_7(1))\nMAX_SIZE = 3\n")
	for instruction, want := range map[string]string{
		"In step_7, return x":                     "29-31 [`step_7` (1 line)]",
		"Make parse return None":                  "801-802 [`parse` (1 line)]",
		`Say "no such flag" for "no such option"`: "801-802 []",
		"Change `x + 1100` to `x`":                "401-403 [`x` (598 lines)]",
		"Drop the check on line 10":               "9-11 []",
		"Reword lines 10-14":                      "9-15 []",
		"Set MAX_SIZE to 4":                       "790-805 []",
		"Make it faster":                          "names no line",
		"Remove `check(x)`":                       "fits lines 1-3 as well as lines 5-7",
		"Fix line 900":                            "the file has 805 lines",
	} {
		part, err := In("a.py", code.String(), instruction, 2000)
		if err != nil {
			WantError(t, err, want)
		} else {
			Equal(t, fmt.Sprint(part.Range, " ", part.Elsewhere), want)
		}
	}
}
