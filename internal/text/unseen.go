package text

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// HasUnseen reports whether a text has a character that takes no room or turns the text around, or a CR that ends no line.
// Those that only shape an emoji or a script's letters are let pass after a character that is not ASCII.
func HasUnseen(content []byte) bool {
	var last rune
	for i := 0; i < len(content); {
		r, size := utf8.DecodeRune(content[i:])
		i += size
		switch {
		case r >= ' ' && r < 0x7f, r == '\n', r == '\t', r == '\f':
		case r == '\r' && bytes.HasPrefix(content[i:], []byte{'\n'}):
		case last >= utf8.RuneSelf && !isJoiner(last) && isJoiner(r), last == emojiForm && r == '\u200d':
		case unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
			return true
		}
		last = r
	}
	return false
}

const emojiForm = '\ufe0f'

func isJoiner(r rune) bool { return r == '\u200c' || r == '\u200d' || r == emojiForm }
