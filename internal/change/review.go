package change

import (
	"context"
	"fmt"
	"path"
	"slices"

	"understudy/internal/text/advice"
	"understudy/policy"
)

// AsTheyStand returns the ops that a commit of the selection would write, protected as the project is now.
func (s *Store) AsTheyStand(ctx context.Context, scope *policy.Scope, sel Selection) (Ops, error) {
	ops := slices.Clone(sel.ToCommit())
	if err := ops.Permitted(scope); err != nil {
		return nil, err
	}
	return ops, s.markProtected(ctx, scope, ops)
}

// Patches is the paths of two patch files of the same ops.
type Patches struct {
	Whole      string // to be read
	Applicable string // to be applied; "" if no patch is safe to apply
	LeftOut    int    // the protected files that Applicable lacks
	Conflict   bool   // a patch would take back an edit of the user's
}

// Patches writes both, for ops.PatchRoot.
func (s *Store) Patches(ctx context.Context, ops Ops, allowProtected bool) (p Patches, err error) {
	applicable, leftOut := ops.applicable(allowProtected)
	p.LeftOut, p.Conflict = leftOut, ops.firstConflict() != nil
	if len(applicable) > 0 {
		if p.Applicable, err = s.PatchFile(ctx, applicable, ops.PatchRoot()); err != nil {
			return p, err
		}
	}
	p.Whole, err = s.fileToRead(ctx, ops, ops.PatchRoot())
	return p, err
}

// applicable returns the ops that a caller may be given a patch of. That is none if the patch would take back an edit of the user's.
// Otherwise it counts the protected files that it leaves out.
func (ops Ops) applicable(allowProtected bool) (_ Ops, leftOut int) {
	if ops.firstConflict() != nil {
		return nil, 0
	}
	protected := ops.protected()
	if len(protected) == 0 || allowProtected {
		return ops, 0
	}
	withheld := map[string]bool{} // with the deletion of a file that moved to a protected place, which would be lost
	for _, op := range protected {
		if op.New.Size > 0 {
			withheld[op.New.Digest], withheld[path.Base(op.Path)] = true, true
		}
	}
	rest := slices.DeleteFunc(slices.Clone(ops), func(op Op) bool {
		return op.Protected != "" || op.Kind() == Delete && (withheld[op.Old.Digest] || withheld[path.Base(op.Path)])
	})
	if !slices.ContainsFunc(rest, func(op Op) bool { return !op.IsFolder() }) {
		rest = nil
	}
	return rest, len(protected)
}

// Notes says, a sentence each, what the ops' patch does not show.
func (ops Ops) Notes(words advice.Words) []string {
	var notes, unseen []string
	drifted, err := ops.Drifted()
	if err != nil {
		notes = append(notes, "the files may have changed on the host, which could not be read: "+err.Error())
	}
	for _, op := range ops.Files() {
		if note := op.ReviewNote(words); note != "" {
			notes = append(notes, op.Path+": "+note)
		}
		if op.IsFolder() {
			unseen = append(unseen, fmt.Sprintf("%s: %s an empty folder, which a patch cannot show", op.Path, op.Kind()))
		}
	}
	for _, path := range drifted {
		notes = append(notes, path+": it has changed on the host since it was staged, so a commit needs "+words.Name("merge"))
	}
	return append(notes, unseen...)
}
