package state

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/moby/sys/atomicwriter"
)

// Token returns the secret that clients of the HTTP server must send. The first call makes it, and only its owner may read it.
func (db *DB) Token(ctx context.Context) (string, error) {
	unlock, err := db.Lock(ctx, "token", "the making of a token")
	if err != nil {
		return "", err
	}
	defer unlock()
	path := db.Path("http-token")
	saved, err := os.ReadFile(path)
	if token := strings.TrimSpace(string(saved)); token != "" {
		return token, os.Chmod(path, 0o600)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("read the token: %w", err)
	}
	var secret [32]byte
	_, _ = rand.Read(secret[:]) // it never fails
	token := hex.EncodeToString(secret[:])
	if err := atomicwriter.WriteFile(path, []byte(token+"\n"), 0o600); err != nil {
		return "", fmt.Errorf("save the token: %w", err)
	}
	return token, nil
}
