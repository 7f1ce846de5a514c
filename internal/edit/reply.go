package edit

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"understudy/internal/text"
)

// placeholder matches a line that stands for text which a model did not write out.
var placeholder = regexp.MustCompile(`(?im)^[ \t]*(?:(?://|#|--|;|/\*|\{/\*|<!--|\(|\[)[ \t]*(?:\.\.\.|…)?|\.\.\.|…)[ \t(\[]*(?:keep |the )*(?:` +
	`(?:rest|remainder) of (?:the |your )?(?:\w+ )?(?:file|code|function|class|method|module|implementation|content|test|document)s?(?:[ \t]*[^\w\s].*|[ \t]*$| (?:here|goes|remains?|is|stays?|unchanged|as ).*)` +
	`|(?:rest|everything else|(?:all )?(?:existing|remaining|previous|other|original) \w+)(?: (?:remains?|is|are|stays?|goes))? ?(?:unchanged|the same|as before|as is|here\b|omitted|\.\.\.|…).*` +
	`|(?:unchanged|same as before|omitted for brevity)[ \t]*(?:[^\w\s].*)?$)`)

// Whole says why text that is to take the place of old does not, if it leaves some out.
func Whole(old, content string) error {
	for _, line := range placeholder.FindAllString(Plain(content), -1) {
		if line = strings.TrimSpace(line); !strings.Contains(old, line) {
			return fmt.Errorf("the line %q stands for text that is left out; write all of it", text.Shorten(line, 80))
		}
	}
	return nil
}

var fence = regexp.MustCompile("(?m)^(`{3,}|~{3,})[^`\n]*$")

// Unfence returns the file in a reply: the content of its code block, or else all of it.
// Text around the block is dropped only if the file is not of a kind that has such blocks itself.
func Unfence(reply string, mayHoldFences bool) (string, error) {
	reply = strings.TrimLeft(Plain(reply), "\n")
	marks := fence.FindAllStringIndex(reply, -1)
	if len(marks) == 0 {
		return reply, nil
	}
	first, last := marks[0], marks[len(marks)-1]
	wrapped := first[0] == 0 && strings.TrimSpace(reply[last[1]:]) == ""
	switch {
	case mayHoldFences && first[0] > 0:
		return reply, nil
	case len(marks) == 1:
		return "", errors.New("its code block does not end")
	case mayHoldFences && !wrapped:
		return reply, nil
	case len(marks) > 2 && !mayHoldFences && reply[first[0]:first[1]] != "````":
		return "", errors.New("it has several code blocks; the whole file must be in one")
	}
	return reply[first[1]+1 : last[0]], nil
}
