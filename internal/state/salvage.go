package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
)

// salvage copies the rows that a damaged database still has into a sound one of the same format.
type salvage struct {
	ctx  context.Context
	from *sql.DB
	to   *sql.Tx

	lostVerdicts bool
}

// maxFaults is how many row ids in a row may be unreadable before the rest of a table is given up.
const maxFaults = 20_000

func (s *salvage) copyTables() error {
	tables, err := firstColumn(s.ctx, s.to, `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name <> 'ops'`)
	if err != nil {
		return err
	}
	for _, table := range tables {
		isWhole, err := s.copyTable(table)
		if err != nil {
			return err
		}
		s.lostVerdicts = s.lostVerdicts || table == "verdicts" && !isWhole
	}
	owners, err := firstColumn(s.ctx, s.to, `SELECT id FROM changes UNION ALL SELECT id FROM commits`)
	for _, owner := range owners {
		err = errors.Join(err, s.copyOps(owner))
	}
	return err
}

// copyTable steps over the rows that cannot be read, where they have ids.
func (s *salvage) copyTable(table string) (isWhole bool, err error) {
	if isWhole, err = s.copyRows(table, "NOT INDEXED"); isWhole || err != nil {
		return isWhole, err
	}
	if _, err := s.to.ExecContext(s.ctx, "SELECT rowid FROM "+table+" LIMIT 0"); err != nil {
		return false, nil //nolint:nilerr // its rows have no ids
	}
	for id, faults := 1, 0; faults < maxFaults; id++ {
		var next int
		switch err := s.from.QueryRowContext(s.ctx, "SELECT rowid FROM "+table+" WHERE rowid >= ? LIMIT 1", id).Scan(&next); {
		case errors.Is(err, sql.ErrNoRows):
			return false, nil
		case err != nil, next < id:
			faults++
			continue
		}
		if _, err := s.copyRows(table, "WHERE rowid = ?", next); err != nil {
			return false, err
		}
		id, faults = next, 0
	}
	return false, nil
}

// copyOps leaves an owner with none unless it can have all.
func (s *salvage) copyOps(owner string) error {
	const condition = "WHERE owner >= ?1 AND owner < ?1 || '0'" // those that its container started with have a slash after the id
	isWhole, err := s.copyRows("ops", condition, owner)
	if !isWhole && err == nil {
		_, err = s.to.ExecContext(s.ctx, "DELETE FROM ops "+condition+"; UPDATE commits SET phase = 'lost' WHERE id = ?1", owner)
	}
	return err
}

// copyRows stops at the first row that cannot be read. Its error is the sound database's.
func (s *salvage) copyRows(table, clause string, args ...any) (isWhole bool, err error) {
	rows, err := s.from.QueryContext(s.ctx, "SELECT * FROM "+table+" "+clause, args...)
	if err != nil {
		return false, nil
	}
	defer rows.Close()
	columns, _ := rows.Columns() // it fails only once they are closed
	values, targets := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	insert := fmt.Sprintf("INSERT OR IGNORE INTO %s VALUES (%s?)", table, strings.Repeat("?, ", len(columns)-1))
	for rows.Next() && rows.Scan(targets...) == nil {
		for i, value := range values {
			if blob, isBlob := value.([]byte); isBlob && blob == nil { // which would be written as NULL
				values[i] = []byte{}
			}
		}
		if _, err := s.to.ExecContext(s.ctx, insert, values...); err != nil {
			return false, err
		}
	}
	return rows.Err() == nil, nil
}

// dropWhatIsNotWhole spares an unfinished commit that lacks content, since mending it takes none.
func (s *salvage) dropWhatIsNotWhole(result *Repaired) error {
	const lackContent = `SELECT owner FROM ops WHERE old_digest <> '' AND old_digest NOT IN (SELECT digest FROM blobs)
		OR new_digest <> '' AND new_digest NOT IN (SELECT digest FROM blobs)`
	const count = `SELECT (SELECT count(*) FROM changes), (SELECT count(*) FROM commits)`
	var changes, commits int
	if err := s.to.QueryRowContext(s.ctx, count).Scan(&changes, &commits); err != nil {
		return err
	}
	_, err := s.to.ExecContext(s.ctx, `
		DELETE FROM changes WHERE id IN (`+lackContent+`) OR id NOT IN (SELECT owner FROM ops);
		DELETE FROM commits WHERE phase = 'lost' OR phase = 'done' AND id IN (`+lackContent+`);
		DELETE FROM ops WHERE owner NOT IN (SELECT id FROM changes UNION SELECT id || '/applied' FROM changes UNION SELECT id FROM commits);
		DELETE FROM verdicts WHERE change_id NOT IN (SELECT id FROM changes);
		DELETE FROM work_folders WHERE owner NOT IN (SELECT id FROM commits);
		UPDATE changes SET listing = '' WHERE listing NOT IN (SELECT digest FROM blobs);
		UPDATE changes SET unfinished = 'what its checks found was lost with the damaged state' WHERE ?1 AND unfinished = '';
		DELETE FROM verdicts WHERE ?1`, s.lostVerdicts)
	if err == nil {
		err = s.to.QueryRowContext(s.ctx, count).Scan(&result.Changes, &result.Commits)
	}
	result.LostChanges, result.LostCommits = changes-result.Changes, commits-result.Commits
	return err
}
