package state

import (
	"bytes"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// A small blob is a row, so that a change of many files costs one sync, not one each.
	maxInlineBytes = 256 << 10
	maxBatchBytes  = 4 << 20
)

// Digest reads content and returns the name that it has as a blob.
func Digest(content io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.CopyBuffer(hash, struct{ io.Reader }{content}, make([]byte, 4<<10))
	return hex.EncodeToString(hash.Sum(nil)), err
}

// BlobWriter stores blobs. They can be read once Flush has returned.
type BlobWriter struct {
	ctx     context.Context
	db      *DB
	pending map[string]*bytes.Buffer // nil for one that is in a file
	size    int
	saved   []string       // the digests of the earlier batches
	writing errgroup.Group // one batch at a time, while the next is gathered
}

// NewBlobWriter returns a writer for one goroutine.
func (db *DB) NewBlobWriter(ctx context.Context) *BlobWriter {
	return &BlobWriter{ctx: ctx, db: db, pending: map[string]*bytes.Buffer{}}
}

// Save stores content and returns its digest.
func (w *BlobWriter) Save(content io.Reader) (digest string, err error) {
	head := new(bytes.Buffer)
	if _, err := head.ReadFrom(io.LimitReader(content, maxInlineBytes+1)); err != nil {
		return "", err
	}
	if head.Len() > maxInlineBytes {
		if digest, err = w.saveFile(io.MultiReader(head, content)); err == nil {
			w.pending[digest] = nil
		}
		return digest, err
	}
	sum := sha256.Sum256(head.Bytes())
	digest = hex.EncodeToString(sum[:])
	w.pending[digest] = head
	if w.size += head.Cap(); w.size > maxBatchBytes {
		err = w.startBatch()
	}
	return digest, err
}

// Has reports whether a blob is stored, and whole.
func (w *BlobWriter) Has(digest string) bool {
	_, err := w.db.ReadBlob(w.ctx, digest)
	return err == nil
}

func (w *BlobWriter) saveFile(content io.Reader) (string, error) {
	hash := sha256.New()
	temp, err := w.db.WriteTemp("blobs", func(f *os.File) error {
		_, err := io.Copy(io.MultiWriter(f, hash), content)
		return errors.Join(err, f.Sync())
	})
	if err != nil {
		return "", err
	}
	digest := hex.EncodeToString(hash.Sum(nil))
	return digest, os.Rename(temp, w.db.Path("blobs", digest))
}

// WriteTemp fills a new file in a folder of the state, for the caller to rename.
func (db *DB) WriteTemp(folder string, fill func(*os.File) error) (path string, err error) {
	if err := os.MkdirAll(db.Path(folder), 0o700); err != nil {
		return "", err
	}
	f, err := os.CreateTemp(db.Path(folder), "partial-")
	if err != nil {
		return "", err
	}
	if err := errors.Join(fill(f), f.Close()); err != nil {
		return "", errors.Join(db.explain(err), os.Remove(f.Name()))
	}
	return f.Name(), nil
}

// Flush records the blobs saved so far.
func (w *BlobWriter) Flush() error {
	if err := w.startBatch(); err != nil {
		return err
	}
	return w.writing.Wait()
}

// Abandon returns the digests of all that was saved, once nothing more is being written.
func (w *BlobWriter) Abandon() []string {
	_ = w.writing.Wait()
	return slices.AppendSeq(w.saved, maps.Keys(w.pending))
}

func (w *BlobWriter) startBatch() error {
	if err := w.writing.Wait(); err != nil || len(w.pending) == 0 {
		return err
	}
	batch := w.pending
	w.saved = slices.AppendSeq(w.saved, maps.Keys(batch))
	w.pending, w.size = map[string]*bytes.Buffer{}, 0
	w.writing.Go(func() error { return w.write(batch) })
	return nil
}

func (w *BlobWriter) write(batch map[string]*bytes.Buffer) error {
	return w.db.Write(w.ctx, func(tx *sql.Tx) error {
		insert, err := tx.PrepareContext(w.ctx, `INSERT INTO blobs VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET used_at = excluded.used_at, content = excluded.content`)
		if err != nil {
			return err
		}
		defer insert.Close()
		now := time.Now().UnixMilli()
		for digest, buf := range batch {
			var content []byte
			if buf != nil {
				content = buf.Bytes()
			}
			if _, err := insert.ExecContext(w.ctx, digest, now, buf == nil, content); err != nil {
				return err
			}
		}
		return nil
	})
}

// ReadBlob returns a blob, once it has checked it against its digest.
func (db *DB) ReadBlob(ctx context.Context, digest string) ([]byte, error) {
	var (
		inFile  bool
		content []byte
	)
	err := db.readBlob.QueryRowContext(ctx, digest).Scan(&inFile, &content)
	if err == nil && inFile {
		content, err = os.ReadFile(db.Path("blobs", digest))
	}
	if sum := sha256.Sum256(content); err == nil && hex.EncodeToString(sum[:]) != digest {
		err = errors.New("it does not match its digest")
	}
	if errors.Is(err, sql.ErrNoRows) {
		err = errors.New("the database does not list it")
	}
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, fmt.Errorf("stored content %.12s is missing or damaged in %s: %w", digest, db.dir, err)
	}
	return content, nil
}

const unneeded = `used_at < ?1 AND digest NOT IN (SELECT old_digest FROM ops UNION SELECT new_digest FROM ops UNION SELECT listing FROM changes)`

// CollectBlobs deletes the blobs that no op or change names and that were last saved before cutoff.
func (db *DB) CollectBlobs(ctx context.Context, cutoff time.Time) error {
	if _, err := db.ExecContext(ctx, `DELETE FROM blobs WHERE `+unneeded, cutoff.UnixMilli()); err != nil {
		return err
	}
	return db.RemoveOlder("blobs", cutoff, func(digest string) bool { return db.mayList(ctx, digest) })
}

// DropBlobs is CollectBlobs for only some.
func (db *DB) DropBlobs(ctx context.Context, digests []string, cutoff time.Time) error {
	list, _ := json.Marshal(digests) // they are strings
	if _, err := db.ExecContext(ctx, `DELETE FROM blobs WHERE digest IN (SELECT value FROM json_each(?2)) AND `+unneeded, cutoff.UnixMilli(), string(list)); err != nil {
		return err
	}
	return db.RemoveOlder("blobs", cutoff, func(digest string) bool { return !slices.Contains(digests, digest) || db.mayList(ctx, digest) })
}

func (db *DB) mayList(ctx context.Context, digest string) bool {
	return !errors.Is(db.QueryRowContext(ctx, `SELECT 1 FROM blobs WHERE digest = ?`, digest).Scan(new(int)), sql.ErrNoRows)
}
