package direct

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"understudy/internal/text"
	"understudy/internal/text/edit"
	"understudy/internal/text/lazy"
	"understudy/internal/text/outline"
)

// Candidate is the new content of each file that a reply changes.
type Candidate map[*Source]string

// Why a reply gave no candidate.
var (
	ErrNoCode    = errors.New("it has no code block with a whole function")
	ErrUnchanged = errors.New("its code is the same as before")
)

// Key is equal for two candidates that differ only in their comments.
func (c Candidate) Key() string {
	var parts []string
	for s, content := range c {
		parts = append(parts, s.Path+"\x00"+essence(s, content))
	}
	slices.Sort(parts)
	return strings.Join(parts, "\x00")
}

func essence(s *Source, content string) string {
	if parsed, err := outline.Parse(s.Name, edit.Plain(content)); err == nil {
		return parsed.Essence()
	}
	return content
}

// Apply makes a candidate of a reply, on top of the one that the model was mending. That may be nil.
// It also returns what the model said first.
func (v *View) Apply(content string, on Candidate, wasCutOff bool) (_ Candidate, said string, _ error) {
	r := partReply(content)
	switch {
	case r.open != nil && !wasCutOff: // it only forgot the last fence
		r.blocks = append(r.blocks, *r.open)
	case r.open != nil && len(r.blocks) == 0:
		return nil, "", errors.New("it was cut off by the length limit")
	}
	if only := v.onlyWhole(); only != nil && !outline.Knows(only.Name) { // it may have fences of its own
		whole, err := edit.File{Name: only.Name, Old: only.Content}.FromReply(content)
		if errors.Is(err, edit.ErrNoChange) || err == nil && whole == only.Content {
			err = ErrUnchanged
		}
		return Candidate{only: whole}, r.before, err
	}
	if len(r.blocks) == 0 && !wasCutOff && v.onlyWhole() == nil {
		r.blocks = []block{{code: strings.Trim(r.after, "\n") + "\n"}}
	}
	c, err := v.applyBlocks(r.blocks, on)
	if r.before == "" && r.after == content && err != nil && !errors.Is(err, ErrUnchanged) { // it was only words
		err = ErrNoCode
	}
	return c, r.before, err
}

// onlyWhole returns the one file that the model is to write, if there is just one.
func (v *View) onlyWhole() *Source {
	if len(v.parts) == 1 && v.parts[0].isWhole() {
		return v.parts[0].Source
	}
	return nil
}

// applyBlocks passes over a block that quotes the code as it was, or that fits no file, as long as another does.
func (v *View) applyBlocks(blocks []block, on Candidate) (Candidate, error) {
	c, isChanged, refusal := Candidate{}, false, ErrNoCode
	maps.Copy(c, on)
	for _, b := range blocks {
		for _, s := range v.filesFor(b) {
			before := cmp.Or(on[s], s.Content)
			alone, err := v.place(s, before, b)
			switch {
			case errors.Is(err, outline.ErrNothingToPlace):
				continue
			case err != nil:
				refusal = err
			case v.isSame(s, alone, before), v.isSame(s, alone, s.Content):
				refusal = ErrUnchanged
			default:
				if c[s], err = v.place(s, cmp.Or(c[s], s.Content), b); err != nil {
					return nil, err
				}
				isChanged = true
			}
			break
		}
	}
	if !isChanged {
		return nil, refusal
	}
	return c, nil
}

func (v *View) isSame(s *Source, a, b string) bool {
	return a == b || !aboutComments.MatchString(v.task.Text) && essence(s, a) == essence(s, b)
}

// filesFor returns those that a block may be for, the likeliest first.
func (v *View) filesFor(b block) []*Source {
	shown := v.shown()
	if named := slices.DeleteFunc(slices.Clone(shown), func(s *Source) bool { return !b.names(s) }); len(named) == 1 && b.language != "diff" {
		shown = named
	} else if slices.Contains(notCode, b.language) {
		return nil
	}
	writable := slices.DeleteFunc(shown, func(s *Source) bool { return !s.Writable })
	isAlone := len(writable) == 1
	files := slices.DeleteFunc(writable, func(s *Source) bool { return !isAlone && !s.IsNew && len(s.defs()) == 0 }) // nothing could show that it is theirs
	if i := slices.IndexFunc(files, func(s *Source) bool { return s.IsNew }); i >= 0 && !slices.ContainsFunc(files, b.redefines) {
		return files[i : i+1]
	}
	slices.SortStableFunc(files, func(x, y *Source) int { return rankOf(b.redefines(y)) - rankOf(b.redefines(x)) })
	return files
}

func rankOf(is bool) int {
	if is {
		return 1
	}
	return 0
}

// redefines reports whether a block has a definition that a source has.
func (b block) redefines(s *Source) bool {
	given, err := outline.Parse(s.Name, b.code)
	return err == nil && slices.ContainsFunc(given.Defs, func(g outline.Def) bool {
		return g.Kind != outline.Import && slices.ContainsFunc(s.defs(), func(d outline.Def) bool { return d.Name == g.Name && d.Kind == g.Kind })
	})
}

// place returns a file's content with a block in it.
func (v *View) place(s *Source, content string, b block) (placed string, err error) {
	code := b.code
	if first, rest, _ := strings.Cut(code, "\n"); nameComment.MatchString(first) && !strings.Contains(content, first) {
		code = rest
	}
	if !utf8.ValidString(content) && strings.ContainsRune(code, utf8.RuneError) {
		return "", fmt.Errorf("%s is not UTF-8, and this would damage its other characters", s.Name)
	}
	parsed, err := outline.Parse(s.Name, edit.Plain(content))
	isWhole := err != nil || s.IsNew || v.showsWhole(s) && (v.task.Reshapes() || parsed.IsAllOf(code))
	if isWhole {
		return v.placeWhole(s, content, code)
	}
	intent := outline.Intent{Asked: v.task.names, Comments: aboutComments.MatchString(v.task.Text)}
	for _, d := range parsed.Defs { // its lines may have moved since it was shown
		if slices.ContainsFunc(v.partsOf(s), func(p part) bool { return p.isSameAs(d, content) }) {
			intent.Shown = append(intent.Shown, d)
		}
	}
	if placed, err = parsed.Splice(code, intent); err != nil {
		return "", err
	}
	return edit.Conform(content, placed), edit.Whole(content, placed)
}

func (p part) isSameAs(d outline.Def, in string) bool {
	return d == p.Def || in != p.Content && d.Name == p.Def.Name && d.Parent == p.Parent
}

func (v *View) placeWhole(s *Source, content, code string) (string, error) {
	if _, err := outline.Parse(s.Name, code); err != nil && s.outline != nil {
		return "", fmt.Errorf("it does not parse: %w", err)
	}
	if had := len(text.Lines(content)); 2*len(text.Lines(code)) < had && !v.task.Reshapes() {
		return "", fmt.Errorf("it has only a part of %s", s.Name)
	}
	return edit.File{Name: s.Name, Old: content}.FromContent(code)
}

// These are in bytes.
const (
	maxWordsBetween = 160 // after a block that will do, where another may follow
	maxWordsAfter   = 400 // after one that will not
)

var announcesFix = lazy.Compile(`(?i)\b(corrected|fixed|revised|updated)\b`)

// IsComplete reports whether the rest of a reply would add nothing.
func (v *View) IsComplete(content string, on Candidate) bool {
	r := partReply(content)
	if only := v.onlyWhole(); len(r.blocks) == 0 || r.open != nil || only != nil && !outline.Knows(only.Name) {
		return false
	}
	if _, err := v.applyBlocks(r.blocks, on); err != nil {
		hasGivenUp := errors.Is(err, ErrUnchanged) && announcesFix.MatchString(r.blocks[len(r.blocks)-1].label)
		return hasGivenUp || len(r.after) > maxWordsAfter
	}
	return len(v.parts) == 1 || len(r.after) > maxWordsBetween
}

// IsRunaway reports a block that is far longer than any answer, as when a model repeats itself.
func (v *View) IsRunaway(content string) bool {
	r := partReply(content)
	if r.open == nil {
		return false
	}
	lines := text.Lines(r.open.code)
	const repeats = 12
	if len(lines) < 2*repeats {
		return false
	}
	last := lines[len(lines)-2] // the very last may not be whole
	seen := strings.Count(r.open.code, last)
	return len(strings.TrimSpace(last)) > repeats && seen >= repeats && seen > 2*strings.Count(v.code(), last)
}
