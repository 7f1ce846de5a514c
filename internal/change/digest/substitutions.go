package digest

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"understudy/internal/text"
	"understudy/internal/text/align"
)

// swap replaces each run of those tokens in a line.
type swap struct{ old, now string }

// rule is the swaps that together make one line of another.
type rule []swap

// The limits of a rule. A larger edit is no clearer in words than in its lines.
const (
	maxSwaps     = 3
	maxSwapBytes = 160
	maxLineBytes = 4000
	maxRules     = 200
	minLines     = 2
)

func (r rule) String() string {
	var swaps []string
	for _, s := range r {
		swaps = append(swaps, quote(s.old)+" became "+quote(s.now))
	}
	return strings.Join(swaps, ", and ")
}

func quote(s string) string {
	if s == "" {
		return "nothing"
	}
	if strings.Contains(s, "`") || text.OneLine(s) != s || strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(s)
	}
	return "`" + s + "`"
}

// apply makes every swap wherever it can be made. It reports whether each was.
func (r rule) apply(line string) (_ string, usedAll bool) {
	if slices.ContainsFunc(r, func(s swap) bool { return !strings.Contains(line, s.old) }) {
		return line, false
	}
	isBound := make([]bool, len(line)+1)
	for at := 0; at < len(line); isBound[at] = true {
		at += tokenLength(line[at:])
	}
	var b strings.Builder
	used := make([]bool, len(r))
	for at := 0; at < len(line); {
		i := slices.IndexFunc(r, func(s swap) bool { return strings.HasPrefix(line[at:], s.old) && isBound[at+len(s.old)] })
		n := tokenLength(line[at:])
		if i < 0 {
			b.WriteString(line[at : at+n])
		} else {
			b.WriteString(r[i].now)
			n, used[i] = len(r[i].old), true
		}
		at += n
	}
	return b.String(), !slices.Contains(used, false)
}

// widenings are how many tokens on each side a swap may take in, to say where it is made.
var widenings = []struct{ left, right int }{{0, 0}, {1, 0}, {2, 0}, {0, 1}, {0, 2}, {3, 0}, {2, 2}}

// ruleFor returns the narrowest rule that makes now of old, or nil.
func ruleFor(old, now string) rule {
	if len(old) > maxLineBytes || len(now) > maxLineBytes {
		return nil
	}
	a, b := Tokens(old), Tokens(now)
	diffs := joined(align.Lists(a, b), a)
	for _, w := range widenings {
		var r rule
		for _, d := range diffs {
			before, after := min(w.left, d.Start, d.ReplStart), min(w.right, len(a)-d.End, len(b)-d.ReplEnd)
			r = append(r, swap{strings.Join(a[d.Start-before:d.End+after], ""), strings.Join(b[d.ReplStart-before:d.ReplEnd+after], "")})
		}
		slices.SortFunc(r, func(x, y swap) int {
			return cmp.Or(len(y.old)-len(x.old), cmp.Compare(x.old, y.old), cmp.Compare(x.now, y.now))
		})
		if r = slices.Compact(r); len(r) > maxSwaps || slices.ContainsFunc(r, swap.isUnfit) {
			continue
		}
		if made, usedAll := r.apply(old); made == now && usedAll {
			return r
		}
	}
	return nil
}

// isUnfit reports a swap that is too long, or an insertion that does not say after which word.
func (s swap) isUnfit() bool {
	isUnplaced := !strings.ContainsFunc(s.old, isWordy) && (strings.HasPrefix(s.now, s.old) || strings.HasSuffix(s.now, s.old))
	return isBlank(s.old) || isUnplaced || len(s.old)+len(s.now) > maxSwapBytes
}

// joined makes one of two edits that have just one token between them, unless that parts two alike.
func joined(diffs []lcs.Diff, old []string) (all []lcs.Diff) {
	for _, d := range diffs {
		if n := len(all) - 1; n >= 0 && d.Start-all[n].End <= 1 && !slices.Equal(old[d.Start:d.End], old[all[n].Start:all[n].End]) {
			all[n].End, all[n].ReplEnd = d.End, d.ReplEnd
		} else {
			all = append(all, d)
		}
	}
	return all
}

// candidates returns the rules that seem to repeat, the commonest first. It pairs a block's lines from each end.
func candidates(files []*file) []rule {
	rules, counts := map[string]rule{}, map[string]int{}
	var last rule
	count := func(old, now string) {
		if made, usedAll := last.apply(old); last == nil || made != now || !usedAll {
			last = ruleFor(old, now)
		}
		if last != nil {
			name := last.String()
			rules[name], counts[name] = last, counts[name]+1
		}
	}
	for _, f := range files {
		for _, b := range f.blocks {
			for i := range min(len(b.old), len(b.now)) {
				if count(b.old[i], b.now[i]); len(b.old) != len(b.now) {
					count(b.old[len(b.old)-1-i], b.now[len(b.now)-1-i])
				}
			}
		}
	}
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n < minLines })
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	var best []rule
	for _, name := range names[:min(len(names), maxRules)] {
		best = append(best, rules[name])
	}
	return best
}

// takeSubstitutions takes out of the blocks the lines that a rule explains.
func takeSubstitutions(files []*file) (groups []*group) {
	for _, r := range candidates(files) {
		g := &group{edit: r.String(), unit: "line"}
		left := make([][]block, len(files))
		for i, f := range files {
			for _, b := range f.blocks {
				rest, lines := r.part(b)
				left[i] = append(left[i], rest...)
				for _, line := range lines {
					g.places = append(g.places, place{f.name, line + 1})
				}
			}
		}
		if len(g.places) < minLines {
			continue
		}
		for i, f := range files {
			f.blocks = left[i]
		}
		groups = append(groups, g)
	}
	return groups
}

// part returns what is left of a block without the lines that r explains, and where those are.
func (r rule) part(b block) (rest []block, explained []int) {
	var made []string
	for i, line := range b.old {
		after, usedAll := r.apply(line)
		if !usedAll {
			continue
		}
		if made == nil {
			made = slices.Clone(b.old)
		}
		made[i] = after
	}
	if made == nil {
		return []block{b}, nil
	}
	i, j := 0, 0
	skip := func(to int) {
		for ; i < to; i, j = i+1, j+1 {
			if b.old[i] != b.now[j] {
				explained = append(explained, b.nowAt+j)
			}
		}
	}
	for _, d := range align.Lists(made, b.now) {
		skip(d.Start)
		rest, i, j = append(rest, b.slice(d)), d.End, d.ReplEnd
	}
	skip(len(b.old))
	return rest, explained
}
