package clientconfig

import (
	"regexp"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Patch shows the edit, and no value that was there and stays: such a one may be another server's token, even on the same line.
func (e Edit) Patch() string {
	patch, _ := udiff.ToUnified(e.Path, e.Path, string(e.Old), udiff.Lines(string(e.Old), string(e.New)), 0) // its edits are its own
	lines := strings.SplitAfter(patch, "\n")
	const headerLines = 2
	body := lines[min(headerLines, len(lines)):]
	words := regexp.MustCompile(`("(?:[^"\\\n]|\\.)*"|'[^'\n]*')(\s*[:=])?|[\w.-]+(:\s|:$| = )|[^\s,{}\[\]]+`)
	removed, added := map[string]bool{}, map[string]bool{}
	sides := map[string]map[string]bool{"-": removed, "+": added}
	for _, line := range body {
		if side := sides[line[:min(len(line), 1)]]; side != nil {
			for _, word := range words.FindAllString(line[1:], -1) {
				side[bare(word)] = true
			}
		}
	}
	for i, line := range body {
		if sides[line[:min(len(line), 1)]] == nil {
			continue
		}
		body[i] = line[:1] + words.ReplaceAllStringFunc(line[1:], func(word string) string {
			if isKey(word) || !removed[bare(word)] || !added[bare(word)] {
				return word
			}
			return "…"
		})
	}
	return strings.Join(lines, "")
}

// bare drops a word's quotes, which may change where its value does not.
func bare(word string) string { return strings.Trim(word, `"'`) }

func isKey(word string) bool {
	return strings.HasSuffix(strings.TrimSpace(word), ":") || strings.HasSuffix(word, " = ") || strings.HasSuffix(word, `"=`) || strings.HasSuffix(word, `" =`)
}
