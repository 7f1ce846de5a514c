package change

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"understudy/executor"
	"understudy/internal/change/diff"
	"understudy/internal/state"
)

// A diff holds what a container wrote against the host's files as they are at its end. Where the host
// has edited one meanwhile, this file puts the version that the container really saw in its place.

// editedMeanwhile is the note of an op for which that was done.
const editedMeanwhile = "it was also edited on the host"

// IsBehind reports whether the host had edited one of its files already when it was staged.
func (c *Change) IsBehind() bool {
	return slices.ContainsFunc(c.Ops, func(op Op) bool { return op.Note == editedMeanwhile })
}

// inherit gives the ops at the paths of base, which was applied first, the versions that base was made from.
func (ops Ops) inherit(base Ops) Ops {
	earlier := base.ByPath()
	for i := range ops {
		op := &ops[i]
		was, applied := earlier[op.Abs()]
		op.Invited = op.Invited || was.Invited && was.New.Same(op.New)
		switch {
		case !applied, op.IsFolder():
		case op.Old.Same(was.New): // it has landed
			op.Conflict = ""
		case op.Old.Same(was.Old):
			op.Conflict, op.Note = was.Conflict, was.Note
		default:
			op.Old, op.Conflict, op.Note = was.Old, was.Conflict, editedMeanwhile
		}
	}
	return ops
}

// seen adds to what a container knows of the host's versions. It has none for the paths of base, where it saw that.
func (o Origin) seen(ops, base Ops, byContainer map[string][]executor.Version) map[string][]executor.Version {
	seen, applied := map[string][]executor.Version{}, base.ByPath()
	for _, op := range ops {
		_, isApplied := applied[op.Abs()]
		switch content, wasRead := o.Read[op.Abs()]; {
		case isApplied:
		case wasRead:
			seen[op.Abs()] = []executor.Version{{Mode: op.New.Mode, Content: []byte(content)}}
		default:
			seen[op.Abs()] = byContainer[op.Abs()]
		}
	}
	return seen
}

// findBases mends the conflicts for which it has all the versions that the container may have seen.
func (s *Store) findBases(ctx context.Context, ops Ops, seen map[string][]executor.Version, blobs *state.BlobWriter) error {
	movedTo, err := s.targetsOf(ctx, ops)
	if err != nil {
		return err
	}
	for i := range ops {
		op := &ops[i]
		versions := seen[op.Abs()]
		if op.Conflict == "" || op.Old.Type != executor.File || len(versions) == 0 {
			continue
		}
		own := op.New
		if target, isMoved := movedTo[op.Abs()]; isMoved {
			own = target.New
		}
		base := versions[0]
		if len(versions) > 1 && own.Type == executor.File {
			host, hostErr := s.Content(ctx, op.Old)
			written, ownErr := s.Content(ctx, own)
			if err := errors.Join(hostErr, ownErr); err != nil {
				return err
			}
			if base, err = likeliestBase(versions, executor.Version{Mode: op.Old.Mode, Content: host}, executor.Version{Mode: own.Mode, Content: written}); err != nil {
				op.Conflict += ", and " + err.Error()
				continue
			}
		}
		if err := op.setBase(base, blobs); err != nil {
			return err
		}
	}
	return blobs.Flush()
}

func (op *Op) setBase(base executor.Version, blobs *state.BlobWriter) (err error) {
	host := op.Old
	op.Conflict, op.Old.Size = "", int64(len(base.Content))
	op.Old.Mode = executor.WithExecutable(host.Mode, isExecutable(base))
	if op.Old.Digest, err = blobs.Save(bytes.NewReader(base.Content)); !op.Old.Same(host) {
		op.Note = editedMeanwhile
	}
	return err
}

func isExecutable(v executor.Version) bool { return v.Mode&0o100 != 0 }

var errSeveralBases = errors.New("it is not known which of its versions the run saw")

// likeliestBase chooses the last of the host's versions all of whose edits the container's has.
// It fails unless a merge on that keeps what the host has done since each of the others.
func likeliestBase(seen []executor.Version, host, own executor.Version) (base executor.Version, err error) {
	for i, v := range slices.Backward(seen) {
		lacksAnEdit := func(earlier executor.Version) bool { return !diff.Holds(own.Content, earlier.Content, v.Content) }
		if base = v; !slices.ContainsFunc(seen[:i], lacksAnEdit) {
			break
		}
	}
	merged, err := diff.Merge(base.Content, host.Content, own.Content)
	if err != nil {
		return base, err
	}
	for _, v := range seen {
		mayUndoChmod := isExecutable(own) != isExecutable(host) && isExecutable(v) != isExecutable(seen[0])
		if mayUndoChmod || !diff.Holds(merged, v.Content, host.Content) {
			return base, errSeveralBases
		}
	}
	if isExecutable(own) == isExecutable(host) {
		base.Mode = host.Mode
	}
	return base, nil
}

// BasesOf returns the changes that c was made on, as far as they are still staged.
// Where c has been merged with the project since, so are they, or the user's edits would seem to be c's.
func (s *Store) BasesOf(ctx context.Context, c *Change) (bases []*Change, err error) {
	own := c.Ops.ByPath()
	for _, id := range c.Bases {
		base, err := s.byID(ctx, id)
		if err != nil {
			return nil, err
		}
		if base == nil {
			continue
		}
		for i, op := range base.Ops {
			if later, has := own[op.Abs()]; has && !later.Old.Same(op.Old) {
				if base.Ops[i], err = s.movedOnto(ctx, op, later.Old); err != nil {
					return nil, err
				}
			}
		}
		bases = append(bases, base)
	}
	return bases, nil
}

// byID returns nil for a change that is not staged.
func (s *Store) byID(ctx context.Context, id string) (*Change, error) {
	rows, err := s.changeRows(ctx, `id = ?2`, id)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return rows[0].Change, s.fill(ctx, rows[0].Change)
}

// movedOnto returns the same edit of another version of a file or, if there is none, op itself.
func (s *Store) movedOnto(ctx context.Context, op Op, old executor.State) (Op, error) {
	if !areFiles(op.Old, old, op.New) {
		return op, nil
	}
	versions, err := readThree(op.Old, old, op.New, func(of executor.State) ([]byte, error) { return s.Content(ctx, of) })
	if err != nil {
		return op, err
	}
	if merged, conflict := diff.Merge(versions[0], versions[1], versions[2]); conflict == nil {
		blobs := s.db.NewBlobWriter(ctx)
		op.Old, op.New.Size = old, int64(len(merged))
		op.New.Digest, err = blobs.Save(bytes.NewReader(merged))
		err = errors.Join(err, blobs.Flush())
	}
	return op, err
}
