package app

import (
	"context"
	"maps"
	"slices"

	"understudy/executor/engine"
	"understudy/images"
	"understudy/internal/sys/fault"
	"understudy/policy"
)

// ImageList is what the Docker engine has of understudy's images.
type ImageList struct {
	Engine string               `json:"engine"`
	Images []engine.ImageStatus `json:"images"`
}

func (a *App) connectEngine(ctx context.Context) (*engine.Engine, error) {
	return engine.Connect(ctx, a.Config().Scope(policy.Operator()))
}

// Images lists them.
func (a *App) Images(ctx context.Context) (ImageList, error) {
	e, err := a.connectEngine(ctx)
	if err != nil {
		return ImageList{}, err
	}
	defer e.Close()
	list, err := e.Images(ctx)
	return ImageList{Engine: e.Host, Images: list}, err
}

// ImageBuild asks for the base image, and for those named.
type ImageBuild struct {
	engine.BuildOptions
	Names []string // or "all"
	Base  string   // what the base image starts from
	Tell  func(tag string)
}

// BuildImages builds them, the base image first.
func (a *App) BuildImages(ctx context.Context, req ImageBuild) error {
	wanted, err := imagesNamed(req.Names)
	if err != nil {
		return err
	}
	e, err := a.connectEngine(ctx)
	if err != nil {
		return err
	}
	defer e.Close()
	have, err := e.Images(ctx)
	if err != nil {
		return err
	}
	keepBase := req.Base == "" && len(wanted) > 1 && have[0].Status != "absent" // it may have been built on another image
	for n, image := range wanted {
		isBase := n == 0
		if isBase && keepBase {
			continue
		}
		opts := req.BuildOptions
		opts.Args = map[string]*string{}
		maps.Copy(opts.Args, req.Args)
		if isBase && req.Base != "" {
			opts.Args["BASE"] = &req.Base
		}
		req.Tell(image.Tag())
		if err := e.Build(ctx, image, opts); err != nil {
			return err
		}
	}
	return nil
}

// imagesNamed starts with the base image.
func imagesNamed(names []string) ([]images.Image, error) {
	wanted := images.All()
	if slices.Contains(names, "all") {
		return wanted, nil
	}
	wanted = wanted[:1]
	for _, name := range names {
		image, ok := images.Find(name)
		if !ok {
			return nil, fault.NotFound.Errorf("understudy defines no image %q; `understudy images list` shows those that it does", name)
		}
		if !slices.Contains(wanted, image) {
			wanted = append(wanted, image)
		}
	}
	return wanted, nil
}

// PruneImages removes what the Docker back end keeps on the engine, and with all what BuildImages made too.
func (a *App) PruneImages(ctx context.Context, all bool) (engine.Pruned, error) {
	e, err := a.connectEngine(ctx)
	if err != nil {
		return engine.Pruned{}, err
	}
	defer e.Close()
	return e.Prune(ctx, all)
}
