// Package markdown finds the headings and the fenced code of Markdown that a stranger may have written.
package markdown

import (
	"iter"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Of yields the blocks of a type, in order. It parses no quote, list or link, which can take quadratic time.
func Of[Block ast.Node](source []byte) iter.Seq[Block] {
	flat := parser.NewParser(parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 1), util.Prioritized(parser.NewCodeBlockParser(), 2), util.Prioritized(parser.NewATXHeadingParser(), 3),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 4), util.Prioritized(parser.NewParagraphParser(), 5),
	))
	return func(yield func(Block) bool) {
		for node := flat.Parse(text.NewReader(source)).FirstChild(); node != nil; node = node.NextSibling() {
			if block, ok := node.(Block); ok && !yield(block) {
				return
			}
		}
	}
}
