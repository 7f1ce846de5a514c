package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Deny is the user's deny_globs. The last one that matches a path decides, and outranks the built-in rules.
//
// A glob that hides is read in every way that its writer may have meant, since to hide too little is a leak.
// An exception is read in one way only, from the top of the root.
type Deny struct{ rules []denyRule }

type denyRule struct {
	source   string
	except   bool
	readings []globRule
}

// mistakes are the ways to write a glob that would hide nothing, or spare nothing.
var mistakes = []struct {
	pattern, advice string
}{
	{`^\s*!?([a-zA-Z]:[/\\]|(~|\.\.)?(/|\\[\pL.])|\$HOME\b|\$\{|%\w+%)`, `must be relative to a root, as in "*.pem" or "config/prod.yaml"`},
	{`\n|^[^{]*,\s|^[^{]*,\*`, "is several globs; give each as an item of the list"},
	{`\[:\w+:\]`, "has a named class; write out the range, as in [0-9]"},
	{`^["'].*["']$`, "has a second pair of quotes; remove it"},
	{`^\s+!|^!\s|^!.*\s$`, "has a space beside its path or its \"!\"; remove that"},
	{`^!.*\\[\pL\pN._]`, "has a backslash; part folders with /"},
}

// ParseDeny checks and compiles the user's globs.
func ParseDeny(globs []string) (Deny, error) {
	if err := checkCount(globs); err != nil || len(globs) == 0 {
		return Deny{}, err
	}
	for _, mistake := range mistakes {
		if i := slices.IndexFunc(globs, regexp.MustCompile(mistake.pattern).MatchString); i >= 0 {
			return Deny{}, fmt.Errorf("%q %s", globs[i], mistake.advice)
		}
	}
	var d Deny
	for _, glob := range globs {
		rule, err := parseDenyRule(glob)
		if err != nil {
			return Deny{}, err
		}
		d.rules = append(d.rules, rule)
	}
	return d, nil
}

var plainBrackets = strings.NewReplacer(`\[`, `\[`, `\]`, `\]`, "[", `\[`, "]", `\]`)

// withPlainBrackets adds the reading in which a name such as app/[id] stands for itself.
func withPlainBrackets(rule globRule) []globRule {
	plain := rule
	if plain.pattern = plainBrackets.Replace(rule.pattern); plain.pattern == rule.pattern {
		return []globRule{rule}
	}
	return []globRule{rule, plain}
}

func parseDenyRule(glob string) (denyRule, error) {
	if strings.HasPrefix(glob, "!") {
		exact, err := parseGlob(glob)
		return denyRule{source: glob, except: true, readings: withPlainBrackets(exact)}, err
	}
	typed := norm.NFC.String(glob)
	trimmed := strings.TrimFunc(typed, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
	rule := denyRule{source: glob}
	var failure error
	for _, spelling := range slices.Compact([]string{typed, trimmed, strings.ReplaceAll(trimmed, `\`, "/")}) {
		reading, err := parseGlob(spelling)
		if err != nil {
			failure = err
			continue
		}
		if !strings.Contains(strings.TrimSuffix(spelling, "/"), "/") { // as in gitignore, a bare name is at any depth
			reading.pattern = "**/" + reading.pattern
		}
		rule.readings = append(rule.readings, withPlainBrackets(reading)...)
	}
	if len(rule.readings) > 0 && trimmed != "" {
		return rule, nil
	}
	if failure == nil {
		failure = fmt.Errorf("%q is not a valid glob", glob)
	}
	return rule, failure
}

// Globs returns the globs as they were written.
func (d Deny) Globs() (globs []string) {
	for _, rule := range d.rules {
		globs = append(globs, rule.source)
	}
	return globs
}

// decide returns the last rule that matches rel, a slash-separated path, or nil.
func (d Deny) decide(rel string) *denyRule {
	if len(d.rules) == 0 {
		return nil
	}
	exact, composed := strings.ToLower(rel), strings.ToLower(norm.NFC.String(rel))
	for i, rule := range slices.Backward(d.rules) {
		subject := composed
		if rule.except {
			subject = exact
		}
		if slices.ContainsFunc(rule.readings, func(r globRule) bool { return r.matches(subject) }) {
			return &d.rules[i]
		}
	}
	return nil
}

// hidesAny reports whether any glob is not an exception.
func (d Deny) hidesAny() bool {
	return slices.ContainsFunc(d.rules, func(r denyRule) bool { return !r.except })
}
