package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/docker/go-units"

	"understudy/internal/config"
	"understudy/internal/text"
)

// Status describes a provider in a few lines: its models and, of an Ollama, how much of each loaded one is on the GPU.
func Status(ctx context.Context, p Provider) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, 5*time.Second, errors.New("no answer within 5 s"))
	defer cancel()
	if p = p.native(ctx); p.Type != config.Ollama {
		names, err := compatibleNames(ctx, p)
		return fmt.Sprintf("The server at %s is up.\nModels: %s", p.URL().Redacted(), listOf(names)), err
	}
	m, err := newOllama(p)
	if err != nil {
		return "", err
	}
	version, err := m.client.Version(ctx)
	if err != nil {
		return "", m.explain(ctx, "", err)
	}
	installed, listErr := m.client.List(ctx)
	running, err := m.client.ListRunning(ctx)
	if err = cmp.Or(listErr, err); err != nil {
		return "", m.explain(ctx, "", err)
	}
	var have, loaded []string
	for _, one := range installed.Models {
		have = append(have, fmt.Sprintf("%s (%s)", one.Name, units.HumanSizeWithPrecision(float64(one.Size), 3)))
	}
	for _, one := range running.Models {
		loaded = append(loaded, fmt.Sprintf("%s (%d%% on GPU)", one.Name, one.SizeVRAM*100/max(one.Size, 1)))
	}
	return fmt.Sprintf("Ollama %s at %s is up.\nInstalled: %s\nLoaded: %s", text.OneLine(version), p.URL().Redacted(), listOf(have), listOf(loaded)), nil
}

func listOf(names []string) string { return cmp.Or(text.OneLine(strings.Join(names, ", ")), "none") }
