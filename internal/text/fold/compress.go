package fold

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"

	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

// The kinds of content that Compress knows.
const (
	Auto       = "auto"
	Text       = "text"
	JSON       = "json"
	Log        = "log"
	ToolOutput = "tool_output"
	Code       = "code"
)

// Compressed is content that is no longer than it was. Sizes are in bytes.
type Compressed struct {
	Data           string   `json:"data"`
	ContentType    string   `json:"content_type"`
	OriginalSize   int      `json:"original_size"`
	CompressedSize int      `json:"compressed_size"`
	Ratio          float64  `json:"ratio"`
	Strategy       string   `json:"strategy"`
	Warnings       []string `json:"warnings"`
}

// Compress shortens content in the way that suits its kind. Code is never touched, nor is a patch, whatever kind is named.
func Compress(content, kind string) Compressed {
	bare := text.Decode(content)
	if kind == "" || kind == Auto {
		kind = kindOf(bare)
	}
	c := Compressed{Data: content, ContentType: kind, OriginalSize: len(content), Ratio: 1, Warnings: []string{}}
	if kind != Code && isPatch(bare) {
		kind = Code
		c.Warnings = append(c.Warnings, "it holds a patch, and is left as it is")
	}
	switch kind {
	case JSON:
		var compact bytes.Buffer
		if err := json.Compact(&compact, []byte(bare)); err != nil {
			c.Warnings = append(c.Warnings, "it is not JSON, and is left as it is: "+err.Error())
		} else {
			c.Data, c.Strategy = compact.String(), "minify"
		}
	case Text:
		c.Data, c.Strategy = folded(bare, Exact), "fold_lines"
	case ToolOutput:
		c.Data, c.Strategy = folded(text.StripEscapes(bare), Exact), "strip_escapes+fold_lines"
	case Log:
		c.Data, c.Strategy = folded(text.StripEscapes(bare), Untimed), "strip_escapes+fold_lines"
	}
	if len(c.Data) >= len(content) {
		c.Data, c.Strategy = content, "none"
	} else {
		c.Ratio = math.Round(float64(len(c.Data))/float64(len(content))*1000) / 1000
	}
	c.CompressedSize = len(c.Data)
	return c
}

var (
	timedLine = lazy.Compile(`(?m)^\[?(\d{4}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z]{2} [ \d]\d )?\d\d:\d\d:\d\d`)
	logLine   = lazy.Compile(`(?m)^.{0,30}?(\d\d:\d\d:\d\d|\b(DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b[\]: ])`)
	// codeLine matches a declaration, the end of a statement, a call, an assignment, the head of a block, a shebang or a code fence.
	codeLine = lazy.Compile(`(?m)^[ \t]*(func|def|class|import|from \S+ import|package|fn|#include|const|let|var|yield|echo)\b.*[\w:){;"']\r?$|[{};]\r?$|` +
		`^[ \t]*(await )?[\w.]+\(.*[(),]\r?$|^[ \t]*[\w.\[\]]+ ?[-+*/|&:]?= |^[ \t]*(if|for|while|with) .*:\r?$|^(#!|` + "```)")
	// dataLine matches an item of a list in code, a key of YAML with lines below it, or a statement of SQL or a Dockerfile.
	dataLine = lazy.Compile(`(?m)^[ \t]*(".*"|'.*'|[\d.]+|[(\[].*[)\]]),\r?$|^[ \t]*(- )?[a-z_][\w-]*:( [|>][+-]?)?\r?\n[ \t]+\S|^(FROM|RUN|COPY|SELECT|INSERT|CREATE) `)
	// quotedEscape matches an escape character that code has in a string.
	quotedEscape = lazy.Compile(`(?m)^[^\x1b\n]*[=(:,] ?\$?["'][^"'\n]*\x1b`)
	// hunkStart matches the line that starts a hunk of a unified, a context or a plain diff, or an edit's block.
	hunkStart = lazy.Compile(`^[ \t]*(@@+ -\d|diff --git |\*\*\* \d+,\d+ \*\*\*\*|\d+(,\d+)?[acd]\d+(,\d+)?\r?$|<{7} )`)
)

func isPatch(content string) bool {
	for line := range strings.SplitSeq(text.StripEscapes(content), "\n") {
		if hunkStart.MatchString(line) {
			return true
		}
	}
	return false
}

const sampleBytes = 32 << 10

// kindOf takes for code whatever may be: to leave a text long costs less than to spoil it.
func kindOf(content string) string {
	start := text.StripEscapes(text.Head(content, sampleBytes))
	often := func(re *lazy.Regexp, oneIn int) bool {
		return len(re.FindAllStringIndex(start, -1))*oneIn > strings.Count(start, "\n")
	}
	switch {
	case json.Valid([]byte(content)):
		return JSON
	case isPatch(content):
		return Code
	case often(timedLine, 3), often(logLine, 3) && !often(codeLine, 8) && !often(dataLine, 8):
		return Log
	case strings.Contains(content, "\x1b") && !quotedEscape.MatchString(content):
		return ToolOutput
	case codeLine.MatchString(start), dataLine.MatchString(start):
		return Code
	}
	return Text
}

func folded(content string, key func(string) string) string {
	withOneBlank := func(yield func(Line) bool) {
		wasBlank := false
		for line := range Lines(content) {
			blank := strings.TrimSpace(line.Text) == ""
			if (!blank || !wasBlank) && !yield(line) {
				return
			}
			wasBlank = blank
		}
	}
	var b strings.Builder
	for line := range Runs(withOneBlank, key) {
		b.WriteString(line.Text + "\n")
	}
	if !strings.HasSuffix(content, "\n") {
		return strings.TrimSuffix(b.String(), "\n")
	}
	return b.String()
}
