package layer

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/sys/gitrepo"
	"understudy/policy"
)

// stranded returns the refs of a root's repository that hold commits which the container made, and that are not
// checked out: a stash, or a branch that it left. Git's files are dropped, and with them all that was put there.
// So if rescueIn is set, it makes a repository there that holds them, or nothing if that fails.
func (w Written) stranded(rescueIn string) []string {
	repo, ok := gitrepo.At(w.Tree.Root)
	if !ok {
		return nil
	}
	record, recorded, top := w.Record, w.was, w.Tree.Root
	if !policy.Within(top, repo.CommonDir) {
		i := slices.IndexFunc(w.Beside, func(e Elsewhere) bool { return policy.Within(e.Path, repo.CommonDir) })
		if i < 0 {
			return nil
		}
		record, recorded, top = w.Beside[i].Record, w.Beside[i].Path, w.Beside[i].Path
	}
	v, err := record.top(recorded)
	if err != nil {
		return nil
	}
	defer v.Close()
	files := writtenFiles{v, top}
	refs := slices.Concat(files.below(filepath.Join(repo.CommonDir, "refs", "stash")), files.below(filepath.Join(repo.CommonDir, "refs", "heads")))
	if len(refs) == 0 {
		return nil
	}
	tip := files.checkedOut(repo)
	var left []string
	for _, ref := range refs {
		id := files.line(ref)
		if len(id) > 2 && id != tip && len(files.below(filepath.Join(repo.CommonDir, "objects", id[:2], id[2:]))) > 0 {
			left = append(left, filepath.ToSlash(ref[len(repo.CommonDir)+1:]))
		}
	}
	if len(left) > 0 && rescueIn != "" && files.rescue(repo, left, rescueIn) != nil {
		_ = os.RemoveAll(rescueIn)
	}
	return left
}

// writtenFiles looks up whole paths in a record. What cannot be read counts as not written.
type writtenFiles struct {
	view view
	top  string
}

// checkedOut returns the id of the commit at HEAD, if the container moved that.
func (f writtenFiles) checkedOut(repo gitrepo.Repo) string {
	head := f.line(filepath.Join(repo.GitDir, "HEAD"))
	if head == "" {
		content, _ := gitrepo.ReadFile(filepath.Join(repo.GitDir, "HEAD"))
		head = strings.TrimSpace(string(content))
	}
	if branch, isBranch := strings.CutPrefix(head, "ref: "); isBranch {
		return f.line(filepath.Join(repo.CommonDir, filepath.FromSlash(branch)))
	}
	return head
}

// below returns the files at or below a path.
func (f writtenFiles) below(path string) (files []string) {
	f.visit(path, func(s side) { files = filesOf(s, path) })
	return files
}

func filesOf(s side, path string) (files []string) {
	if s.typ == executor.File {
		return []string{path}
	}
	if s.typ != executor.Dir || len(path) >= maxPath {
		return nil
	}
	dir, err := s.in.enter(s)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.names()
	slices.Sort(names)
	for _, name := range names {
		entry, _ := dir.look(name)
		files = append(files, filesOf(entry, path+sep+name)...)
	}
	return files
}

// line returns the text of a short file, or "".
func (f writtenFiles) line(path string) (line string) {
	f.visit(path, func(s side) {
		if s.typ != executor.File || s.size > maxPath {
			return
		}
		if r, err := s.open(); err == nil {
			content, _ := io.ReadAll(io.LimitReader(r, s.size))
			line = strings.TrimSpace(string(content))
			_ = r.Close()
		}
	})
	return line
}

func (f writtenFiles) visit(path string, found func(side)) {
	if rel, ok := strings.CutPrefix(path, f.top+sep); ok {
		visitIn(f.view, rel, found)
	}
}

func visitIn(dir view, rel string, found func(side)) {
	name, rest, isDeeper := strings.Cut(rel, sep)
	s, _ := dir.look(name)
	if !isDeeper {
		found(s)
	} else if s.typ == executor.Dir {
		if sub, err := dir.enter(s); err == nil {
			defer sub.Close()
			visitIn(sub, rest, found)
		}
	}
}
