package rows

import (
	"bytes"
	"path"
	"time"

	"github.com/alecthomas/chroma/v3"
	"github.com/alecthomas/chroma/v3/lexers"
)

type colour uint8

const (
	plain colour = iota
	keyword
	quoted
	constant
	comment
	declared
	builtin
)

// class names it in the page's style sheet.
func (c colour) class() string {
	return [...]string{"", "keyword", "quoted", "constant", "remark", "declared", "builtin"}[c]
}

func colourOf(t chroma.TokenType) colour {
	switch {
	case t.InSubCategory(chroma.LiteralString):
		return quoted
	case t.InCategory(chroma.Literal), t == chroma.KeywordConstant, t == chroma.NameConstant, t == chroma.NameAttribute:
		return constant
	case t == chroma.KeywordType, t.InSubCategory(chroma.NameBuiltin), t == chroma.NameTag:
		return builtin
	case t.InCategory(chroma.Keyword), t == chroma.OperatorWord, t.InSubCategory(chroma.CommentPreproc):
		return keyword
	case t.InCategory(chroma.Comment):
		return comment
	case t.InSubCategory(chroma.NameFunction), t == chroma.NameClass, t == chroma.NameDecorator, t == chroma.GenericHeading, t == chroma.GenericSubheading:
		return declared
	}
	return plain
}

// brush colours the versions of one file. What it has no time for stays plain.
type brush struct {
	lexer    chroma.Lexer // nil for a language that it does not know
	deadline time.Time
}

const paintingTime = time.Second

func newBrush(name string) *brush {
	return &brush{lexer: lexers.Match(path.Base(name)), deadline: time.Now().Add(paintingTime)}
}

// paint returns a colour for each byte. No text comes from the lexer, so none that it drops or alters is lost.
func (b *brush) paint(content []byte) (colours []colour) {
	colours = make([]colour, len(content))
	if b.lexer == nil || time.Now().After(b.deadline) {
		return colours
	}
	defer func() { _ = recover() }() // that is how a lexer reports a pattern that ran out of time
	tokens, err := b.lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, string(content))
	if err != nil {
		return colours
	}
	at := 0
	for token := range tokens {
		value := []byte(token.Value)
		if !bytes.HasPrefix(content[at:], value) || time.Now().After(b.deadline) {
			break
		}
		for c := colourOf(token.Type); len(value) > 0; at, value = at+1, value[1:] {
			colours[at] = c
		}
	}
	return colours
}
