package change

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/change/diff"
	"understudy/internal/state"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/policy"
)

// merger lays changes over the project as it is now, one after another. "Ours" is what it has so far.
type merger struct {
	*Store
	ctx  context.Context
	host *hostFiles

	result   map[string]*Op // by path: Old is the host's, and New is ours
	made     map[string][]byte
	isStored map[string]bool // by digest, as is made
	landed   landedEdits
	refusals []refusal

	followed, overtaken, kept []string // for the remarks
}

func (s *Store) newMerger(ctx context.Context, scope *policy.Scope) *merger {
	return &merger{
		Store: s, ctx: ctx, host: newHostFiles(scope),
		result: map[string]*Op{}, made: map[string][]byte{}, isStored: map[string]bool{}, landed: landedEdits{},
	}
}

// merged returns the ops that do to the project, as it is now, what all the portions do, and what there is to say of that.
// Their content is stored. It fails with fault.Conflict where that cannot be done.
func (s *Store) merged(ctx context.Context, scope *policy.Scope, portions ...portion) (_ Ops, remarks []string, err error) {
	m := s.newMerger(ctx, scope)
	defer m.host.close()
	if err := m.addAll(portions); err != nil {
		return nil, nil, err
	}
	if len(m.refusals) > 0 {
		return nil, nil, fault.Conflict.Errorf("a conflict in %s", joinSome(m.refusals))
	}
	ops := m.ops()
	return ops, m.remarks(), m.store(ops)
}

func (m *merger) addAll(portions []portion) error {
	for _, p := range portions {
		if err := m.add(p); err != nil {
			return err
		}
	}
	return m.settleFolders()
}

func (m *merger) remarks() (sentences []string) {
	say := func(lead string, paths []string) {
		if slices.Sort(paths); len(paths) > 0 {
			sentences = append(sentences, lead+": "+text.Some(slices.Compact(paths), namedPaths)+".")
		}
	}
	say("Edits went with files that have moved", m.followed)
	say("Left out, as they were committed before and then altered or taken back, are edits to", m.overtaken)
	say(foldersKept, m.kept)
	return sentences
}

func joinSome(refusals []refusal) string {
	var clauses []string
	for _, r := range refusals[:min(len(refusals), namedPaths)] {
		clauses = append(clauses, r.at.Abs()+": "+r.why)
	}
	joined := strings.Join(clauses, "; in ")
	if more := len(refusals) - namedPaths; more > 0 {
		joined += "; and in " + text.Count(more, "other file")
	}
	return joined
}

func (m *merger) refuse(at *Op, why string) { m.refusals = append(m.refusals, refusal{at, why}) }

// at returns the result at an op's path.
func (m *merger) at(op Op) (*Op, error) {
	if m.result[op.Abs()] == nil {
		found, err := m.host.look(op)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", op.Abs(), err)
		}
		m.result[op.Abs()] = &found
	}
	return m.result[op.Abs()], nil
}

func (m *merger) content(of executor.State) ([]byte, error) {
	if m.isStored[of.Digest] {
		return m.Content(m.ctx, of)
	}
	if content, isMade := m.made[of.Digest]; isMade {
		return content, nil
	}
	return m.host.read(of)
}

func (m *merger) add(p portion) error {
	if err := p.ops.Permitted(m.host.scope); err != nil {
		return err
	}
	ops, altered, err := m.ownOps(m.ctx, p, m.landed)
	if err != nil {
		return err
	}
	for _, op := range slices.AppendSeq(slices.Clone(ops), maps.Values(altered)) {
		m.isStored[op.Old.Digest], m.isStored[op.New.Digest] = true, true
		if _, err := m.at(op); err != nil {
			return err
		}
	}
	rest, err := m.addMoves(portion{p.Change, ops})
	for _, op := range rest {
		if err == nil {
			err = m.addOp(op)
		}
	}
	for path, op := range altered {
		if at := m.result[path]; err == nil && !op.IsFolder() && !m.holds(at.New, op) {
			m.overtaken = append(m.overtaken, path)
		}
	}
	return errors.Join(err, m.ctx.Err())
}

// holds reports whether a version has all of an op's edits.
func (m *merger) holds(version executor.State, op Op) bool {
	if !areFiles(op.Old, version, op.New) {
		return version.Same(op.New)
	}
	versions, err := readThree(op.Old, version, op.New, m.content)
	return err == nil && diff.Holds(versions[1], versions[0], versions[2])
}

func (m *merger) addOp(op Op) error {
	at := m.result[op.Abs()]
	switch ours := at.New; {
	case ours.Same(op.New):
	case op.IsFolder() && op.New.Type == executor.Absent && ours.Type != executor.Dir:
	case op.Conflict != "" && !op.IsFolder():
		m.refuse(at, "it "+op.Conflict+", so there is no base to merge on")
	case ours.Same(op.Old):
		if ours.Type == executor.File && op.New.Type == executor.File {
			op.New.Mode = executor.WithExecutable(ours.Mode, op.New.Executable())
		}
		at.take(op, op.New)
	default:
		why, err := m.mergeInto(at, ours, op)
		if why != "" {
			m.refuse(at, why)
		}
		return err
	}
	return nil
}

// take makes state the result, for the sake of another op.
func (op *Op) take(from Op, state executor.State) {
	op.Invited = from.Invited && (op.Invited || op.New.Same(op.Old))
	op.New, op.Protected, op.newCarried = state, cmp.Or(op.Protected, from.Protected), from.newCarried
}

// mergeInto gives at the edits that made both ours and op.New of op.Old, or says why it cannot.
func (m *merger) mergeInto(at *Op, ours executor.State, op Op) (whyNot string, err error) {
	switch {
	case op.Old.Type == executor.Absent:
		return "both sides create it, and not alike", nil
	case ours.Type == executor.Absent, op.New.Type == executor.Absent:
		return "one side deletes it, and the other edits it", nil
	case !areFiles(op.Old, ours, op.New):
		return "both sides change it, and not as a plain file", nil
	}
	versions, err := readThree(op.Old, ours, op.New, m.content)
	if err != nil {
		return "", err
	}
	merged, conflict := diff.Merge(versions[0], versions[1], versions[2])
	if errors.Is(conflict, diff.ErrBinary) {
		return "both sides change it, and it is binary", nil
	} else if conflict != nil {
		return conflict.Error(), nil //nolint:nilerr // it is the answer
	}
	result := executor.State{Type: executor.File, Mode: ours.Mode, Size: int64(len(merged))}
	if op.New.Executable() != op.Old.Executable() {
		result.Mode = executor.WithExecutable(ours.Mode, op.New.Executable())
	}
	result.Digest, err = state.Digest(bytes.NewReader(merged))
	m.made[result.Digest] = merged
	at.take(op, result)
	return "", err
}

func areFiles(states ...executor.State) bool {
	return !slices.ContainsFunc(states, func(s executor.State) bool { return s.Type != executor.File })
}

func readThree(base, ours, theirs executor.State, read func(executor.State) ([]byte, error)) (versions [3][]byte, err error) {
	for i, of := range []executor.State{base, ours, theirs} {
		if versions[i], err = read(of); err != nil {
			break
		}
	}
	return versions, err
}

// ops returns the results that differ from the host.
func (m *merger) ops() (ops Ops) {
	for at := range maps.Values(m.result) {
		if !at.New.Same(at.Old) {
			ops = append(ops, *at)
		}
	}
	return ops.Over(nil)
}

// settleFolders makes the folders that the results lie in, and keeps those that are not left empty.
func (m *merger) settleFolders() error {
	isNeeded := map[string]bool{}
	for _, op := range m.ops() {
		for op.New.Type != executor.Absent && path.Dir(op.Path) != "." {
			if op.Path = path.Dir(op.Path); isNeeded[op.Abs()] {
				break
			}
			isNeeded[op.Abs()] = true
			if err := m.needFolder(op); err != nil {
				return err
			}
		}
	}
	for _, op := range slices.Backward(m.ops()) {
		if op.Old.Type != executor.Dir {
			continue
		}
		names, err := m.host.names(op.Root, op.Path)
		if err != nil {
			return err
		}
		stays := func(name string) bool {
			inside := m.result[filepath.Join(op.Abs(), name)]
			return inside == nil || inside.New.Type != executor.Absent
		}
		switch at := m.result[op.Abs()]; {
		case !slices.ContainsFunc(names, stays):
		case at.New.Type == executor.Absent:
			at.New, m.kept = at.Old, append(m.kept, at.Abs())
		default:
			m.refuse(at, "one side puts a file in its place, and the other has files in it")
		}
	}
	return nil
}

func (m *merger) needFolder(dir Op) error {
	at, err := m.at(dir)
	switch {
	case err != nil, at.New.Type == executor.Dir:
	case at.New.Type != executor.Absent:
		m.refuse(at, "one side has a "+string(at.New.Type)+" there, and the other a folder")
	case at.Old.Type == executor.Dir:
		at.New = at.Old
	default:
		at.New = executor.State{Type: executor.Dir, Mode: 0o755}
	}
	return err
}

func (m *merger) store(ops Ops) error {
	blobs := m.db.NewBlobWriter(m.ctx)
	for _, op := range ops {
		for _, version := range []executor.State{op.Old, op.New} {
			if !hasContent(version) || m.isStored[version.Digest] {
				continue
			}
			content, err := m.content(version)
			if err == nil {
				_, err = blobs.Save(bytes.NewReader(content))
			}
			if err != nil {
				return err
			}
		}
	}
	return blobs.Flush()
}
