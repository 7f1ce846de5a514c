package edit

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"understudy/internal/text"
	"understudy/internal/text/align"
	"understudy/internal/text/lazy"
)

// plainPlaceholder matches a line that can only stand for text which a model did not write out.
var plainPlaceholder = lazy.Compile(`(?im)^[ \t]*(?:(?://|#|--|;|/\*|\{/\*|<!--|\(|\[)[ \t]*(?:\.\.\.|…)?|\.\.\.|…)[ \t(\[]*(?:keep |the )*(?:` +
	`(?:rest|remainder) of (?:the |your )?(?:\w+ )?(?:file|code|function|class|method|module|implementation|content|test|document)s?(?:[ \t]*[^\w\s].*|[ \t]*$| (?:here|goes|remains?|is|stays?|unchanged|as ).*)` +
	`|(?:rest|everything else|(?:all )?(?:existing|remaining|previous|other|original) \w+)(?: (?:remains?|is|are|stays?|goes))? ?(?:unchanged|the same|as before|as is|here\b|omitted|\.\.\.|…).*` +
	`|(?:unchanged|same as before|omitted for brevity)[ \t]*(?:[^\w\s].*)?$)`)

// Whole says why new content for a file cannot take the place of old, if it leaves some out.
func Whole(old, content string) error {
	for _, line := range plainPlaceholder.FindAllString(Plain(content), -1) {
		if !strings.Contains(old, strings.TrimSpace(line)) {
			return leftOut(line)
		}
	}
	// A remark such as "other methods" may be a heading. It is a placeholder where it comes in place of code.
	before, after := filledLines(old), filledLines(content)
	for _, d := range align.Lists(before, after) {
		gone, come := before[d.Start:d.End], after[d.ReplStart:d.ReplEnd]
		if !slices.ContainsFunc(gone, isCode) {
			continue
		}
		for _, line := range come {
			said := remarkIn(line)
			replacesCode := !isCode(line) || len(come) < len(gone)
			if replacesCode && said != "" && !strings.Contains(old, said) && elides(said) {
				return leftOut(line)
			}
		}
	}
	return nil
}

func leftOut(line string) error {
	return fmt.Errorf("the line %q stands for text that is left out; write all of it", text.Shorten(strings.TrimSpace(line), 80))
}

// filledLines returns the lines that are not blank, without their margins.
func filledLines(content string) []string {
	return slices.DeleteFunc(mapped(strings.Split(Plain(content), "\n"), strings.TrimSpace), isBlank)
}

// remark matches a comment, or a whole line that is an aside.
var remark = lazy.Compile(`(?:^|[\s{(\[])(?:/\*.*?\*/|<!--.*?-->|(?://|#|-- ).*)|^(?:;|%|\.\.\.|…).*|^[*_]*[(\[<][\pL .,…]* [\pL .,…]*[)\]>][*_]*$|^[(\[](?:\.\.\.|…)[)\]]$`)

func remarkIn(line string) string { return strings.TrimSpace(remark.FindString(line)) }

func isCode(line string) bool { return remarkIn(line) != line }

var (
	elidingWords = strings.Fields(`remaining remainder rest other others existing previous original more further additional
		same unchanged unmodified untouched omitted elided skipped truncated snip etc continued continues`)
	fillingWords = strings.Fields(`the of all and as is are it this these in to so on with for from before above below here go goes
		remain remains stay stays keep kept left leave your add insert follow follows brevity not shown exactly
		code file class body content contents logic implementation implementations
		method methods function functions line lines import imports field fields test tests case cases section sections`)
)

// elides reports whether a remark says no more than that something belongs in its place.
func elides(said string) bool {
	points := strings.Contains(said, "...") || strings.Contains(said, "…")
	others := 0
	for _, word := range strings.FieldsFunc(strings.ToLower(said), func(r rune) bool { return !unicode.IsLetter(r) && r != '_' }) {
		if slices.Contains(elidingWords, word) {
			points = true
		} else if !slices.Contains(fillingWords, word) {
			others++
		}
	}
	return points && others <= 2 || staysAsItWas.MatchString(said)
}

var staysAsItWas = lazy.Compile(`(?i)\b(not (changed|modified|shown)|(stays?|remains?|are|is) (the same|unchanged|as (before|is|they were)))\W*$`)
