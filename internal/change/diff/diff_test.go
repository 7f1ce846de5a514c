package diff_test

import (
	"bufio"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"understudy/internal/change/diff"
	"understudy/internal/dev/mergecase"
	. "understudy/internal/dev/testkit"
)

func TestMergesAgreeWithGitAndLoseNoEdit(t *testing.T) {
	NeedPrograms(t, "git")
	var tally mergecase.Tally
	Check(t, tally.AddRandom(500, Dir(t)))
	if tally.Lost > 0 || tally.Agreed() < 495 || min(tally.Clean, tally.Conflicts) < 100 {
		t.Errorf("%+v", tally)
	}
}

func TestAMergeKeepsTheFormOfAFile(t *testing.T) {
	inUTF16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
			return encoded
		}
	}
	for _, form := range []func(string) string{
		strings.NewReplacer("\n", "\r\n").Replace, strings.NewReplacer("\n", "\r").Replace, strings.NewReplacer("é", "\xe9").Replace,
		func(s string) string { return "\ufeff" + s }, strings.TrimSpace, inUTF16(unicode.LittleEndian), inUTF16(unicode.BigEndian),
	} {
		merged, err := diff.Merge([]byte(form("a\né\nc\n")), []byte(form("A\né\nc\n")), []byte(form("a\né\nC\n")))
		Check(t, err)
		Equal(t, string(merged), form("A\né\nC\n"))
	}
	_, err := diff.Merge([]byte("a\n\x00\nc\n"), []byte("A\n\x00\nc\n"), []byte("a\n\x00\nC\n"))
	WantError(t, err, "binary")
}

func TestAnOverlapNamesTheLinesThatOursHasNow(t *testing.T) {
	lines := func(words string) []byte { return []byte(strings.ReplaceAll(words, " ", "\n") + "\n") }
	for ours, want := range map[string]string{
		"new new a b X d e f": "at line 5", "a b X X X d e f": "at lines 3-5", "a b d e f": "at line 2", "a b X d e X": "at lines 3, 6",
	} {
		_, err := diff.Merge(lines("a b c d e f"), lines(ours), lines("a b C d e F"))
		WantError(t, err, want)
	}
}

func written(hunks ...diff.Hunk) string {
	var b strings.Builder
	w := bufio.NewWriter(&b)
	for _, h := range hunks {
		h.Write(w)
	}
	_ = w.Flush()
	return b.String()
}

func TestGitAppliesAnyHunksAsTheyArePicked(t *testing.T) {
	NeedPrograms(t, "git")
	dir := Dir(t)
	for seed := range uint64(100) {
		c := mergecase.Random(seed)
		var picked []diff.Hunk
		var whole, split, edited []diff.Replacement
		for i, h := range slices.Collect(diff.Hunks(c.Base, c.Ours, diff.Context)) {
			if i > 0 && seed>>i&1 == 0 {
				continue
			}
			picked, whole = append(picked, h), append(whole, h.Replacements()...)
			for _, part := range h.Split() {
				again, err := part.Edited([]byte(written(part)))
				Check(t, err)
				split, edited = append(split, part.Replacements()...), append(edited, again...)
			}
		}
		if picked == nil {
			continue
		}
		Tree{"f": string(c.Base), "patch": "--- a/f\n+++ b/f\n" + written(picked...)}.Write(t, dir)
		want := Shell(t, dir, `git apply --whitespace=nowarn patch; cat f`)
		for _, replacements := range [][]diff.Replacement{whole, split, edited} {
			made, err := diff.Apply(c.Base, replacements)
			Check(t, err)
			Equal(t, string(made), want)
		}
	}
}

func TestAnEditedHunkKeepsItsOldLines(t *testing.T) {
	old := []byte("a\n\nb\n")
	h := slices.Collect(diff.Hunks(old, []byte("a\n\nB\n"), diff.Context))[0]
	replacements, err := h.Edited([]byte("# note\n@@ @@\n a\n\n b\n+mine"))
	Check(t, err)
	made, err := diff.Apply(old, replacements)
	Check(t, err)
	Equal(t, string(made), "a\n\nb\nmine\n")
	_, err = h.Edited([]byte(" a\n+B\n"))
	WantError(t, err, "no longer the file's own")
	_, err = h.Edited([]byte("mine\n"))
	WantError(t, err, `"mine" starts with none`)
	_, err = diff.Apply(old, append(h.Replacements(), h.Replacements()...))
	WantError(t, err, "two hunks edit line 3")
}
