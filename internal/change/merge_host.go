package change

import (
	"bytes"
	"fmt"
	"io"

	"understudy/executor"
	"understudy/internal/state"
	"understudy/internal/sys/fault"
	"understudy/internal/sys/inode"
	"understudy/policy"
)

// hostFiles reads the project for a merge. What it reads goes into patches and containers, so it reads no secret.
type hostFiles struct {
	*tree
	scope    *policy.Scope
	byDigest map[string]Op
	secrets  map[string]map[string]bool // by root, and then by path
}

func newHostFiles(scope *policy.Scope) *hostFiles {
	return &hostFiles{tree: newTree(), scope: scope, byDigest: map[string]Op{}, secrets: map[string]map[string]bool{}}
}

// rootOf returns the widest root that holds an op's, so that work from a subfolder meets the rest of its project.
func rootOf(scope *policy.Scope, op Op) string {
	for _, top := range scope.Tops() {
		if policy.Within(top, op.Root) {
			return top
		}
	}
	return op.Root
}

// look returns an op that leaves the host's entry at another's path as it is.
func (h *hostFiles) look(like Op) (op Op, err error) {
	op.Root = rootOf(h.scope, like)
	op.Path = nameIn(op.Root, like)
	if op.Old, err = h.state(op.Root, op.Path); hasContent(op.Old) {
		h.byDigest[op.Old.Digest] = op
	}
	op.New = op.Old
	return op, err
}

// maxMergedBytes is the size past which no file of the host's is merged.
const maxMergedBytes = 256 << 20

// read returns content that look has met.
func (h *hostFiles) read(of executor.State) (content []byte, err error) {
	op := h.byDigest[of.Digest]
	e, err := h.tree.look(op.Root, op.Path)
	switch {
	case err != nil:
		return nil, err
	case of.Size > maxMergedBytes:
		return nil, fault.OverLimit.Errorf("%s is past the limit of %d MiB for a merge", op.Abs(), maxMergedBytes>>20)
	case h.isSecret(op):
		return nil, fault.Denied.Errorf("%s has become a secret, so it cannot be merged", op.Abs())
	case e.typ() == executor.File && inode.Of(e.info).Links > 1:
		return nil, fault.Denied.Errorf("%s has several names (hard links), so it cannot be merged", op.Abs())
	}
	now, err := e.state(func(r io.Reader) (_ string, err error) {
		if content, err = io.ReadAll(io.LimitReader(r, of.Size+1)); err != nil {
			return "", err
		}
		return state.Digest(bytes.NewReader(content))
	})
	if err == nil && now.Digest != of.Digest {
		err = fmt.Errorf("%s changed while it was merged; try again", op.Abs())
	}
	return content, err
}

func (h *hostFiles) isSecret(op Op) bool {
	if h.secrets[op.Root] == nil {
		h.secrets[op.Root] = map[string]bool{}
		for _, found := range findSecrets(h.scope, op.Root) {
			h.secrets[op.Root][found.path] = true
		}
	}
	return h.secrets[op.Root][op.Abs()] || h.scope.CheckAs(op.Abs(), false) != nil
}
