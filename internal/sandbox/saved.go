package sandbox

import (
	"context"
	"errors"
	"strings"

	"understudy/internal/change"
	"understudy/internal/state/output"
	"understudy/internal/sys/fault"
	"understudy/internal/text/lazy"
)

// ErrNoID reports a name that is no id of anything saved.
var ErrNoID = errors.New("it is no id")

var changeID = lazy.Compile(`^[0-9a-f]{4,16}$`)

// MayBeID reports whether a name has the form of one that ReadSaved takes.
func MayBeID(name string) bool { return output.IsID(name) || changeID.MatchString(name) }

// ReadSaved returns the saved output that has an id, or the patch of the staged change or file.
func (s *Session) ReadSaved(ctx context.Context, id string) ([]byte, error) {
	if output.IsID(id) {
		return s.sandbox.outputs.Content(id)
	}
	if !changeID.MatchString(id) {
		return nil, ErrNoID
	}
	sel, err := s.sandbox.changes.Find(ctx, s.Scope, id)
	if fault.KindOf(err) == fault.NotFound && len(id) < len("0123abcd") { // more likely a file's name
		return nil, ErrNoID
	} else if err != nil {
		return nil, err
	}
	ops := sel.ToCommit()
	if err := ops.Permitted(s.Scope); err != nil {
		return nil, err
	}
	var patch strings.Builder
	err = s.sandbox.changes.WritePatch(ctx, &patch, ops, change.OnlyUTF8)
	return []byte(patch.String()), err
}
