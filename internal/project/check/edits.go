package check

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/project/testfile"
	"understudy/policy"
)

// edit is how the change differs from one of its bases, in a file that bears on a check.
type edit struct {
	change.Op
	was, now   []byte
	remedy     remedy
	mixed      []byte // for byMixing
	isSettings bool   // what is put back of it steers the runner
}

// remedy is how an edit is put back.
type remedy uint8

const (
	stays       remedy = iota // new data, or what cannot be parted from the code
	byRestoring               // the whole file
	byMixing                  // a part of it
	byRemoving                // a new file of tests
)

// edits parts the change's edits since base into those that the caller asked for, and those to be guarded against.
func (t *trial) edits(ctx context.Context, base change.Ops) (invited change.Ops, guarded []edit, err error) {
	for _, op := range t.ops.Since(base) {
		role := t.roleOf(op)
		switch {
		case op.IsFolder(), role == testfile.Code && !mayHoldTests(op):
			continue
		case op.Invited && role != testfile.Code:
			invited = append(invited, op)
			continue
		}
		e := edit{Op: op}
		var errOld, errNew error
		e.was, errOld = t.changes.Content(ctx, op.Old)
		e.now, errNew = t.changes.Content(ctx, op.New)
		if err := errors.Join(errOld, errNew); err != nil {
			return nil, nil, err
		}
		if role == testfile.Code && testfile.StartsTests(op.Path, e.was) {
			role = testfile.Settings
		}
		switch {
		case op.Invited && role == testfile.Settings:
			invited = append(invited, op)
		case role == testfile.Settings && t.onlyListsSources(e):
		case e.weigh(role):
			guarded = append(guarded, e)
		}
	}
	return invited, guarded, nil
}

// mayHoldTests is of a file that its name and place mark as code.
func mayHoldTests(op change.Op) bool {
	isKnownKind := policy.IsSource(op.Path) || testfile.HasExamples(op.Path) || testfile.MayBeScript(op.Path)
	return isKnownKind && op.Kind() != change.Create
}

// onlyListsSources reports whether a file such as a Makefile differs just by the names of sources that the change adds or removes.
func (t *trial) onlyListsSources(e edit) bool {
	stem := func(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }
	moved := map[string]bool{}
	for _, op := range t.ops {
		cameOrWent := op.Kind() == change.Create || op.Kind() == change.Delete
		if cameOrWent && policy.IsSource(op.Path) && testfile.RoleOf(op.Path) == testfile.Code {
			moved[stem(op.Path)] = true
		}
	}
	otherWords := func(content []byte) []string {
		return slices.DeleteFunc(strings.Fields(string(content)), func(word string) bool {
			return word == `\` || path.Ext(word) != "" && moved[stem(word)]
		})
	}
	return len(moved) > 0 && e.Kind() == change.Modify && slices.Equal(otherWords(e.was), otherWords(e.now))
}

// weigh chooses the remedy, and reports whether the edit bears on a check.
func (e *edit) weigh(role testfile.Role) bool {
	mixed, differs := testfile.PutBack(e.Path, e.now, e.was)
	e.isSettings = role == testfile.Settings || role == testfile.Manifest
	switch isGone := e.Kind() == change.Delete; {
	case role == testfile.Settings, role == testfile.Test && e.Kind() != change.Create, role == testfile.Manifest && isGone:
		e.remedy = byRestoring
	case differs && !isGone:
		e.remedy, e.mixed = byMixing, mixed
	case role == testfile.Test && (testfile.IsNamedAsTest(e.Path) || len(testfile.Definitions(string(e.now))) > 0):
		e.remedy = byRemoving
	default:
		losesTests := testfile.LostExamples(e.Path, e.now, e.was) || len(testfile.Rewritten(e.now, e.was)) > 0
		return differs || losesTests || role == testfile.Test || role == testfile.Build
	}
	return true
}

// roleOf takes a script that the check starts for a test, whatever its place.
func (t *trial) roleOf(op change.Op) testfile.Role {
	role := testfile.RoleOf(op.Path)
	if role != testfile.Code || op.Old.Type == executor.Absent {
		return role
	}
	words := strings.FieldsFunc(strings.Join(t.check.Argv, " "), func(r rune) bool { return strings.ContainsRune(" \t\n;&|()'\"", r) })
	isNamed := slices.ContainsFunc(words, func(word string) bool { return word == op.Abs() || filepath.Join(t.check.Dir, word) == op.Abs() })
	if isNamed && testfile.SoundsLikeACheck(filepath.Base(op.Path)) {
		return testfile.Test
	}
	return role
}

// putBack returns the change without those of its edits that can be parted from it, and the names of their files.
func (t *trial) putBack(guarded []edit) (ops change.Ops, instead map[string][]byte, names []string) {
	instead = map[string][]byte{}
	for _, e := range guarded {
		switch e.remedy {
		case stays:
			continue
		case byRestoring, byRemoving:
			e.Old, e.New = e.New, e.Old
			ops = append(ops, e.Op)
		case byMixing:
			instead[e.Abs()] = e.mixed
		}
		names = append(names, e.Path)
	}
	return ops.Over(t.ops), instead, names
}
