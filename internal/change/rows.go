package change

import (
	"context"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"strings"
	"time"

	"understudy/internal/state"
)

type changeRow struct {
	*Change
	folders []string
}

// changeRows returns unexpired changes without their ops. The condition's arguments start at ?2.
func (s *Store) changeRows(ctx context.Context, condition string, args ...any) ([]changeRow, error) {
	return state.Rows(ctx, s.db, func(rows *sql.Rows) (changeRow, error) {
		var (
			c              Change
			created        int64
			folders, bases string
		)
		err := rows.Scan(&c.ID, &created, &c.Source, &c.Summary, &c.Unfinished, &folders, &bases, &c.listing)
		c.CreatedAt, c.Bases = time.UnixMilli(created), splitList(bases)
		return changeRow{&c, splitList(folders)}, err
	}, `SELECT id, created_at, source, summary, unfinished, folders, bases, listing FROM changes
		WHERE created_at > ?1 AND (`+condition+`) ORDER BY rowid DESC`, append([]any{s.expiredUpTo()}, args...)...)
}

// fill reads a change's ops and its verdicts.
func (s *Store) fill(ctx context.Context, c *Change) (err error) {
	if c.Ops, err = s.readOps(ctx, c.ID); err != nil || len(c.Ops) == 0 {
		return err
	}
	c.checked, err = s.readVerdicts(ctx, c)
	return err
}

func (s *Store) readOps(ctx context.Context, owner string) (Ops, error) {
	return state.Rows(ctx, s.db, func(rows *sql.Rows) (op Op, err error) {
		var before, after []byte
		err = rows.Scan(&op.seq, &op.ID, &op.Root, &op.Path,
			&op.Old.Type, &op.Old.Mode, &op.Old.Digest, &op.Old.Size,
			&op.New.Type, &op.New.Mode, &op.New.Digest, &op.New.Size, &op.Conflict, &op.Protected, &op.Note, &before, &after, &op.Invited)
		if err == nil {
			op.oldCarried, err = decodeCarried(before)
		}
		if err == nil {
			op.newCarried, err = decodeCarried(after)
		}
		return op, err
	}, `SELECT seq, id, root, path, old_type, old_mode, old_digest, old_size, new_type, new_mode, new_digest, new_size,
		conflict, protected, note, old_carried, new_carried, invited FROM ops WHERE owner = ? ORDER BY seq`, owner)
}

func insertOps(ctx context.Context, tx *sql.Tx, owner string, ops Ops) error {
	if err := noteHomes(ctx, tx, owner, ops); err != nil {
		return err
	}
	return insertRows(ctx, tx, owner, ops)
}

func insertRows(ctx context.Context, tx *sql.Tx, owner string, ops Ops) error {
	return eachOp(ctx, tx, `INSERT INTO ops VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, ops, func(i int, op Op) []any {
		return []any{owner, i, op.ID, op.Root, op.Path,
			string(op.Old.Type), int64(op.Old.Mode), op.Old.Digest, op.Old.Size,
			string(op.New.Type), int64(op.New.Mode), op.New.Digest, op.New.Size, op.Conflict, op.Protected, op.Note,
			op.oldCarried.encode(), op.newCarried.encode(), op.Invited}
	})
}

// unstage takes ops out of a change, and drops the change with its last one.
func unstage(ctx context.Context, tx *sql.Tx, c *Change, ops Ops) error {
	if len(ops) == len(c.Ops) {
		_, err := tx.ExecContext(ctx, `DELETE FROM ops WHERE owner IN (?1, ?2); DELETE FROM changes WHERE id = ?1`, c.ID, c.ID+appliedSuffix)
		return err
	}
	if err := eachOp(ctx, tx, `DELETE FROM ops WHERE owner = ? AND seq = ?`, ops, func(_ int, op Op) []any { return []any{c.ID, op.seq} }); err != nil {
		return err
	}
	var paths []string
	for _, op := range ops {
		paths = append(paths, hex.EncodeToString([]byte(op.Root+"/"+op.Path))) // a name need not be UTF-8
	}
	listed, _ := json.Marshal(paths) // they are strings
	_, err := tx.ExecContext(ctx, `DELETE FROM ops WHERE owner = ? AND lower(hex(root || '/' || path)) IN (SELECT value FROM json_each(?))`, c.ID+appliedSuffix, string(listed))
	return err
}

// restage stores the versions that some ops of a change now have.
func restage(ctx context.Context, tx *sql.Tx, c *Change, ops Ops) error {
	return eachOp(ctx, tx, `UPDATE ops SET old_mode = ?, old_digest = ?, old_size = ?, new_digest = ?, new_size = ? WHERE owner = ? AND seq = ?`, ops, func(_ int, op Op) []any {
		return []any{int64(op.Old.Mode), op.Old.Digest, op.Old.Size, op.New.Digest, op.New.Size, c.ID, op.seq}
	})
}

func eachOp(ctx context.Context, tx *sql.Tx, statement string, ops Ops, args func(int, Op) []any) error {
	prepared, err := tx.PrepareContext(ctx, statement)
	if err != nil {
		return err
	}
	defer prepared.Close()
	for i, op := range ops {
		if _, err := prepared.ExecContext(ctx, args(i, op)...); err != nil {
			return err
		}
	}
	return nil
}

func joinList(items []string) []byte {
	joined := []byte{}
	for _, item := range items {
		joined = append(append(joined, item...), 0)
	}
	return joined
}

func splitList(joined string) []string {
	items := strings.Split(joined, "\x00")
	return items[:len(items)-1]
}
