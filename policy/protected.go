package policy

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// obeyed lists, in lower case, the files that other programs run or follow
// without being asked to. Dotfiles and dot-folders are covered by rule.
var obeyed = []string{
	"agents.md", "agents.*.md", "agent.md", "claude.md", "claude.local.md", "gemini.md", "qwen.md",
	"copilot-instructions.md", "project-conventions.md", "opencode.json*", "*.code-workspace",
	"cmakelists.txt", "requirements*.txt", "constraints*.txt",
	"jenkinsfile", "azure-pipelines.y*ml", "bitbucket-pipelines.y*ml", "lefthook*.y*ml", "mise.toml",
}

// inert lists the dotfiles that only describe, and so need no review.
var inert = []string{".gitignore", ".gitkeep", ".keep", ".env.example", ".env.sample", ".env.template"}

// Protected says why a change to a real path needs a review before it is
// committed, or "" if it does not.
func (s *Scope) Protected(abs string) string {
	if slices.ContainsFunc(s.guarded, func(g string) bool { return strings.EqualFold(g, abs) }) {
		return "understudy's own config or binary"
	}
	rel := strings.ToLower(s.innermost(abs))
	dir, name := path.Split(rel)
	if strings.Contains("/"+dir, "/.") || strings.HasPrefix(name, ".") && !slices.Contains(inert, name) {
		return "a dotfile or dot-folder, which editors, agents, hooks and CI obey unasked"
	}
	for _, pattern := range obeyed {
		if ok, _ := path.Match(pattern, name); ok {
			return "a file that agents, CI or build tools obey unasked"
		}
	}
	return ""
}

// innermost returns abs relative to the deepest root that holds it, so that a
// root which itself lies in a dot-folder is not protected throughout.
func (s *Scope) innermost(abs string) string {
	shortest := ""
	for _, r := range s.roots {
		if rel, ok := below(r.Path, abs); ok && rel != "" && (shortest == "" || len(rel) < len(shortest)) {
			shortest = rel
		}
	}
	return shortest
}

// maxLinkHops is Linux's limit on the links in one path.
const maxLinkHops = 40

// ProtectedLink says why a symlink at abs needs a review, or "". It follows the
// link as the kernel would, with readlink giving the target of each path that
// will be a link once the change is committed.
func (s *Scope) ProtectedLink(abs string, readlink func(abs string) (target string, isLink bool)) string {
	at, todo := filepath.Dir(abs), []string{filepath.Base(abs)}
	for hops := 0; len(todo) > 0 && hops <= maxLinkHops; {
		next := filepath.Join(at, todo[0])
		todo = todo[1:]
		target, isLink := readlink(next)
		if !isLink {
			at = next
			continue
		}
		hops++
		if filepath.IsAbs(target) {
			at = filepath.VolumeName(at) + string(filepath.Separator)
		}
		todo = append(strings.Split(filepath.ToSlash(target), "/"), todo...)
	}
	switch {
	case !s.Contains(at):
		return "a symlink that leaves the root"
	case s.Denied(at) || s.Protected(at) != "":
		return "a symlink to a denied or protected path"
	}
	return ""
}
