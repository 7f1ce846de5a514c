package digest

import (
	"cmp"
	"fmt"
	"strings"

	"understudy/internal/text"
)

// move is a change of a path's start.
type move struct{ from, to string }

// moveOf leaves out the names that both paths end in.
func moveOf(from, to string) move {
	old, now := strings.SplitAfter(from, "/"), strings.SplitAfter(to, "/")
	for len(old) > 0 && len(now) > 0 && old[len(old)-1] == now[len(now)-1] {
		old, now = old[:len(old)-1], now[:len(now)-1]
	}
	return move{strings.Join(old, ""), strings.Join(now, "")}
}

// takeMoves returns a line for each folder that several files left for another. Any other file gets a remark.
func takeMoves(files []*file) string {
	counts := map[move]int{}
	for _, f := range files {
		if f.from != "" {
			counts[moveOf(f.from, f.name)]++
		}
	}
	var lines strings.Builder
	isTold := map[move]bool{}
	for _, f := range files {
		switch m := moveOf(f.from, f.name); {
		case f.from == "":
		case counts[m] < minRepeats:
			f.remark = strings.TrimSuffix("moved from "+shown(f.from)+", "+f.remark, ", ")
		case !isTold[m]:
			isTold[m] = true
			fmt.Fprintf(&lines, "%s moved from %s to %s\n", text.Count(counts[m], "file"), shown(cmp.Or(m.from, "./")), shown(cmp.Or(m.to, "./")))
		}
	}
	return lines.String()
}
