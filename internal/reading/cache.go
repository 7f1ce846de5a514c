package reading

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"understudy/internal/model"
	"understudy/internal/state"
)

const cacheFolder = "replies"

// cache holds a file for each reply, named for all that led to it. One that is lost or torn is asked for again.
type cache struct{ db *state.DB }

type reply struct {
	Content string `json:"content"`
	CutOff  bool   `json:"cut_off"`
}

// path is empty for a model that cannot be told from the next.
func (c cache) path(info model.Info, req model.Request) string {
	if info.Key == "" {
		return ""
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %d", info.Key, req.Format, req.MaxTokens)
	for _, msg := range req.Messages {
		fmt.Fprintf(hash, " %s %d %s", msg.Role, len(msg.Content), msg.Content)
	}
	return c.db.Path(cacheFolder, fmt.Sprintf("%x", hash.Sum(nil)))
}

func (cache) get(path string) (r reply, ok bool) {
	data, err := os.ReadFile(path)
	return r, err == nil && json.Unmarshal(data, &r) == nil
}

func (cache) put(path string, r reply) {
	if path == "" {
		return
	}
	data, _ := json.Marshal(r) // it is text
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = os.WriteFile(path, data, 0o600)
	}
	if err != nil {
		slog.Warn("a reply was not cached", "cause", err)
	}
}

// Collect deletes old replies.
func (r *Reader) Collect(_ context.Context, before state.Cutoff) error {
	return r.cache.db.RemoveOlder(cacheFolder, before.Work, nil)
}
