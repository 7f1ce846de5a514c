package docker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/volume"

	"understudy/executor/internal/core"
)

// nameVolumes makes the overlays ahead. Podman would drop their options from a container's description, and mount empty volumes.
func (r *runtime) nameVolumes(ctx context.Context, s core.Scratch, mounts []mount.Mount) error {
	for i := range mounts {
		m, opts := &mounts[i], mounts[i].VolumeOptions
		if opts == nil || opts.DriverConfig == nil {
			continue
		}
		m.Source, m.VolumeOptions = fmt.Sprint(s.ID(), "-", i), &mount.VolumeOptions{NoCopy: true}
		options := opts.DriverConfig.Options
		// Podman sets a new volume's owner, so one that is read-only in the container must be writable outside it.
		if lowers, readOnly := strings.CutSuffix(options["o"], ",ro"); readOnly {
			dir := fmt.Sprint(s.Dir, "/volume", i)
			if err := errors.Join(os.MkdirAll(dir+"/upper", 0o755), os.Mkdir(dir+"/work", 0o700)); err != nil {
				return err
			}
			m.ReadOnly, options["o"] = true, fmt.Sprintf("%s,upperdir=%[2]s/upper,workdir=%[2]s/work", lowers, dir)
		}
		if _, err := r.engine.VolumeCreate(ctx, volume.CreateOptions{Name: m.Source, Driver: "local", DriverOpts: options, Labels: opts.Labels}); err != nil {
			return err
		}
	}
	return nil
}
