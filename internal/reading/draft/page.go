package draft

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"html"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"

	"understudy/internal/text"
)

//go:embed page.html
var pageTemplate string

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// renderPage returns a page that can run and fetch nothing, and what in the Markdown it does not show.
func renderPage(ctx context.Context, markdown, title string) (page []byte, warnings []string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, parseTimeout, fmt.Errorf("the Markdown took over %v to parse; look for a great many unclosed brackets", parseTimeout))
	defer cancel()
	md := goldmark.New(
		goldmark.WithExtensions(extension.GFM, extension.Footnote),
		goldmark.WithParserOptions(parser.WithAutoHeadingID(),
			parser.WithInlineParsers(util.Prioritized(brake{ctx: ctx}, 0)), parser.WithBlockParsers(util.Prioritized(brake{ctx: ctx}, 0))),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(htmlAsText{}, 0))),
	)
	source := []byte(lineEnds.Replace(markdown))
	doc, err := parse(md, source)
	if err != nil {
		return nil, nil, err
	}
	var images []string
	_ = ast.Walk(doc, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // this never fails
		if image, ok := n.(*ast.Image); ok && entering && !bytes.HasPrefix(image.Destination, []byte("data:image/")) {
			images = append(images, string(image.Destination))
		}
		return ast.WalkContinue, nil
	})
	if len(images) > 0 {
		warnings = append(warnings, fmt.Sprintf("Not shown: %s, such as %q. Only data: images are.", text.Count(len(images), "image"), text.Shorten(images[0], 80)))
	}
	if n := strings.Count(markdown, string(utf8.RuneError)); n > 0 {
		warnings = append(warnings, fmt.Sprintf("The file is not all UTF-8, and %s could not be read; save it as UTF-8.", text.Count(n, "character")))
	}
	var body bytes.Buffer
	if err := md.Renderer().Render(&body, source, doc); err != nil {
		return nil, nil, err
	}
	// Not html/template: it finds methods by name, so the linker would keep every one, and each container start loads the binary.
	whole := strings.NewReplacer("{title}", html.EscapeString(title), "{body}", body.String()).Replace(pageTemplate)
	return []byte(whole), warnings, nil
}

// htmlAsText shows raw HTML, which goldmark would drop.
type htmlAsText struct{}

func (htmlAsText) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(ast.KindRawHTML, func(w util.BufWriter, source []byte, n ast.Node, entering bool) (_ ast.WalkStatus, err error) {
		if entering {
			_, err = w.Write(util.EscapeHTML(n.(*ast.RawHTML).Segments.Value(source)))
		}
		return ast.WalkSkipChildren, err
	})
	r.Register(ast.KindHTMLBlock, func(w util.BufWriter, source []byte, n ast.Node, entering bool) (_ ast.WalkStatus, err error) {
		if block := n.(*ast.HTMLBlock); entering {
			raw := string(block.Lines().Value(source))
			if block.HasClosure() {
				raw += string(block.ClosureLine.Value(source))
			}
			_, err = fmt.Fprintf(w, "<pre>%s</pre>\n", html.EscapeString(raw))
		}
		return ast.WalkContinue, err
	})
}
