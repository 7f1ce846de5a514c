package reading

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/sandbox"
	"understudy/internal/sys/fault"
)

// Sources says what to read.
type Sources struct {
	Text  string
	Paths []string // a folder stands for the files in it
	Glob  string
	On    string // a change to read with
}

// Input is the documents of a call, those that cannot be read included.
type Input struct {
	Docs     []*Document
	Warnings []string

	session *sandbox.Session
	room    int64
}

// callReads is how many times limits.max_read_bytes and limits.max_glob_matches one call may read.
const callReads = 4

// load opens a container only if there are files.
func (r *Reader) load(ctx context.Context, call Call, from Sources) (*Input, error) {
	if len(from.Paths) == 0 && from.Glob == "" {
		if from.Text == "" {
			return nil, errors.New("there is nothing to read; give text, path, paths or glob")
		}
		return Load(ctx, nil, from)
	}
	session, err := r.sandbox.OpenOn(ctx, call.Scope, "", from.On)
	if err != nil {
		return nil, err
	}
	defer session.End()
	return Load(ctx, session, from)
}

func (r *Reader) loadMatches(ctx context.Context, call Call, glob, on string, maxFiles int) (in *Input, matched sandbox.Matched, err error) {
	session, err := r.sandbox.OpenOn(ctx, call.Scope, "", on)
	if err != nil {
		return nil, matched, err
	}
	defer session.End()
	if matched, err = session.MapFiles(ctx, glob, maxFiles); err == nil {
		in, err = Load(ctx, session, Sources{Paths: matched.Paths})
	}
	return in, matched, err
}

// Load reads files through a container, whose mask hides all that is denied. It fails only if nothing can be read.
func Load(ctx context.Context, session *sandbox.Session, from Sources) (*Input, error) {
	in := &Input{session: session}
	if from.Text != "" {
		in.Docs = append(in.Docs, NewDocument(InlineText, from.Text))
	}
	if session != nil {
		limits := session.Config.Limits
		if len(from.Paths) > limits.MaxGlobMatches {
			return nil, fault.OverLimit.Errorf("paths has %d items, past the limit of %d (limits.max_glob_matches)", len(from.Paths), limits.MaxGlobMatches)
		}
		in.room = callReads * int64(limits.MaxReadBytes)
		for _, path := range from.Paths {
			if in.addPath(ctx, path); len(in.Docs) > callReads*limits.MaxGlobMatches {
				return nil, fault.OverLimit.Errorf("paths comes to more than %d files, past the limit of %d times limits.max_glob_matches", callReads*limits.MaxGlobMatches, callReads)
			}
		}
		if from.Glob != "" {
			in.addGlob(ctx, from.Glob)
		}
	}
	if len(in.Docs) > 0 && len(in.good()) == 0 {
		return nil, allFailed(in.Docs, func(d *Document) error { return d.Err })
	}
	return in, ctx.Err()
}

func (in *Input) good() []*Document {
	return slices.DeleteFunc(slices.Clone(in.Docs), func(d *Document) bool { return d.Err != nil })
}

// Unread says which sources have something that the model will not see. An empty file has not, nor has a picture in a folder.
func (in *Input) Unread() error {
	missed := slices.DeleteFunc(slices.Clone(in.Docs), func(d *Document) bool {
		return d.Err == nil || errors.Is(d.Err, errEmpty) || d.matched && errors.Is(d.Err, sandbox.ErrBinary)
	})
	if len(missed) == 0 {
		return nil
	}
	return fmt.Errorf("nothing was staged, since a source could not be read: %w", allFailed(missed, func(d *Document) error { return d.Err }))
}

var errEmpty = errors.New("is empty")

// allFailed names the first few causes.
func allFailed[T any](items []T, cause func(T) error) error {
	var causes []error
	for _, item := range items {
		if err := cause(item); !slices.ContainsFunc(causes, func(other error) bool { return other.Error() == err.Error() }) {
			causes = append(causes, err)
		}
	}
	if len(causes) > 5 {
		causes = append(causes[:5], fmt.Errorf("and %d more", len(causes)-5))
	}
	return errors.Join(causes...)
}

func (in *Input) fail(source string, err error) {
	in.Docs = append(in.Docs, &Document{Source: source, Err: err})
}

func (in *Input) addPath(ctx context.Context, name string) {
	if strings.TrimSpace(name) == "" {
		in.fail(name, errors.New("a path is empty"))
		return
	}
	path, kind, err := in.session.Resolve(ctx, name)
	switch {
	case err != nil:
		in.fail(name, err)
	case kind == executor.Dir:
		in.addGlob(ctx, sandbox.Literal(filepath.ToSlash(path))+"/**")
	case kind == executor.Absent && strings.ContainsAny(name, "*?"):
		in.addGlob(ctx, name)
	default:
		in.addFile(ctx, path)
	}
}

func (in *Input) addGlob(ctx context.Context, glob string) {
	paths, note, err := in.session.Glob(ctx, glob)
	if err != nil {
		in.fail(glob, err)
	} else if note != "" {
		in.Warnings = append(in.Warnings, note)
	}
	before := len(in.Docs)
	for _, path := range paths {
		in.addFile(ctx, path)
	}
	for _, d := range in.Docs[before:] {
		d.matched = true
	}
}

func (in *Input) addFile(ctx context.Context, path string) {
	if slices.ContainsFunc(in.Docs, func(d *Document) bool { return d.Source == path }) {
		return
	}
	if in.room <= 0 {
		in.fail(path, fmt.Errorf("%s was not read: the files before it come to %d times limits.max_read_bytes; give it in another call", path, callReads))
		return
	}
	content, size, err := in.session.ReadText(ctx, path)
	if in.room -= size; err != nil {
		in.fail(path, err)
		return
	}
	d := NewDocument(filepath.ToSlash(in.session.Show(path)), content)
	d.Source, d.bytes = path, size
	in.Docs = append(in.Docs, d)
}
