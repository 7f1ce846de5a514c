package engine

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/volume"

	"understudy/images"
)

// recipeLabel holds the digest of the Dockerfile that an image was built from.
const recipeLabel = "understudy.recipe"

func recipe(i images.Image) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(i.Dockerfile))) }

// Labelled matches what carries a label, given as NAME or NAME=VALUE.
func Labelled(label string) filters.Args { return filters.NewArgs(filters.Arg("label", label)) }

// ImageStatus is one of understudy's images on an engine.
type ImageStatus struct {
	Name   string `json:"name"`
	Tag    string `json:"tag"`
	Holds  string `json:"holds"`
	Status string `json:"status"` // absent, built or outdated
	Bytes  int64  `json:"bytes,omitempty"`
}

// Images lists every image that understudy defines.
func (e *Engine) Images(ctx context.Context) (list []ImageStatus, err error) {
	for _, i := range images.All() {
		status := ImageStatus{Name: i.Name, Tag: i.Tag(), Holds: i.Holds, Status: "absent"}
		if found, err := e.ImageInspect(ctx, i.Tag()); err == nil {
			if status.Status, status.Bytes = "outdated", found.Size; found.Config != nil && found.Config.Labels[recipeLabel] == recipe(i) {
				status.Status = "built"
			}
		} else if !errdefs.IsNotFound(err) {
			return nil, e.Explain(err)
		}
		list = append(list, status)
	}
	return list, nil
}

// BuildOptions adapts a build to where it runs.
type BuildOptions struct {
	Args     map[string]*string // build arguments, such as BASE
	Network  string             // for its RUN steps; empty: the engine's default
	Progress func(text string)
}

// Build builds an image, and tags it.
func (e *Engine) Build(ctx context.Context, i images.Image, opts BuildOptions) error {
	var buildContext bytes.Buffer
	archive := tar.NewWriter(&buildContext)
	headerErr := archive.WriteHeader(&tar.Header{Name: "Dockerfile", Mode: 0o644, Size: int64(len(i.Dockerfile))})
	_, writeErr := io.WriteString(archive, i.Dockerfile)
	if err := errors.Join(headerErr, writeErr, archive.Close()); err != nil {
		return err
	}
	built, err := e.ImageBuild(ctx, &buildContext, build.ImageBuildOptions{
		Tags: []string{i.Tag()}, BuildArgs: opts.Args, NetworkMode: opts.Network,
		Labels: map[string]string{recipeLabel: recipe(i)}, Remove: true, ForceRemove: true,
	})
	if err == nil {
		err = Follow(built.Body, opts.Progress)
	}
	if err != nil {
		return fmt.Errorf("%s was not built; --base names another image to start from, and --network another network (%w)", i.Tag(), e.Explain(err))
	}
	return nil
}

// Follow reads and closes the stream of a build or an import, which reports a failure in its body.
func Follow(stream io.ReadCloser, progress func(text string)) error {
	defer stream.Close()
	for messages := json.NewDecoder(stream); ; {
		var m struct{ Stream, Status, ID, Progress, Error string }
		switch err := messages.Decode(&m); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case m.Error != "":
			return errors.New(m.Error)
		case m.Status != "" && m.Progress == "": // a layer's steps, without their bars
			progress(strings.TrimSpace(m.ID+" "+m.Status) + "\n")
		default:
			progress(m.Stream)
		}
	}
}

// Pruned counts what Prune removed.
type Pruned struct {
	Images     int `json:"images"`
	Containers int `json:"containers"`
	Volumes    int `json:"volumes"`
	InUse      int `json:"in_use"` // derived images that were kept
}

// orphanAge is when a container that does not run, or a volume that none uses, can belong to no live call.
const orphanAge = time.Hour

// Prune removes the derived images that no container uses, and what calls left
// that no server remembers. With all, it also removes the built images.
func (e *Engine) Prune(ctx context.Context, all bool) (done Pruned, err error) {
	containers, err := e.ContainerList(ctx, container.ListOptions{All: true, Filters: Labelled(CallLabel)})
	if err != nil {
		return done, e.Explain(err)
	}
	for _, c := range containers {
		if c.State != container.StateRunning && time.Since(time.Unix(c.Created, 0)) > orphanAge &&
			e.ContainerRemove(ctx, c.ID, container.RemoveOptions{RemoveVolumes: true}) == nil {
			done.Containers++
		}
	}
	volumes, err := e.VolumeList(ctx, volume.ListOptions{Filters: Labelled(CallLabel)})
	if err != nil {
		return done, e.Explain(err)
	}
	for _, v := range volumes.Volumes { // the engine refuses one that is in use
		if made, err := time.Parse(time.RFC3339, v.CreatedAt); err == nil && time.Since(made) > orphanAge && e.VolumeRemove(ctx, v.Name, false) == nil {
			done.Volumes++
		}
	}
	if done.Images, err = e.PruneLayers(ctx, 0); err != nil {
		return done, err
	}
	kept, err := e.ImageList(ctx, image.ListOptions{Filters: Labelled(LayerLabel)})
	if done.InUse = len(kept); err != nil || !all {
		return done, err
	}
	for _, i := range images.All() {
		if _, err := e.ImageRemove(ctx, i.Tag(), image.RemoveOptions{PruneChildren: true}); err == nil {
			done.Images++
		} else if !errdefs.IsNotFound(err) {
			return done, fmt.Errorf("%s was not removed; stop the servers that use it (%w)", i.Tag(), err)
		}
	}
	return done, nil
}

// PruneLayers removes the derived images that are older than age and that no container uses.
func (e *Engine) PruneLayers(ctx context.Context, age time.Duration) (removed int, err error) {
	which := Labelled(LayerLabel)
	if which.Add("dangling", "false"); age > 0 {
		which.Add("until", age.String())
	}
	report, err := e.ImagesPrune(ctx, which)
	if err != nil {
		return 0, e.Explain(err)
	}
	for _, item := range report.ImagesDeleted {
		if item.Untagged != "" {
			removed++
		}
	}
	return removed, nil
}
