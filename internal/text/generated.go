package text

import (
	"slices"
	"strings"

	"understudy/internal/text/lazy"
)

var lockfileEndings = []string{"/package-lock.json", "/pnpm-lock.yaml", "/yarn.lock", "/go.sum", "/Cargo.lock", "/uv.lock", "/poetry.lock"}

// GeneratedEndings are those of the paths of files that programs write and people do not read.
var GeneratedEndings = append([]string{".min.js", ".min.css", ".js.map", ".css.map"}, lockfileEndings...)

var generatedMark = lazy.Compile(`(?i)\bgenerated\b.*\bDO NOT (EDIT|MODIFY)\b|@generated\b`)

// IsGenerated reports whether a file's path, with slashes, or the start of its content says so.
// Give the content from before an edit, so that the edit cannot hide itself.
func IsGenerated(path string, content []byte) bool {
	return endsIn(path, GeneratedEndings) || generatedMark.MatchString(string(content[:min(len(content), 400)]))
}

// IsLockfile reports whether a path, with slashes, is that of a package manager's list of versions.
func IsLockfile(path string) bool { return endsIn(path, lockfileEndings) }

func endsIn(path string, endings []string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix("/"+path, ending) })
}
