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
	"understudy/internal/text"
)

// Sources says what to read.
type Sources struct {
	Text    string
	Paths   []string // each a file, a range of its lines, a folder, or the id of an output or a change
	Glob    string
	On      string // a change to read with
	Given   []Given
	Pattern Pattern
}

// Input is the documents of a call, those that cannot be read included.
type Input struct {
	Docs     []*Document
	Warnings []string

	session   *sandbox.Session
	room      int64
	pick      picker
	unmatched int // files of a glob or a folder in which the pattern matches nothing
}

// callReads is how many times limits.max_read_bytes and limits.max_glob_matches one call may read.
const callReads = 4

// load opens a container only if there are files in the roots.
func (r *Reader) load(ctx context.Context, call Call, from Sources) (*Input, error) {
	in, err := newInput(from)
	if err != nil {
		return nil, err
	}
	for _, g := range from.Given {
		d, lines, err := g.read(call.Scope, r.sandbox.Config().Limits.MaxReadBytes)
		if err != nil {
			in.fail(g.Name, err)
		} else {
			in.add(d, lines)
		}
	}
	if len(from.Paths) == 0 && from.Glob == "" {
		if len(in.Docs) == 0 {
			return nil, errors.New("there is nothing to read; give text, path, paths or glob")
		}
		return in, in.settle(ctx)
	}
	session, err := r.sandbox.OpenOn(ctx, call.Scope, "", from.On)
	if err != nil {
		return nil, err
	}
	defer session.End()
	return in, in.readFiles(ctx, session, from)
}

func (r *Reader) loadMatches(ctx context.Context, call Call, req MapRequest) (in *Input, matched sandbox.Matched, err error) {
	if in, err = newInput(Sources{Pattern: req.Pattern}); err != nil {
		return nil, matched, err
	}
	session, err := r.sandbox.OpenOn(ctx, call.Scope, "", req.On)
	if err != nil {
		return nil, matched, err
	}
	defer session.End()
	if matched, err = session.MapFiles(ctx, req.Files, req.MaxFiles); err != nil {
		return nil, matched, err
	}
	in.enter(session)
	in.addMatches(ctx, matched.Paths)
	in.Warnings = matched.Warnings
	return in, matched, in.settle(ctx)
}

// Load reads files through a container, whose mask hides all that is denied. It fails only if nothing can be read.
func Load(ctx context.Context, session *sandbox.Session, from Sources) (*Input, error) {
	in, err := newInput(from)
	if err != nil || session == nil {
		return in, err
	}
	return in, in.readFiles(ctx, session, from)
}

func newInput(from Sources) (_ *Input, err error) {
	in := &Input{}
	if in.pick, err = from.Pattern.compile(); err == nil && from.Text != "" {
		in.add(NewDocument(InlineText, from.Text), text.Range{})
	}
	return in, err
}

func (in *Input) enter(session *sandbox.Session) {
	in.session, in.room = session, callReads*int64(session.Config.Limits.MaxReadBytes)
}

func (in *Input) readFiles(ctx context.Context, session *sandbox.Session, from Sources) error {
	limits := session.Config.Limits
	if len(from.Paths) > limits.MaxGlobMatches {
		return fault.OverLimit.Errorf("paths has %d items, past the limit of %d (limits.max_glob_matches)", len(from.Paths), limits.MaxGlobMatches)
	}
	in.enter(session)
	for _, path := range from.Paths {
		if in.addPath(ctx, path); len(in.Docs)+in.unmatched > callReads*limits.MaxGlobMatches {
			return fault.OverLimit.Errorf("paths comes to more than %d files, past the limit of %d times limits.max_glob_matches", callReads*limits.MaxGlobMatches, callReads)
		}
	}
	if from.Glob != "" {
		in.addGlob(ctx, from.Glob)
	}
	return in.settle(ctx)
}

// settle fails if there is nothing that can be read.
func (in *Input) settle(ctx context.Context) error {
	var unmatched error
	if in.unmatched > 0 {
		unmatched = fmt.Errorf("in %s, no line matches the pattern", text.Count(in.unmatched, "file"))
		in.Warnings = append(in.Warnings, unmatched.Error())
	}
	if len(in.good()) == 0 {
		return errors.Join(unmatched, allFailed(in.Docs, func(d *Document) error { return d.Err }), ctx.Err())
	}
	return ctx.Err()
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

// add takes of a document what the range and the pattern pick.
func (in *Input) add(d *Document, lines text.Range) {
	if d.Err == nil {
		d.Err = d.narrow(lines, in.pick)
	}
	d.Source = lines.Of(d.Source)
	in.Docs = append(in.Docs, d)
}

func (in *Input) addPath(ctx context.Context, given string) {
	if strings.TrimSpace(given) == "" {
		in.fail(given, errors.New("a path is empty"))
		return
	}
	name, lines, err := in.session.CutRange(ctx, given)
	if err != nil {
		in.fail(given, err)
		return
	}
	path, kind, err := in.session.Resolve(ctx, name)
	switch {
	case err != nil:
		in.fail(given, err)
	case kind == executor.Absent && in.addSaved(ctx, name, lines):
	case kind == executor.Dir && lines.IsAll():
		in.addGlob(ctx, sandbox.Literal(filepath.ToSlash(path))+"/**")
	case kind == executor.Absent && lines.IsAll() && strings.ContainsAny(name, "*?"):
		in.addGlob(ctx, name)
	default:
		in.addFile(ctx, path, lines)
	}
}

// addSaved reports whether a name is an id.
func (in *Input) addSaved(ctx context.Context, id string, lines text.Range) bool {
	content, err := in.session.ReadSaved(ctx, id)
	switch {
	case errors.Is(err, sandbox.ErrNoID):
		return false
	case err != nil:
		in.fail(id, err)
	case in.hasRoomFor(id):
		d := NewDocument(id, string(content))
		d.bytes, in.room = int64(len(content)), in.room-int64(len(content))
		in.add(d, lines)
	}
	return true
}

func (in *Input) addGlob(ctx context.Context, glob string) {
	paths, note, err := in.session.Glob(ctx, sandbox.Selector{Glob: glob})
	if err != nil {
		in.fail(glob, err)
	} else if note != "" {
		in.Warnings = append(in.Warnings, note)
	}
	in.addMatches(ctx, paths)
}

// addMatches only counts the files in which the pattern matches nothing.
func (in *Input) addMatches(ctx context.Context, paths []string) {
	for _, path := range paths {
		last := len(in.Docs)
		if in.addFile(ctx, path, text.Range{}); len(in.Docs) == last {
			continue
		}
		if in.Docs[last].matched = true; errors.Is(in.Docs[last].Err, errNoMatch) {
			in.Docs, in.unmatched = in.Docs[:last], in.unmatched+1
		}
	}
}

func (in *Input) hasRoomFor(source string) bool {
	if in.room <= 0 {
		in.fail(source, fmt.Errorf("%s was not read: the files before it come to %d times limits.max_read_bytes; give it in another call", source, callReads))
	}
	return in.room > 0
}

func (in *Input) addFile(ctx context.Context, path string, lines text.Range) {
	if slices.ContainsFunc(in.Docs, func(d *Document) bool { return d.Source == lines.Of(path) }) || !in.hasRoomFor(path) {
		return
	}
	content, size, err := in.session.ReadText(ctx, path)
	if in.room -= size; err != nil {
		in.fail(path, err)
		return
	}
	d := NewDocument(filepath.ToSlash(in.session.Show(path)), content)
	d.Source, d.bytes = path, size
	in.add(d, lines)
}
