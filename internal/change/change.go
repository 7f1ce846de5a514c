// Package change keeps staged changes, shows them as patches, and commits and
// undoes them. It is the only code by which a tool writes to a project.
package change

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"understudy/executor"
	"understudy/internal/text"
	"understudy/internal/text/advice"
	"understudy/policy"
)

// Change is a set of edits that waits to be committed.
type Change struct {
	ID         string
	CreatedAt  time.Time
	Source     string // the tool that staged it
	Summary    string
	Unfinished string // why the run that made it did not finish, if it did not
	Ops        Ops
	Bases      []string // the ids of the changes that it was made on, oldest first
	Remarks    []string // on the merge that has just made it; they are not stored

	applied Ops       // while it is being staged: what its container started with
	checked []Verdict // the latest run of each check
	listing string    // the digest of a fingerprint.Listing of its roots when it was staged, or ""
}

// Fault says why the change is not to be committed unasked, or "".
func (c *Change) Fault() string {
	if c.Unfinished != "" {
		return "the run that made it did not finish (" + text.Shorten(c.Unfinished, 200) + ")"
	}
	for _, v := range c.checked {
		if command := text.Shorten(text.JoinCommand(v.Argv), 200); v.Reason != "" {
			return fmt.Sprintf("it did not pass the check `%s` (%s)", command, v.Reason)
		} else if v.Failed() {
			return fmt.Sprintf("it failed the check `%s`", command)
		}
	}
	return ""
}

// Op is the edit of one path.
type Op struct {
	executor.Entry
	ID        string
	Protected string // why it is committed only with CommitRequest.AllowProtected
	Note      string // what else its reviewer should know
	Invited   bool   // the caller asked for this very file to be edited, so the edit weakens no check

	seq                    int
	restores               bool     // it is part of an undo
	oldCarried, newCarried *carried // nil where it is not known
}

// Kind is what an op does to a file.
type Kind string

// The kinds of ops. A file that makes way for a folder is deleted, and one that
// takes a folder's place is created.
const (
	Create Kind = "create"
	Modify Kind = "modify"
	Delete Kind = "delete"
)

// Abs returns the op's path on the host.
func (op Op) Abs() string { return filepath.Join(op.Root, filepath.FromSlash(op.Path)) }

// Kind returns what the op does.
func (op Op) Kind() Kind {
	switch before, after := hasContent(op.Old), hasContent(op.New); {
	case before && after:
		return Modify
	case after, !before && op.New.Type == executor.Dir:
		return Create
	}
	return Delete
}

// IsFolder reports whether the op only makes or removes a folder.
func (op Op) IsFolder() bool { return !hasContent(op.Old) && !hasContent(op.New) }

// NeedsReview reports whether the op deserves a look before it is committed.
func (op Op) NeedsReview() bool { return op.Protected != "" || op.Conflict != "" || op.Note != "" }

// ReviewNote says why it does, or "".
func (op Op) ReviewNote(words advice.Words) string {
	var notes []string
	if op.Protected != "" {
		notes = append(notes, op.Protected+"; it needs "+words.Name("allow_protected"))
	}
	if op.Conflict != "" {
		notes = append(notes, "it "+op.Conflict+"; it needs "+words.Name("force"))
	}
	if op.Note != "" {
		notes = append(notes, op.Note)
	}
	return strings.Join(notes, "; ")
}

func (op Op) holds(other Op) bool {
	return op.Root == other.Root && len(other.Path) > len(op.Path) && other.Path[len(op.Path)] == '/' && strings.HasPrefix(other.Path, op.Path)
}

func hasContent(s executor.State) bool { return s.Type == executor.File || s.Type == executor.Symlink }

// Ops is a list of ops in which each folder comes right before what it holds.
type Ops []Op

// implied reports whether ops[i] only makes or removes the folder of other ops.
func (ops Ops) implied(i int) bool {
	return ops[i].IsFolder() && i+1 < len(ops) && ops[i].holds(ops[i+1])
}

// Files returns the ops that people count: one per file, link or empty folder.
func (ops Ops) Files() Ops {
	var files Ops
	for i, op := range ops {
		if !ops.implied(i) {
			files = append(files, op)
		}
	}
	return files
}

// firstConflict returns an op whose file the host changed during the run, or nil.
func (ops Ops) firstConflict() *Op {
	if i := slices.IndexFunc(ops, func(op Op) bool { return op.Conflict != "" && !op.IsFolder() }); i >= 0 {
		return &ops[i]
	}
	return nil
}

func (ops Ops) protected() Ops {
	return slices.DeleteFunc(slices.Clone(ops), func(op Op) bool { return op.Protected == "" })
}

// holdAllOf reports whether the ops write all that others do.
func (ops Ops) holdAllOf(others Ops) bool {
	written := ops.ByPath()
	return !slices.ContainsFunc(others, func(op Op) bool {
		own, ok := written[op.Abs()]
		return !ok || !own.New.Same(op.New)
	})
}

// Over returns the ops, and those of base whose paths they leave alone, in an order in which they can be applied.
func (ops Ops) Over(base Ops) Ops {
	all := slices.Concat(ops, base)
	parts := func(op Op) string { return strings.ReplaceAll(op.Abs(), string(filepath.Separator), "\x00") }
	slices.SortStableFunc(all, func(a, b Op) int { return strings.Compare(parts(a), parts(b)) })
	return slices.CompactFunc(all, func(a, b Op) bool { return a.Abs() == b.Abs() })
}

// Since returns the ops as edits of what base made.
func (ops Ops) Since(base Ops) (edits Ops) {
	earlier, own := base.ByPath(), ops.ByPath()
	for _, op := range ops.Over(base) {
		was, inBase := earlier[op.Abs()]
		if _, isOwn := own[op.Abs()]; !isOwn {
			op.New, op.Invited = was.Old, false
		}
		if inBase {
			op.Old = was.New
		}
		if !op.Old.Same(op.New) {
			edits = append(edits, op)
		}
	}
	return edits
}

func (ops Ops) roots() (roots []string) {
	for _, op := range ops {
		if !slices.Contains(roots, op.Root) {
			roots = append(roots, op.Root)
		}
	}
	return roots
}

// ByPath returns the ops by their paths on the host.
func (ops Ops) ByPath() map[string]Op {
	byPath := make(map[string]Op, len(ops))
	for _, op := range ops {
		byPath[op.Abs()] = op
	}
	return byPath
}

// Paths returns each op's path on the host.
func (ops Ops) Paths() []string {
	paths := make([]string, len(ops))
	for i, op := range ops {
		paths[i] = op.Abs()
	}
	return paths
}

// Path returns the one file, or else the deepest folder that holds them all.
func (ops Ops) Path() string { return commonPath(ops.Files().Paths()) }

// Digest identifies what the ops would write.
func (ops Ops) Digest() string {
	hash := sha256.New()
	for _, op := range ops {
		fmt.Fprintf(hash, "%q %s %s %t\n", op.Abs(), op.New.Type, op.New.Digest, op.New.Executable())
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Identity is a Digest of what they replace as well.
func (ops Ops) Identity() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(ops.Digest()+ops.inverse().Digest())))
}

// folders returns, for each root, the deepest folder that the ops write in.
func (ops Ops) folders() []string {
	var folders []string
	for i, op := range ops {
		if dir := filepath.Dir(op.Abs()); i == 0 || op.Root != ops[i-1].Root {
			folders = append(folders, dir)
		} else {
			folders[len(folders)-1] = commonPath([]string{folders[len(folders)-1], dir})
		}
	}
	return folders
}

func commonPath(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	common := paths[0]
	for _, path := range paths {
		for !policy.Within(common, path) && filepath.Dir(common) != common {
			common = filepath.Dir(common)
		}
	}
	return common
}
