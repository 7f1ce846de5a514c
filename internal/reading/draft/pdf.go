package draft

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/sandbox"
	"understudy/internal/state"
	"understudy/internal/state/output"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/policy"
)

// PDFRequest names a Markdown file to print. Title defaults to the file's stem.
type PDFRequest struct {
	Markdown string
	Title    string
	On       string
	Output   Output
}

// PDF prints Markdown with a browser in a container, and says where the result was staged.
func (d *Drafter) PDF(ctx context.Context, scope *policy.Scope, req PDFRequest) (string, error) {
	session, err := d.sandbox.OpenOn(ctx, scope, "", req.On)
	if err != nil {
		return "", err
	}
	defer session.End()
	path, err := req.Output.resolve(ctx, session, ".pdf")
	if err != nil {
		return "", err
	}
	passage, err := session.ReadNamed(ctx, req.Markdown)
	source, markdown := passage.Path, passage.Text
	if err != nil {
		return "", err
	} else if len(markdown) > maxMarkdownBytes {
		return "", fault.OverLimit.Errorf("%s has %d bytes, past the limit of %d for a PDF", source, len(markdown), maxMarkdownBytes)
	}
	name := filepath.Base(source)
	page, warnings, err := renderPage(ctx, markdown, cmp.Or(req.Title, strings.TrimSuffix(name, filepath.Ext(name))))
	if err != nil {
		return "", err
	}
	printed, err := printPage(ctx, session, page)
	if err != nil {
		return "", err
	}
	session.Only = func(written string) bool { return policy.Within(written, path) }
	said, err := deliver(ctx, session, change.Origin{Source: "render_pdf", Summary: "Print " + name}, path, printed, text.Count(len(printed), "byte"))
	return strings.Join(append([]string{said}, warnings...), "\n"), err
}

const (
	maxMarkdownBytes = 8 << 20
	printTimeout     = 60
)

// browsers are tried in order. Debian's own command is a script that needs files of /etc, so its program comes first.
var browsers = []string{"/usr/lib/chromium/chromium", "chromium", "chromium-browser", "google-chrome", "microsoft-edge"}

func printPage(ctx context.Context, session *sandbox.Session, page []byte) ([]byte, error) {
	dir := "/var/tmp/print-" + state.NewID()
	if err := session.Put(ctx, dir+"/page.html", executor.File, 0, bytes.NewReader(page)); err != nil {
		return nil, err
	}
	candidates := browsers
	if configured := session.Config.PDF.Browser; configured != "" {
		candidates = []string{configured}
	}
	for _, browser := range candidates {
		// The container is the sandbox, and gives the browser no means to make its own.
		ran, err := session.Exec(ctx, sandbox.Command{Helper: true, By: policy.Operator(), Timeout: printTimeout, Env: []string{"HOME=" + dir}, Argv: []string{
			browser, "--headless", "--no-sandbox", "--no-zygote", "--disable-gpu", "--disable-dev-shm-usage", "--disable-background-networking", "--no-first-run",
			"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + dir + "/profile",
			"--no-pdf-header-footer", "--print-to-pdf=" + dir + "/page.pdf", "file://" + dir + "/page.html",
		}})
		switch {
		case err != nil:
			return nil, sandbox.Cause(ctx, err)
		case ran.NotFound(browser):
			continue
		case ran.TimedOut:
			return nil, fmt.Errorf("%s did not finish within %d s; split the document", browser, printTimeout)
		}
		printed, err := session.ReadFile(ctx, dir+"/page.pdf", int64(session.Config.Limits.MaxReadBytes))
		if ran.ExitCode != 0 || err != nil || !bytes.HasPrefix(printed, []byte("%PDF-")) {
			return nil, fmt.Errorf("%s printed no PDF, and ended with exit code %d. %s\n%s", browser, ran.ExitCode, strings.Join(ran.Hints, " "), output.Gist(ran.Stderr, 600))
		}
		return printed, nil
	}
	return nil, fmt.Errorf("the container has no browser (tried: %s); install Chromium on the host or in sandbox.image, "+
		"or set pdf.browser, with its folder in sandbox.mounts if that is outside /usr", strings.Join(candidates, ", "))
}
