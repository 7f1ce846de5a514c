package lasting

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"understudy/internal/state"
)

// Home is what a program keeps in its home folder, from one sandbox on a project to the next.
// It is stored as an archive, which is never unpacked on this machine.
type Home struct {
	Name string
	Seed map[string][]byte // files that it is given if it lacks them, by their paths in the folder
}

const (
	homesFolder  = state.Containers + "-homes" // like what containers write, it is no part of the state's size
	maxHomeBytes = 512 << 20
)

func (b *Box) homePath() string {
	project := sha256.Sum256([]byte(b.session.Scope.ShownAbove(b.session.Dir)))
	return b.all.db.Path(homesFolder, fmt.Sprintf("%s-%.8x.tar", b.home.Name, project))
}

func (b *Box) loadHome(ctx context.Context) error {
	if b.home == nil {
		return nil
	}
	saved, err := os.Open(b.homePath())
	if err == nil {
		err = errors.Join(b.container.LoadHome(ctx, saved), saved.Close())
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err != nil {
		return fmt.Errorf("the home folder of %s cannot be restored (%w); to start afresh, remove %s", b.home.Name, err, b.homePath())
	}
	var seed bytes.Buffer
	archive := tar.NewWriter(&seed)
	for name, content := range b.home.Seed {
		headerErr := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(content)), ModTime: time.Now()})
		_, writeErr := archive.Write(content)
		err = errors.Join(err, headerErr, writeErr)
	}
	return errors.Join(err, archive.Close(), b.container.LoadHome(ctx, &seed))
}

func (b *Box) saveHome(ctx context.Context) error {
	if b.home == nil {
		return nil
	}
	temp, err := b.all.db.WriteTemp(homesFolder, func(f *os.File) error {
		return b.container.SaveHome(ctx, f, maxHomeBytes)
	})
	if err == nil {
		err = os.Rename(temp, b.homePath())
	}
	if err != nil {
		return fmt.Errorf("the home folder of %s stays as it was last saved: %w", b.home.Name, err)
	}
	return nil
}
