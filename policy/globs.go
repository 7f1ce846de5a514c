package policy

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"understudy/internal/sys/bounded"
	"understudy/internal/sys/fault"
)

// Globs is an ordered list of patterns in which a leading "!" makes an
// exception. A pattern that matches a folder matches all in it, the last
// pattern that matches decides, and letter case is ignored.
type Globs struct {
	source []string
	rules  []globRule
}

type globRule struct {
	except  bool
	pattern string
	needle  string // text that every match contains: spares most paths the matcher
}

const maxGlobs = 10_000

// ParseGlobs checks and compiles patterns, which are relative to a root.
func ParseGlobs(patterns []string) (Globs, error) {
	if err := checkCount(patterns); err != nil {
		return Globs{}, err
	}
	g := Globs{source: slices.Clone(patterns)}
	for _, source := range patterns {
		rule, err := parseGlob(source)
		if err != nil {
			return Globs{}, err
		}
		g.rules = append(g.rules, rule)
	}
	return g, nil
}

func checkCount(patterns []string) error {
	if len(patterns) > maxGlobs {
		return fault.OverLimit.Errorf("there are %d globs, past the limit of %d", len(patterns), maxGlobs)
	}
	return nil
}

func parseGlob(source string) (globRule, error) {
	pattern, except := strings.CutPrefix(strings.ToLower(source), "!")
	pattern = path.Clean(pattern)
	if err := bounded.Glob(pattern); err != nil {
		return globRule{}, err
	} else if pattern == "." {
		return globRule{}, fmt.Errorf("%q is not a valid glob", source)
	}
	if path.IsAbs(pattern) || strings.HasPrefix(pattern, "~/") || strings.HasPrefix(pattern, "../") {
		return globRule{}, fmt.Errorf("%q must be relative to a root, as in \"**/*.pem\" or \"config/prod.yaml\"", source)
	}
	return globRule{except: except, pattern: pattern, needle: needle(pattern)}, nil
}

func needle(pattern string) string {
	if i := strings.IndexAny(pattern, `{[\`); i >= 0 {
		pattern = pattern[:i]
	}
	longest := ""
	for part := range strings.FieldsFuncSeq(pattern, func(r rune) bool { return strings.ContainsRune("*?/", r) }) {
		if len(part) > len(longest) {
			longest = part
		}
	}
	return longest
}

// Match returns the pattern that selects rel, a slash-separated path, or "".
func (g Globs) Match(rel string) string {
	rel = strings.ToLower(rel)
	selected := -1
	for i, rule := range g.rules {
		if rule.except == (selected < 0) || !rule.matches(rel) {
			continue
		}
		if selected = i; rule.except {
			selected = -1
		}
	}
	if selected < 0 {
		return ""
	}
	return g.source[selected]
}

func (r globRule) matches(rel string) bool {
	for ; rel != "." && strings.Contains(rel, r.needle); rel = path.Dir(rel) {
		if doublestar.MatchUnvalidated(r.pattern, rel) {
			return true
		}
	}
	return false
}
