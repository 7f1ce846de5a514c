package change

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"understudy/internal/state"
)

// blobGrace spares content that is saved, and whose ops are yet to be.
const blobGrace = time.Hour

// Collect deletes expired changes, old commits and patches, and the content that nothing needs.
func (s *Store) Collect(ctx context.Context, before state.Cutoff) error {
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	now := time.Now()
	err = s.db.Write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM ops WHERE owner IN (SELECT id FROM changes WHERE expires_at <= ?1
				UNION ALL SELECT id FROM commits WHERE phase = 'done' AND committed_at < ?2);
			DELETE FROM commits WHERE phase = 'done' AND committed_at < ?2;
			DELETE FROM changes WHERE expires_at <= ?1`, now.UnixMilli(), before.Commits.UnixMilli())
		return err
	})
	return errors.Join(err, s.db.CollectBlobs(ctx, now.Add(-min(blobGrace, s.ttl))), s.db.RemoveOlder("patches", before.Work, nil))
}
