package change

import (
	"context"
	"database/sql"

	"understudy/internal/state"
	"understudy/internal/sys/inode"
	"understudy/policy"
)

// noteHomes records which folders the ops' roots are.
func noteHomes(ctx context.Context, tx *sql.Tx, owner string, ops Ops) error {
	for i, op := range ops {
		if i > 0 && op.Root == ops[i-1].Root {
			continue
		}
		if identity := inode.Identity(op.Root); identity != "" {
			if _, err := tx.ExecContext(ctx, `INSERT OR IGNORE INTO homes VALUES (?, ?, ?)`, owner, op.Root, identity); err != nil {
				return err
			}
		}
	}
	return nil
}

type home struct{ owner, root string }

// follow brings along the changes and commits of each root that has been renamed.
func (s *Store) follow(ctx context.Context, scope *policy.Scope) error {
	for _, root := range scope.Roots() {
		identity := inode.Identity(root.Path)
		former, err := state.Rows(ctx, s.db, func(rows *sql.Rows) (h home, err error) {
			err = rows.Scan(&h.owner, &h.root)
			return h, err
		}, `SELECT owner, root FROM homes WHERE identity = ? AND root <> ?`, identity, root.Path)
		if err != nil {
			return err
		}
		for _, h := range former {
			if inode.Identity(h.root) == identity { // it is mounted in both places
				continue
			}
			if err := s.db.Write(ctx, func(tx *sql.Tx) error { return h.moveTo(ctx, tx, root.Path) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h home) moveTo(ctx context.Context, tx *sql.Tx, root string) error {
	var folders, path string
	err := tx.QueryRowContext(ctx, `SELECT coalesce((SELECT folders FROM changes WHERE id = ?1), (SELECT folders FROM commits WHERE id = ?1), ''),
		coalesce((SELECT path FROM commits WHERE id = ?1), '') `, h.owner).Scan(&folders, &path)
	if err != nil {
		return err
	}
	moved := splitList(folders)
	for i, folder := range moved {
		moved[i] = policy.Rebase(folder, h.root, root)
	}
	_, err = tx.ExecContext(ctx, `UPDATE ops SET root = ?3 WHERE owner IN (?1, ?6) AND root = ?2;
		UPDATE homes SET root = ?3 WHERE owner = ?1 AND root = ?2;
		UPDATE changes SET folders = ?4 WHERE id = ?1;
		UPDATE commits SET folders = ?4, path = ?5 WHERE id = ?1`,
		h.owner, h.root, root, joinList(moved), policy.Rebase(path, h.root, root), h.owner+appliedSuffix)
	return err
}
