package search

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// clues are strings of which every match holds one. Looking for them is many times faster than the regular expression.
type clues struct {
	any     [][]byte // none: every line may match
	anyCase bool     // they are in lower case, and so must the text be
}

func (c clues) in(text []byte) bool {
	return len(c.any) == 0 || slices.ContainsFunc(c.any, func(clue []byte) bool { return bytes.Contains(text, clue) })
}

func cluesOf(pattern string) (c clues) {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return c
	}
	if c = required(re); c.anyCase {
		for i, clue := range c.any {
			c.any[i] = lowerASCII(nil, clue)
		}
	}
	return c
}

func required(re *syntax.Regexp) (c clues) {
	switch re.Op {
	case syntax.OpLiteral:
		anyCase := re.Flags&syntax.FoldCase != 0
		hasOtherForms := func(r rune) bool {
			return r == utf8.RuneError || anyCase && r >= utf8.RuneSelf && unicode.SimpleFold(r) != r
		}
		if !slices.ContainsFunc(re.Rune, hasOtherForms) {
			return clues{[][]byte{[]byte(string(re.Rune))}, anyCase}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0])
	case syntax.OpConcat:
		for _, part := range re.Sub {
			if other := required(part); other.shortest() > c.shortest() {
				c = other
			}
		}
	case syntax.OpAlternate:
		for _, choice := range re.Sub {
			other := required(choice)
			if len(other.any) == 0 {
				return clues{}
			}
			c = clues{append(c.any, other.any...), c.anyCase || other.anyCase}
		}
	}
	return c
}

func (c clues) shortest() int {
	if len(c.any) == 0 {
		return 0
	}
	return len(slices.MinFunc(c.any, func(a, b []byte) int { return len(a) - len(b) }))
}

// lowerASCII appends text to dst, with each byte in its place.
func lowerASCII(dst, text []byte) []byte {
	dst = append(dst, text...)
	for i, b := range dst {
		dst[i] = lowerOf[b]
	}
	return dst
}

var lowerOf = func() (table [256]byte) {
	for b := range table {
		if table[b] = byte(b); 'A' <= b && b <= 'Z' {
			table[b] += 'a' - 'A'
		}
	}
	return table
}()
