package change

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"understudy/executor"
	"understudy/internal/state"
	"understudy/internal/text"
)

// plan is a list of ops held against the host's tree as it is now.
type plan struct {
	steps   Ops               // what there is to do; Old is the host's present state
	seen    []fs.FileInfo     // for each step, the entry that Old was read from
	drifted map[string]string // by path on the host: how it differs from what the op expected
	kept    []string          // folders that stay because they hold other files
}

// makePlan saves to blobs whatever the ops would overwrite that is not there.
// It fails if no force could apply them.
func makePlan(t *tree, ops Ops, blobs *state.BlobWriter, force bool) (*plan, error) {
	p := &plan{drifted: map[string]string{}}
	made := map[string]bool{} // folders that the steps make
	for _, op := range ops {
		if op.New.Type != executor.Absent {
			if err := p.addFolders(t, op, path.Dir(op.Path), made); err != nil {
				return nil, err
			}
		}
		if err := p.add(t, op, blobs, force); err != nil {
			return nil, fmt.Errorf("%s: %w", op.Abs(), err)
		}
		made[op.Abs()] = op.New.Type == executor.Dir
	}
	p.steps.carryMoves()
	return p, p.spareFolders(t)
}

func (p *plan) add(t *tree, op Op, blobs *state.BlobWriter, force bool) error {
	e, err := t.look(op.Root, op.Path)
	if err != nil {
		return err
	}
	now, err := e.state(state.Digest)
	if err != nil {
		return err
	}
	if now.Type == executor.Special {
		return fmt.Errorf("it is now a device, pipe or socket; remove it first")
	}
	if now.Same(op.New) { // however it came to be so, nothing is overwritten
		return nil
	}
	if op.Conflict != "" {
		p.drifted[op.Abs()] = op.Conflict
	}
	if !now.Same(op.Old) && force || now.Same(op.Old) && hasContent(now) && !blobs.Has(now.Digest) { // an undo will need it
		if now, err = e.state(blobs.Save); err != nil {
			return err
		}
	}
	if !now.Same(op.Old) {
		p.drifted[op.Abs()] = describeDrift(op.Old, now)
	}
	if now.Type == executor.File && op.New.Type == executor.File && now.Mode != op.Old.Mode && op.Old.Type == executor.File {
		op.New.Mode = now.Mode&^0o111 | op.New.Mode&0o111 // a chmod made meanwhile stands
	}
	step := Op{Entry: executor.Entry{Root: op.Root, Path: op.Path, Old: now, New: op.New}, newCarried: op.newCarried, restores: op.restores}
	if err := step.carry(e); err != nil {
		return err
	}
	p.append(step, e.info)
	return nil
}

func (p *plan) append(step Op, seen fs.FileInfo) {
	p.steps, p.seen = append(p.steps, step), append(p.seen, seen)
}

func describeDrift(expected, now executor.State) string {
	switch {
	case now.Type == executor.Absent:
		return "was removed meanwhile"
	case expected.Type == executor.Absent:
		return "was created meanwhile"
	}
	return "was changed meanwhile"
}

// addFolders plans dir and those above it, where the host has removed them.
func (p *plan) addFolders(t *tree, op Op, dir string, made map[string]bool) error {
	folder := Op{Entry: executor.Entry{Root: op.Root, Path: dir, New: executor.State{Type: executor.Dir, Mode: 0o755}}}
	if made[folder.Abs()] {
		return nil
	}
	if real, err := t.folder(op.Root, dir); real != nil || err != nil {
		return err
	}
	if err := p.addFolders(t, op, path.Dir(dir), made); err != nil {
		return err
	}
	if e, err := t.look(op.Root, dir); err != nil {
		return err
	} else if e.info != nil {
		return fmt.Errorf("%s cannot be written: %s is now a %s, not a folder", op.Abs(), folder.Abs(), e.typ())
	}
	made[folder.Abs()], p.drifted[folder.Abs()] = true, describeDrift(folder.New, folder.Old)
	p.append(folder, nil)
	return nil
}

// spareFolders drops the removal of each folder that holds more than the steps remove.
func (p *plan) spareFolders(t *tree) error {
	removed := map[string]bool{}
	for i := len(p.steps) - 1; i >= 0; i-- {
		step := p.steps[i]
		var others []string
		if step.Old.Type == executor.Dir {
			names, err := t.names(step.Root, step.Path)
			if err != nil {
				return err
			}
			others = slices.DeleteFunc(names, func(name string) bool { return removed[step.Root+"/"+step.Path+"/"+name] })
		}
		switch {
		case len(others) == 0:
			removed[step.Root+"/"+step.Path] = step.New.Type == executor.Absent
		case step.New.Type == executor.Absent:
			p.kept = append(p.kept, step.Abs())
			p.steps, p.seen = slices.Delete(p.steps, i, i+1), slices.Delete(p.seen, i, i+1)
		default:
			return fmt.Errorf("%s cannot be written: it is a folder that holds files outside this change (%s); move them first",
				step.Abs(), text.Some(others, namedPaths))
		}
	}
	return nil
}

// namedPaths is how many a message names.
const namedPaths = 5

func (p *plan) conflicts() string {
	paths := slices.Sorted(maps.Keys(p.drifted))
	for i, path := range paths {
		paths[i] = path + " " + p.drifted[path]
	}
	return text.Some(paths, namedPaths)
}

const foldersKept = "Not removed, as other files are in them"

// remarks says, in sentences, what applying the plan does that its ops did not say.
func (p *plan) remarks() (sentences []string) {
	if len(p.steps) == 0 {
		sentences = append(sentences, "Nothing was left to write: the project has it all already.")
	}
	if len(p.drifted) > 0 {
		sentences = append(sentences, "Overwritten by force: "+p.conflicts()+".")
	}
	if len(p.kept) > 0 {
		sentences = append(sentences, foldersKept+": "+text.Some(p.kept, namedPaths)+".")
	}
	return sentences
}
