package gitrepo

import "strings"

// retry is where to go on, in the pattern and in the name, if what follows a wildcard fails.
type retry struct {
	pattern, name int
	set           bool
}

// wildmatch matches a path as git does: by bytes, with POSIX classes, and with no braces. The glob libraries differ in each.
// With fold, the name must be in lower case.
func wildmatch(pattern, name string, fold bool) bool {
	var star, folders retry
	for p, n := 0, 0; p < len(pattern) || n < len(name); {
		if rest := strings.TrimLeft(pattern[p:], "*"); len(rest) < len(pattern[p:]) {
			isDeep := len(pattern[p:])-len(rest) > 1 && (p == 0 || pattern[p-1] == '/')
			p = len(pattern) - len(rest)
			switch {
			case isDeep && rest == "":
				return true
			case isDeep && rest[0] == '/':
				p++
				star, folders = retry{}, retry{p, n, true}
			default:
				star = retry{p, n, true}
			}
			continue
		}
		if p < len(pattern) && n < len(name) {
			if size := matchByte(pattern[p:], name[n], fold); size > 0 {
				star.set = star.set && name[n] != '/'
				p, n = p+size, n+1
				continue
			}
		}
		if star.set && star.name < len(name) && name[star.name] != '/' {
			star.name++
			p, n = star.pattern, star.name
			continue
		}
		slash := strings.IndexByte(name[folders.name:], '/')
		if !folders.set || slash < 0 {
			return false
		}
		folders.name += slash + 1
		p, n, star = folders.pattern, folders.name, retry{}
	}
	return true
}

// matchByte returns how much of a pattern's start matches one byte, or zero.
func matchByte(pattern string, b byte, fold bool) int {
	switch first := pattern[0]; {
	case first == '\\':
		if len(pattern) > 1 && pattern[1] == b {
			return 2
		}
	case first == '[' && b != '/':
		return matchSet(pattern, b, fold)
	case first == '?' && b != '/', first == b, fold && lower(first) == b:
		return 1
	}
	return 0
}

// matchSet is matchByte for a set in brackets. One that is malformed matches nothing.
func matchSet(pattern string, b byte, fold bool) int {
	rest := pattern[1:]
	negated := strings.HasPrefix(rest, "!") || strings.HasPrefix(rest, "^")
	if negated {
		rest = rest[1:]
	}
	found := false
	for isFirst := true; isFirst || !strings.HasPrefix(rest, "]"); isFirst = false {
		var holds func(byte) bool
		if holds, rest = nextMember(rest, fold); holds == nil {
			return 0
		}
		found = found || holds(b)
	}
	if found == negated {
		return 0
	}
	return len(pattern) - len(rest) + 1
}

// nextMember reads a class, a range or one byte. It returns nil for what is malformed.
func nextMember(set string, fold bool) (holds func(byte) bool, rest string) {
	if inner, rest, _ := strings.Cut(set, "]"); len(inner) > 2 && strings.HasPrefix(inner, "[:") && strings.HasSuffix(inner, ":") {
		name := inner[2 : len(inner)-1]
		if fold && name == "upper" {
			name = "lower"
		}
		if ranges, known := classes[name]; known {
			return func(b byte) bool { return inRanges(ranges, b) }, rest
		}
		return nil, ""
	}
	from, rest, ok := nextByte(set)
	if !ok {
		return nil, ""
	}
	if len(rest) < 2 || rest[0] != '-' || rest[1] == ']' {
		return func(b byte) bool { return b == from }, rest
	}
	to, rest, ok := nextByte(rest[1:])
	if !ok {
		return nil, ""
	}
	between := string([]byte{from, to})
	return func(b byte) bool { return b == from || inRanges(between, b) || fold && inRanges(between, upper(b)) }, rest
}

func nextByte(set string) (b byte, rest string, ok bool) {
	set = strings.TrimPrefix(set, `\`)
	if set == "" {
		return 0, "", false
	}
	return set[0], set[1:], true
}

// classes has the first and the last byte of each range.
var classes = map[string]string{
	"alnum": "09AZaz", "alpha": "AZaz", "blank": "  \t\t", "cntrl": "\x00\x1f\x7f\x7f", "digit": "09", "graph": "!~",
	"lower": "az", "print": " ~", "punct": "!/:@[`{~", "space": "  \t\n\r\r", "upper": "AZ", "xdigit": "09AFaf",
}

func inRanges(ranges string, b byte) bool {
	for i := 0; i < len(ranges); i += 2 {
		if ranges[i] <= b && b <= ranges[i+1] {
			return true
		}
	}
	return false
}

func lower(b byte) byte {
	if inRanges("AZ", b) {
		return b - 'A' + 'a'
	}
	return b
}

func upper(b byte) byte {
	if inRanges("az", b) {
		return b - 'a' + 'A'
	}
	return b
}

// lowerASCII folds as git does.
func lowerASCII(s string) string {
	folded := []byte(s)
	for i, b := range folded {
		folded[i] = lower(b)
	}
	return string(folded)
}

// clueIn returns text that every match of a pattern holds.
func clueIn(pattern string) (longest string) {
	if end := strings.IndexAny(pattern, `[\`); end >= 0 {
		pattern = pattern[:end]
	}
	for run := range strings.FieldsFuncSeq(pattern, func(r rune) bool { return r == '*' || r == '?' }) {
		if run = strings.TrimPrefix(run, "/"); len(run) > len(longest) { // "**/" may stand for nothing
			longest = run
		}
	}
	return longest
}
