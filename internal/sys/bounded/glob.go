package bounded

import (
	"fmt"

	"github.com/bmatcuk/doublestar/v4"

	"understudy/internal/sys/fault"
	"understudy/internal/text"
)

const (
	maxGlobBytes = 4096
	maxSpellings = 1000
)

// Glob says why doublestar must not be given a pattern. It tries each way through the braces in turn.
func Glob(pattern string) error {
	switch shown := text.Shorten(pattern, 100); {
	case len(pattern) > maxGlobBytes:
		return fault.OverLimit.Errorf("the glob %q is past the limit of %d bytes", shown, maxGlobBytes)
	case !doublestar.ValidatePattern(pattern):
		return fmt.Errorf("%q is not a valid glob", shown)
	case spellings(pattern) > maxSpellings:
		return fault.OverLimit.Errorf("the braces in %q stand for more than %d globs, which is the limit", shown, maxSpellings)
	}
	return nil
}

// spellings counts the globs that a pattern stands for, up to just past the limit. It errs high on braces in a class.
func spellings(pattern string) int {
	type group struct{ closed, open int } // those of its earlier alternatives, and of this one
	groups := []group{{open: 1}}
	for i := 0; i < len(pattern); i++ {
		switch last := &groups[len(groups)-1]; {
		case pattern[i] == '\\':
			i++
		case pattern[i] == '{':
			groups = append(groups, group{open: 1})
		case pattern[i] == ',' && len(groups) > 1:
			*last = group{closed: last.closed + last.open, open: 1}
		case pattern[i] == '}' && len(groups) > 1:
			groups = groups[:len(groups)-1]
			outer := &groups[len(groups)-1]
			outer.open = min(outer.open*(last.closed+last.open), maxSpellings+1)
		}
	}
	total := 1
	for _, g := range groups {
		total = min(total*(g.closed+g.open), maxSpellings+1)
	}
	return total
}
