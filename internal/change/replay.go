package change

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"understudy/executor"
)

// Replay makes a container's view what the tree would be once ops are committed.
func (s *Store) Replay(ctx context.Context, ops Ops, in executor.Files) error {
	for _, op := range slices.Backward(ops) {
		if op.Old.Type == executor.Absent || hasContent(op.Old) && op.New.Type != executor.Absent {
			continue
		}
		if op.IsFolder() { // as in a commit, a folder that holds other files stays
			if others, _ := in.ReadDir(ctx, op.Abs()); len(others) > 0 {
				continue
			}
		}
		if err := in.Remove(ctx, op.Abs()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("apply the change in the container: %w", err)
		}
	}
	for _, op := range ops {
		if op.New.Type == executor.Absent {
			continue
		}
		content, err := s.Content(ctx, op.New)
		if err == nil {
			err = in.Put(ctx, op.Abs(), op.New.Type, op.New.Mode, bytes.NewReader(content))
		}
		if err != nil {
			return fmt.Errorf("apply the change in the container: %w", err)
		}
	}
	return nil
}
