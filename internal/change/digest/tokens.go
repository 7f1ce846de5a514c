package digest

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// operators are those of several characters, the longer first.
var operators = strings.Fields(`>>>= === !== <<= >>= **= ... >>> ++ -- && || == != <= >= += -= *= /= %= &= |= ^= := => -> <- << >> ** // /* */ :: ?. ?? ..`)

// Tokens cuts a line into words, runs of spaces and tabs, operators, and other characters.
func Tokens(line string) (all []string) {
	for line != "" {
		n := tokenLength(line)
		all, line = append(all, line[:n]), line[n:]
	}
	return all
}

func tokenLength(s string) int {
	first, size := utf8.DecodeRuneInString(s)
	switch {
	case isWordy(first):
		return len(s) - len(strings.TrimLeftFunc(s, isWordy))
	case first == ' ' || first == '\t':
		return len(s) - len(strings.TrimLeft(s, " \t"))
	}
	for _, op := range operators {
		if strings.HasPrefix(s, op) {
			return len(op)
		}
	}
	return size
}

func isWordy(r rune) bool { return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) }

const blanks = " \t\r\n"

func isBlank(s string) bool { return strings.Trim(s, blanks) == "" }
