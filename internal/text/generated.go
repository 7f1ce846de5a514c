package text

import (
	"slices"
	"strings"

	"understudy/internal/text/lazy"
)

// GeneratedEndings are those of the paths of files that programs write and people do not read.
var GeneratedEndings = []string{
	".min.js", ".min.css", ".js.map", ".css.map", "/package-lock.json", "/pnpm-lock.yaml", "/yarn.lock", "/go.sum", "/Cargo.lock", "/uv.lock", "/poetry.lock",
}

var generatedMark = lazy.Compile(`(?i)\bgenerated\b.*\bDO NOT (EDIT|MODIFY)\b|@generated\b`)

// IsGenerated reports whether a file's path, with slashes, or the start of its content says so.
// Give the content from before an edit, so that the edit cannot hide itself.
func IsGenerated(path string, content []byte) bool {
	hasEnding := slices.ContainsFunc(GeneratedEndings, func(ending string) bool { return strings.HasSuffix("/"+path, ending) })
	return hasEnding || generatedMark.MatchString(string(content[:min(len(content), 400)]))
}
