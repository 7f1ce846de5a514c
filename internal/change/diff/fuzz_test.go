package diff_test

import (
	"testing"

	"understudy/internal/change/diff"
	. "understudy/internal/dev/testkit"
	"understudy/internal/text"
)

func FuzzPickedAndEditedHunks(f *testing.F) {
	f.Add([]byte("a\n\nb\nc"), []byte("A\n\nb\nc\n"), []byte("@@\n-a\n+mine\n\n b\n c\n\\ No newline\n"))
	f.Add([]byte("\ufeffa\r\n\xe9\r\n"), []byte("\ufeffa\r\n#\r\n"), []byte("# note"))
	f.Fuzz(func(t *testing.T, old, now, typed []byte) {
		if text.IsBinary(old) || text.IsBinary(now) {
			return
		}
		var picked, untouched []diff.Replacement
		for whole := range diff.Hunks(old, now, diff.Context) {
			for _, h := range whole.Split() {
				again, err := h.Edited([]byte(written(h)))
				Check(t, err)
				picked, untouched = append(picked, h.Replacements()...), append(untouched, again...)
			}
			if rewritten, err := whole.Edited(typed); err == nil {
				_, err = diff.Apply(old, rewritten)
				Check(t, err)
			}
		}
		for _, all := range [][]diff.Replacement{picked, untouched} {
			made, err := diff.Apply(old, all)
			Check(t, err)
			Equal(t, string(made), string(now))
		}
	})
}

func bytesIn(version []byte) (has [256]bool) {
	for _, b := range version {
		has[b] = true
	}
	return has
}

func FuzzMerges(f *testing.F) {
	f.Add([]byte("a\nb\nc\n"), []byte("A\nb\nc\n"), []byte("a\nb\nC"))
	f.Add([]byte("a\rb\rc\r"), []byte("A\rb\rc\r"), []byte("a\rb\r"))
	f.Fuzz(func(t *testing.T, base, ours, theirs []byte) {
		merged, err := diff.Merge(base, ours, theirs)
		if err != nil {
			return
		}
		inBase, inOurs, inTheirs, inMerged := bytesIn(base), bytesIn(ours), bytesIn(theirs), bytesIn(merged)
		for b := range inMerged {
			wasAdded := !inBase[b] && (inOurs[b] || inTheirs[b])
			isInvented := inMerged[b] && !inOurs[b] && !inTheirs[b]
			if wasAdded && !inMerged[b] || isInvented {
				t.Fatalf("%q and %q, on %q, became %q", ours, theirs, base, merged)
			}
		}
	})
}
