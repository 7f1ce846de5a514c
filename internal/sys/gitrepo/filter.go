package gitrepo

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
)

// lfsHeader is a name, by Git LFS's specification. Nothing fetches it.
const lfsHeader = "version https://git-lfs.github.com/spec/v1\n"

// LFSPointer returns what git stores for a file that Git LFS keeps under that SHA-256.
func LFSPointer(oid string, size int64) string {
	return fmt.Sprintf("%soid sha256:%s\nsize %d\n", lfsHeader, oid, size)
}

// LFSObject returns where the repository at top would keep the file with that SHA-256, or "".
func LFSObject(top, oid string) string {
	repo, isRepo := At(top)
	if !isRepo {
		return ""
	}
	return filepath.Join(repo.CommonDir, "lfs", "objects", oid[:2], oid[2:4], oid)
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

// Unfiltered is what git checks out in a container for a file whose filter, such as git-crypt's, cannot run there.
// What git stores for that file could pass for an edit.
const Unfiltered = "understudy: this file needs a filter of git, which does not run in a container\n"

// filterSetting returns what a container has in the place of a key of a filter, if anything.
func filterSetting(o option) (_ option, isKept bool) {
	switch {
	case o.subsection == "lfs":
		o.value = lfsSetting(o.key, o.value)
	case (o.key == "smudge" || o.key == "process") && o.value != "" && o.value != "cat":
		o.key, o.value = "smudge", "echo "+strings.TrimSpace(Unfiltered)
	default:
		return o, false
	}
	return o, o.value != ""
}
