package change

import (
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/fxamacker/cbor/v2"

	"understudy/executor"
	"understudy/internal/sys/inode"
)

// carried is what an entry has besides its content and its permission bits. A commit replaces
// entries rather than writes to them, so it must give all this to the new one.
type carried struct {
	UID, GID   int
	Bits       fs.FileMode // set-id and sticky
	Attributes []attribute // the extended ones, which hold ACLs too
}

type attribute struct{ Name, Value []byte }

const specialBits = fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

func (c *carried) encode() []byte {
	if c == nil {
		return []byte{}
	}
	data, _ := cbor.Marshal(c) // it holds only numbers and bytes
	return data
}

func decodeCarried(data []byte) (c *carried, err error) {
	if len(data) > 0 {
		err = cbor.Unmarshal(data, &c)
	}
	return c, err
}

// carry reads what the entry that a step replaces has. It fails if an undo could not bring that back.
func (op *Op) carry(e entry) (err error) {
	if e.info == nil {
		return nil
	}
	if links := inode.Of(e.info).Links; e.typ() == executor.File && links > 1 {
		return fmt.Errorf("it has %d names (hard links), which would come apart; to give this one a file of its own, copy it and move the copy over it", links)
	}
	if op.oldCarried, err = readCarried(e); err != nil {
		return fmt.Errorf("read its attributes: %w", err)
	}
	if op.Old.Type == op.New.Type {
		op.newCarried = op.oldCarried
	}
	if !mayGive(op.oldCarried, e) {
		return errors.New("its owner or group is one that this user cannot give to a file, so it could not be kept")
	}
	return nil
}

// carryMoves gives a file that was moved, and the folders that moved with it, what they had in their old places.
// That is known by the content or, after an edit, by a name that only one deleted file has.
func (ops Ops) carryMoves() {
	gone, byDigest, byName := map[string]*Op{}, map[string][]*Op{}, map[string][]*Op{}
	made := map[string]*Op{}
	for i := range ops {
		step := &ops[i]
		if step.Old.Type == executor.Absent && step.newCarried == nil {
			made[step.Abs()] = step
		} else if step.New.Type == executor.Absent {
			gone[step.Abs()] = step
			byDigest[step.Old.Digest] = append(byDigest[step.Old.Digest], step)
			byName[path.Base(step.Path)] = append(byName[path.Base(step.Path)], step)
		}
	}
	for i := range ops {
		to := made[ops[i].Abs()]
		if to == nil || to.New.Type != executor.File {
			continue
		}
		from := likeliest(byDigest[to.New.Digest], byName[path.Base(to.Path)], *to)
		for from != nil && to != nil && from.Old.Type == to.New.Type {
			to.newCarried = from.oldCarried
			if !to.restores { // no one else gains a right by the move
				to.New.Mode &= executor.WithExecutable(from.Old.Mode, true) | 0o700
			}
			from, to = gone[path.Dir(from.Abs())], made[path.Dir(to.Abs())]
		}
	}
}

// likeliest chooses among the deleted files with a new one's content, and those with its name.
func likeliest(sameContent, sameName []*Op, to Op) *Op {
	for _, from := range sameName {
		if from.Old.Digest == to.New.Digest {
			return from
		}
	}
	switch {
	case len(sameContent) > 0 && to.New.Size > 0:
		return sameContent[0]
	case len(sameName) == 1:
		return sameName[0]
	}
	return nil
}
