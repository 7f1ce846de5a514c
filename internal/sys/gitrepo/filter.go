package gitrepo

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// lfsHeader is a name, by Git LFS's specification. Nothing fetches it.
const lfsHeader = "version https://git-lfs.github.com/spec/v1\n"

// LFSPointer returns what git stores for a file that Git LFS keeps under that SHA-256.
func LFSPointer(oid string, size int64) string {
	return fmt.Sprintf("%soid sha256:%s\nsize %d\n", lfsHeader, oid, size)
}

// IsLFSPointer reports whether a file's content only stands for a large file.
func IsLFSPointer(content []byte) bool {
	return len(content) < 1024 && bytes.HasPrefix(content, []byte(lfsHeader))
}

// lfsSetting returns what `git lfs install` sets a key of its filter to. The user's own value could be any command.
func lfsSetting(key, value string) string {
	skip := ""
	if strings.Contains(value, "--skip") {
		skip = " --skip"
	}
	return map[string]string{
		"clean": "git-lfs clean -- %f", "smudge": "git-lfs smudge" + skip + " -- %f", "process": "git-lfs filter-process" + skip, "required": "true",
	}[key]
}

// HasFilters reports whether the settings name a program that turns what git stores into the files of the work tree.
func (s *Settings) HasFilters() bool {
	return slices.ContainsFunc(s.options, func(o option) bool { return o.section == "filter" })
}
