package draft

import (
	"context"
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
)

func TestParsingCanBeStopped(t *testing.T) {
	_, _, err := renderPage(t.Context(), strings.Repeat(">", 1<<20), "")
	WantError(t, err, "100 deep")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, _, err = renderPage(ctx, "a "+strings.Repeat("[a](", 1<<20), "")
	WantError(t, err, "canceled")
}

func TestThePageAllowsNothing(t *testing.T) {
	page, _, err := renderPage(t.Context(), "text\n- a\n  1. *b* <i>\n\n[c](javascript:x)\n\n<!-- d\n-->", "")
	Check(t, err)
	WantText(t, string(page), `default-src 'none'; style-src 'unsafe-inline'; img-src data:`, "<ol>\n<li><em>b</em> &lt;i&gt;", `<a href="">c</a>`, "&lt;!-- d\n--&gt;")
}
