package docker

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"

	"understudy/executor/engine"
	"understudy/executor/internal/core"
	"understudy/executor/internal/host"
)

// A container's image is derived in steps, each tagged with a hash of what went
// into it: the user's image or none, the guest, a skeleton of links and folders
// and, on a remote engine, snapshots of the copy, which take over the skeleton's tag.
const (
	kindGuest    = "guest"
	kindSkeleton = "skeleton"
	kindSnapshot = "snapshot"

	layerLife = 7 * 24 * time.Hour
	maxLayers = 100 // an engine stacks at most 125
)

// Labels of a skeleton, which its snapshots inherit.
const (
	weekLabel = "understudy.week"
	denyLabel = "understudy.deny"
)

func layerLabel(kind string) string { return engine.LayerLabel + "=" + kind }

// derived is an image that a container can start from.
type derived struct {
	tag, id  string
	snapshot bool
	labels   map[string]string
}

func tagFor(kind string, parts ...string) string {
	return fmt.Sprintf("understudy-%s:%.16x", kind, sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func (r *runtime) find(ctx context.Context, tag string) (_ derived, found bool, err error) {
	about, err := r.engine.ImageInspect(ctx, tag)
	if errdefs.IsNotFound(err) {
		return derived{tag: tag}, false, nil
	} else if err != nil {
		return derived{}, false, err
	}
	d := derived{tag: tag, id: about.ID}
	if about.Config != nil {
		d.labels, d.snapshot = about.Config.Labels, about.Config.Labels[engine.LayerLabel] == kindSnapshot
	}
	return d, !d.snapshot || len(about.RootFS.Layers) < maxLayers, nil
}

// withGuest returns base, which may be empty, with the guest in it.
func (r *runtime) withGuest(ctx context.Context, call, base string) (derived, error) {
	d, found, err := r.find(ctx, tagFor(kindGuest, base, r.guest.digest))
	if found || err != nil {
		return d, err
	}
	content, w := io.Pipe()
	defer content.Close()
	go func() { _ = w.CloseWithError(r.guest.write(tar.NewWriter(w))) }()
	if base != "" {
		return r.extend(ctx, call, base, "0:0", content, d.tag, layerLabel(kindGuest))
	}
	stream, err := r.engine.ImageImport(ctx, image.ImportSource{Source: content, SourceName: "-"}, d.tag,
		image.ImportOptions{Changes: []string{"LABEL " + layerLabel(kindGuest)}})
	if err != nil {
		return d, err
	}
	d.id = d.tag
	return d, engine.Follow(stream, func(string) {})
}

// withSkeleton returns the blueprint's image with the guest and a skeleton, whose entries are the user's.
// A snapshot's layers keep every file that it ever held, so it is dropped each week, and when the deny rules change.
func (r *runtime) withSkeleton(ctx context.Context, b core.Blueprint, user string, skeleton []byte) (derived, error) {
	if err := r.deriving.Acquire(ctx, 1); err != nil {
		return derived{}, err
	}
	defer r.deriving.Release(1)
	base := cmp.Or(b.Image, &host.Image{}).ID
	week, deny := fmt.Sprint(time.Now().Truncate(layerLife).Unix()), fmt.Sprintf("%.16x", sha256.Sum256([]byte(b.DenyKey)))
	d, found, err := r.find(ctx, tagFor("layer", base, r.guest.digest, user, string(skeleton)))
	if err != nil || found && (!b.Remote || d.labels[weekLabel] == week && d.labels[denyLabel] == deny) {
		return d, err
	}
	if d.id != "" { // if a container still uses it, it goes by its age
		_, _ = r.engine.ImageRemove(ctx, d.id, image.RemoveOptions{PruneChildren: true})
	}
	_, _ = r.engine.PruneLayers(ctx, layerLife) // the next new image tries again
	parent, err := r.withGuest(ctx, b.Scratch.ID(), base)
	if err != nil {
		return parent, err
	}
	return r.extend(ctx, b.Scratch.ID(), parent.id, user, bytes.NewReader(skeleton), d.tag, layerLabel(kindSkeleton), weekLabel+"="+week, denyLabel+"="+deny)
}

var overwrite = container.CopyToContainerOptions{AllowOverwriteDirWithFile: true}

// extend adds an archive to an image, in a container that never starts. Podman gives the entries to user, whatever they say.
func (r *runtime) extend(ctx context.Context, call, parent, user string, archive io.Reader, tag string, labels ...string) (derived, error) {
	ctx, end := toTheEnd(ctx)
	defer end()
	made, err := r.engine.ContainerCreate(ctx,
		&container.Config{Image: parent, User: user, Entrypoint: r.guest.argv, Labels: map[string]string{engine.CallLabel: call}},
		&container.HostConfig{NetworkMode: "none"}, nil, nil, "")
	if err != nil {
		return derived{}, err
	}
	d := derived{tag: tag}
	if err = r.engine.CopyToContainer(ctx, made.ID, "/", archive, overwrite); err == nil {
		d.id, err = r.commit(ctx, made.ID, tag, labels...)
	}
	return d, errors.Join(err, r.engine.ContainerRemove(ctx, made.ID, container.RemoveOptions{RemoveVolumes: true}))
}

func (r *runtime) commit(ctx context.Context, containerID, tag string, labels ...string) (imageID string, err error) {
	opts := container.CommitOptions{Reference: tag, Config: &container.Config{}} // Podman wants one
	for _, label := range labels {
		opts.Changes = append(opts.Changes, "LABEL "+label)
	}
	done, err := r.engine.ContainerCommit(ctx, containerID, opts)
	return done.ID, err
}
