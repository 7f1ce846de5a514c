package draft

import (
	"context"
	"errors"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

const (
	parseTimeout = 10 * time.Second
	maxNesting   = 100
)

// brake is a parser that matches nothing. It can stop goldmark, which takes quadratic time on some input and has no other way out.
type brake struct {
	parser.BlockParser // its other methods are for a block that it opened
	ctx                context.Context
}

type braked struct{ error }

func (brake) Trigger() []byte             { return []byte("[]*_~`<>-+!0123456789") }
func (brake) CanInterruptParagraph() bool { return true }
func (brake) CanAcceptIndentedLine() bool { return false }

func (b brake) Parse(ast.Node, text.Reader, parser.Context) ast.Node {
	if b.ctx.Err() != nil {
		panic(braked{context.Cause(b.ctx)})
	}
	return nil
}

func (b brake) Open(parent ast.Node, _ text.Reader, _ parser.Context) (ast.Node, parser.State) {
	for depth := 0; parent != nil; parent = parent.Parent() {
		if depth++; depth > maxNesting {
			panic(braked{errors.New("the Markdown nests lists or quotes more than 100 deep")})
		}
	}
	return b.Parse(nil, nil, nil), parser.NoChildren
}

func parse(md goldmark.Markdown, source []byte) (_ ast.Node, err error) {
	defer func() {
		if p := recover(); p != nil {
			stop, ok := p.(braked)
			if err = stop.error; !ok {
				panic(p)
			}
		}
	}()
	return md.Parser().Parse(text.NewReader(source)), nil
}
