package reading

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
)

// Scanned is the model's replies on one document, one for each part.
type Scanned[T any] struct {
	Replies []T
	Outcome
}

// Scan asks the same of every part of each document, and merges nothing. Each reply keeps to
// format, the schema of T; a document with one that does not has an Error. It fails only if all do.
func Scan[T any](ctx context.Context, r *Reader, call Call, docs []*Document, task string, format json.RawMessage) ([]Scanned[T], error) {
	c, err := r.open(ctx, call, 0.2)
	if err != nil {
		return nil, err
	}
	q, scanned := question{task: task, format: format}, make([]Scanned[T], len(docs))
	outcomes, _, err := c.each(ctx, &Input{Docs: docs}, func(i int, r *reading) error {
		parts, err := r.everyLine(q)
		if err != nil {
			return err
		}
		replies, err := overParts(ctx, r, parts, func(ctx context.Context, p part) (one T, err error) {
			said, cached, err := r.ask(ctx, q.about(p), func(said reply) bool { return json.Valid([]byte(unfenced(said.Content))) })
			if err != nil {
				return one, err
			}
			if r.counted(p, cached); json.Unmarshal([]byte(unfenced(said.Content)), &one) != nil {
				return one, errors.New("the model's reply was cut off, or is not the JSON that was asked for")
			}
			return one, nil
		})
		scanned[i].Replies = slices.Clip(replies)
		return err
	})
	for i, outcome := range outcomes {
		scanned[i].Outcome = outcome
	}
	return scanned, err
}
