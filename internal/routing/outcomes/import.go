package outcomes

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"understudy/executor"
	"understudy/internal/sandbox"
	"understudy/internal/text/lazy"
)

// Imported counts the lines of botte's ledgers.
type Imported struct {
	Imported int      `json:"imported"`
	Known    int      `json:"already_known"`
	Skipped  int      `json:"skipped"`
	Warnings []string `json:"warnings,omitempty"` // why the first few were
}

var (
	recordID  = lazy.Compile(`^qa_[0-9a-f]{12}$`)
	outcomeID = lazy.Compile(`^qo_[0-9a-f]{16}$`)
)

// Import adds the ledgers in the .botte of the session's folder, which stays as it is. A second import adds only what is new.
func (l *Ledger) Import(ctx context.Context, session *sandbox.Session, p Project) (*Imported, error) {
	result, found := &Imported{}, false
	for _, ledger := range []struct {
		name string
		add  func(tx *sql.Tx, p Project, line []byte) (bool, error)
	}{{"quality-trajectories.jsonl", importRecord}, {"quality-outcomes.jsonl", importOutcome}} {
		path, kind, err := session.Resolve(ctx, filepath.Join(session.Dir, ".botte", ledger.name))
		if err != nil {
			return nil, err
		} else if kind == executor.Absent {
			continue
		}
		content, _, err := session.ReadText(ctx, path)
		if found = true; err != nil {
			return nil, err
		}
		err = l.db.Write(ctx, func(tx *sql.Tx) error {
			for i, line := range strings.Split(content, "\n") {
				if strings.TrimSpace(line) != "" {
					isNew, err := ledger.add(tx, p, []byte(line))
					result.count(isNew, err, fmt.Sprintf("%s:%d", ledger.name, i+1))
				}
			}
			return trim(tx, p)
		})
		if err != nil {
			return nil, err
		}
	}
	if !found {
		return nil, fmt.Errorf("%s has no .botte/quality-trajectories.jsonl; give the project that has", session.Dir)
	}
	return result, nil
}

func (r *Imported) count(isNew bool, err error, place string) {
	switch {
	case err != nil:
		if r.Skipped++; r.Skipped <= 5 {
			r.Warnings = append(r.Warnings, place+": "+err.Error())
		}
	case isNew:
		r.Imported++
	default:
		r.Known++
	}
}

func importRecord(tx *sql.Tx, p Project, line []byte) (isNew bool, err error) {
	var r Record
	if json.Unmarshal(line, &r) != nil || r.Schema != recordSchema || !r.Verified || !recordID.MatchString(r.ID) || len(r.Fingerprint) != 64 ||
		r.FeatureVersion != featureVersion || !r.Features.valid() {
		return false, errors.New("it is not a verified record in the form " + recordSchema)
	}
	if r.Claim, err = r.checked(); err != nil {
		return false, err
	}
	return r.insert(tx, p)
}

func importOutcome(tx *sql.Tx, p Project, line []byte) (isNew bool, err error) {
	var o outcome
	if json.Unmarshal(line, &o) != nil || !outcomeID.MatchString(o.ID) || o.Status == "" {
		return false, errors.New("it is not an outcome")
	}
	o.Source, o.Features = "botte:"+o.Source, nil // so that none can pass for the server's own
	return o.insert(tx, p, "")
}
