// Package cache keeps what a project's builds wrote to their caches, for its later containers.
//
// Each cache is a stack of layers that never change, so a running container is not disturbed by the next one's.
// A layer holds only folders, files and links, at their whole paths. It hides nothing of the host's own cache.
package cache

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"understudy/executor/internal/shelf"
)

// Kind is how a tool treats a cache.
type Kind int

const (
	// Pure is a cache whose files are named for their content, and that a tool can do without.
	Pure Kind = iota
	// Store holds packages that were fetched.
	Store
	// Build is judged by its files' times against those of the sources, as Cargo's target folder is.
	Build
)

// Place is where a cache is in a container.
type Place struct {
	Path string
	Kind Kind
}

// Stack is the layers of one cache, topmost first.
type Stack struct {
	Place
	Apart bool // see executor.FillsApart
	// Under stands for what the layers lay on when they were written. They are good only while that is the same.
	Under  string
	Built  Span // the life of the last container that added to it
	Layers []Layer
}

// Span is two times, in nanoseconds since 1970.
type Span struct{ Began, Ended int64 }

// manifest lists the caches of one project.
type manifest struct {
	Project string
	Stacks  []Stack
}

func (m manifest) bytes() (total int64) {
	for _, s := range m.Stacks {
		total += s.bytes()
	}
	return total
}

func (s Stack) bytes() (total int64) {
	for _, l := range s.Layers {
		total += l.Bytes
	}
	return total
}

// Project is one project's caches. The zero Project has none, and keeps none.
type Project struct {
	Shelf shelf.Shelf
	Path  string
	// Terms differs wherever a cache may hold what a container is not to have.
	Terms                   string
	MaxBytes, MaxBytesOfAll int64
}

const (
	prefix       = "cache-"
	manifestName = "manifest"
)

func (p Project) name() string { return prefix + shelf.Key(p.Path, p.Terms) }

// Stacks returns those whose layers are all there, and notes their use.
func (p Project) Stacks() []Stack {
	if p.Shelf == "" || !shelf.Touch(p.Shelf.Path(p.name())) {
		return nil
	}
	return slices.DeleteFunc(read(p.Shelf.Path(p.name())).Stacks, func(s Stack) bool {
		return slices.ContainsFunc(s.Layers, func(l Layer) bool { return !shelf.Touch(l.Dir) })
	})
}

// read gives nothing for a manifest that is absent or damaged.
func read(dir string) (m manifest) {
	content, _ := os.ReadFile(filepath.Join(dir, manifestName))
	decoding, _ := cbor.DecOptions{ByteStringToString: cbor.ByteStringToStringAllowed}.DecMode() // they are valid
	if decoding.Unmarshal(content, &m) != nil {
		return manifest{}
	}
	for _, s := range m.Stacks {
		for i, l := range s.Layers { // the state folder may have moved
			s.Layers[i].Dir = filepath.Join(filepath.Dir(dir), filepath.Base(l.Dir))
		}
	}
	return m
}

// lockTime bounds the wait for another process that is keeping a cache of the same project.
const lockTime = 30 * time.Second

// update edits the manifest, and then removes the layers that it no longer has.
func (p Project) update(edit func(m *manifest) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), lockTime)
	defer cancel()
	dir, unlock, err := p.Shelf.Lock(ctx, p.name())
	if err != nil {
		return err
	}
	defer unlock()
	m := read(dir)
	m.Project = p.Path
	defer func() { dropUnlisted(p.Shelf, p.name()) }()
	if err := edit(&m); err != nil {
		return err
	}
	encoding, _ := cbor.EncOptions{String: cbor.StringToByteString}.EncMode() // they are valid
	return shelf.WriteWhole(filepath.Join(dir, manifestName), 0o600, func(w io.Writer) error { return encoding.NewEncoder(w).Encode(m) })
}

// dropUnlisted spares a layer that a container holds, until the next time.
func dropUnlisted(on shelf.Shelf, name string) {
	listed := map[string]bool{}
	for _, s := range read(on.Path(name)).Stacks {
		for _, l := range s.Layers {
			listed[filepath.Base(l.Dir)] = true
		}
	}
	on.Drop(name+"-", func(layer string) bool { return !listed[layer] })
}

// Drop forgets the stacks that have one of these layers.
func (p Project) Drop(damaged []Layer) error {
	p.forgetWarmUps()
	return p.update(func(m *manifest) error {
		m.Stacks = slices.DeleteFunc(m.Stacks, func(s Stack) bool {
			return slices.ContainsFunc(s.Layers, func(l Layer) bool { return slices.Contains(damaged, l) })
		})
		return nil
	})
}
