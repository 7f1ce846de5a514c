package issue

import (
	"fmt"
	"slices"
	"strings"

	"understudy/internal/forge"
	"understudy/internal/text/rank"
)

// kinds are in the order that settles a tie.
var kinds = []struct{ name, labels, words string }{
	{"bug", "bug defect regression crash", "bug error crash crashes panic panics fail fails failing broken wrong incorrect regression exception"},
	{"docs", "docs documentation", "docs documentation readme typo tutorial undocumented"},
	{"feature", "feature enhancement proposal", "feature proposal enhancement request wish idea"},
	{"question", "question support", "question how why help"},
}

// guessType goes by a label or, with none, by whole words.
func guessType(issue *forge.Issue, hasErrors, hasFrames bool) (kind string, signals []string) {
	for _, k := range kinds {
		for _, label := range issue.Labels {
			if slices.ContainsFunc(rank.Words(label), func(word string) bool { return slices.Contains(strings.Fields(k.labels), word) }) {
				return k.name, []string{"label: " + label}
			}
		}
	}
	title, body := rank.Words(issue.Title), rank.Words(issue.Body)
	scores, signals := map[string]int{}, []string{}
	note := func(holds bool, kind string, score int, signal string) {
		if holds {
			scores[kind], signals = scores[kind]+score, append(signals, fmt.Sprintf("%s: %s", kind, signal))
		}
	}
	note(hasErrors, "bug", 2, "an error message")
	note(hasFrames, "bug", 2, "a stack trace")
	note(len(title) > 0 && slices.Contains([]string{"add", "support", "allow"}, title[0]), "feature", 2, "the title asks for something")
	kind = "question"
	best := 0
	for _, k := range kinds {
		for word := range strings.FieldsSeq(k.words) {
			note(slices.Contains(title, word), k.name, 2, word+", in the title")
			note(slices.Contains(body, word) && !slices.Contains(title, word), k.name, 1, word)
		}
		if scores[k.name] > best {
			kind, best = k.name, scores[k.name]
		}
	}
	return kind, signals
}
