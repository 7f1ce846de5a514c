// Package rank orders texts by how well they answer a query of a few words.
package rank

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"understudy/internal/text/lazy"
)

// Text is what is known of an item. A word counts most in Title, and least in Body.
type Text struct{ Title, Summary, Body string }

// Hit is an item that holds some of the query's words.
type Hit[T any] struct {
	Item  T
	Score float64  // from 0 to 1; every word in the title alone gives 0.8
	Words []string // of the query, that it holds
}

// Best returns the items that hold a word of the query, the best first. Rare words weigh more than common ones.
func Best[T any](query string, items []T, textOf func(T) Text) (hits []Hit[T]) {
	asked := slices.DeleteFunc(Words(query), func(word string) bool { return slices.Contains(filler, word) })
	if len(asked) == 0 {
		asked = Words(query)
	}
	asked = slices.Compact(slices.Sorted(slices.Values(asked)))
	strengths, holders := make([][]float64, len(items)), make([]float64, len(asked))
	for i, item := range items {
		t := textOf(item)
		title, summary, body := stems(t.Title), stems(t.Summary), stems(t.Body)
		for j, word := range asked {
			word = stem(word)
			strength := min(1, min(title[word], 1)*0.8+min(summary[word], 1)*0.45+0.4*body[word]/(body[word]+2))
			if strengths[i] = append(strengths[i], strength); strength > 0 {
				holders[j]++
			}
		}
	}
	for i, item := range items {
		hit, total := Hit[T]{Item: item}, 0.0
		for j, strength := range strengths[i] {
			rarity := math.Log(1 + float64(len(items))/max(holders[j], 1))
			if total, hit.Score = total+rarity, hit.Score+rarity*strength; strength > 0 {
				hit.Words = append(hit.Words, asked[j])
			}
		}
		if len(hit.Words) > 0 {
			hit.Score = math.Round(hit.Score/total*1000) / 1000
			hits = append(hits, hit)
		}
	}
	slices.SortStableFunc(hits, func(a, b Hit[T]) int { return cmp.Compare(b.Score, a.Score) })
	return hits
}

var filler = strings.Fields("a an and any are as at be by can do does for from how i in is it me my of on or that the there this to what when which with")

// Scripts with no spaces are taken a character at a time.
var word = lazy.Compile(`[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|\p{Lu}+[\p{Ll}\pM\pN]*|[\p{Ll}\pM\pN]+|[\p{Lo}\pM]+`)

// Words returns a text's words in lower case. Those of a name, as in runTests or run_tests, are apart.
func Words(text string) []string {
	words := word.FindAllString(text, -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	return words
}

func stems(text string) map[string]float64 {
	counts := map[string]float64{}
	for _, w := range Words(text) {
		counts[stem(w)]++
	}
	return counts
}

// stem takes off the commonest English endings, so that "staged" finds "staging", but not "tag".
func stem(word string) string {
	for _, ending := range []string{"ations", "ation", "izes", "ize", "ings", "ing", "ies", "ed", "es", "s", "e", "y"} {
		if rest, ok := strings.CutSuffix(word, ending); ok && len(rest) >= 3 {
			word = rest
			break
		}
	}
	if n := len(word); n > 3 && word[n-1] == word[n-2] {
		return word[:n-1]
	}
	return word
}
