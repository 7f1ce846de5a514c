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
	case wasCutOff && (len(r.blocks) == 0 || v.onlyWhole() != nil || v.task.Failure == nil):
		return nil, "", errors.New("it was cut off by the length limit")
	}
	if len(r.blocks) == 0 && v.onlyWhole() != nil { // nothing could tell a file from a remark
		return nil, "", ErrNoCode
	}
	if only := v.onlyWhole(); only != nil && !outline.Knows(only.Name) { // it may have fences of its own
		whole, err := edit.File{Name: only.Name, Old: only.Content}.FromReply(content)
		if errors.Is(err, edit.ErrNoChange) || err == nil && whole == only.Content {
			err = ErrUnchanged
		}
		return Candidate{only: whole}, r.before, err
	}
	if len(r.blocks) == 0 {
		r.blocks = []block{{code: strings.Trim(r.after, "\n") + "\n"}}
	}
	c, err := v.applyBlocks(r.blocks, on)
	if err != nil && r.after != content {
		if byLines, why := v.applyLines(v.withoutFunctions(r.blocks), on); why == nil || errors.Is(err, ErrNoCode) {
			c, err = byLines, why
		}
	}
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
	for i, b := range blocks {
		if i < len(blocks)-1 && v.isQuoted(b) { // half a function would pass for a whole one
			continue
		}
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
	return a == b || !v.task.isAboutComments() && essence(s, a) == essence(s, b)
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

// withoutFunctions returns the blocks that only have some lines of one.
func (v *View) withoutFunctions(blocks []block) []block {
	return slices.DeleteFunc(slices.Clone(blocks), func(b block) bool {
		return slices.ContainsFunc(v.shown(), b.redefines) && !v.isQuoted(b)
	})
}

// isQuoted reports a block that is a piece of the code as it was shown.
func (v *View) isQuoted(b block) bool { return strings.Contains(v.code(), strings.TrimSpace(b.code)) }

// damages reports code in which a model has copied bytes that it was shown as U+FFFD.
func damages(s *Source, content, code string) error {
	if !utf8.ValidString(content) && strings.ContainsRune(code, utf8.RuneError) {
		return fmt.Errorf("%s is not UTF-8, and this would damage its other characters", s.Name)
	}
	return nil
}

// shownIn returns the definitions that the model saw. Their lines may have moved since.
func (v *View) shownIn(s *Source, parsed *outline.File, content string) []outline.Def {
	return slices.DeleteFunc(slices.Clone(parsed.Defs), func(d outline.Def) bool {
		return !slices.ContainsFunc(v.partsOf(s), func(p part) bool { return p.isSameAs(d, content) })
	})
}

// place returns a file's content with a block in it.
func (v *View) place(s *Source, content string, b block) (placed string, err error) {
	code := b.code
	if first, rest, _ := strings.Cut(code, "\n"); nameComment.MatchString(first) && !strings.Contains(content, first) {
		code = rest
	}
	if err := damages(s, content, code); err != nil {
		return "", err
	}
	parsed, err := outline.Parse(s.Name, edit.Plain(content))
	isWhole := err != nil || s.IsNew || v.showsWhole(s) && (v.task.Reshapes() || parsed.IsAllOf(code))
	if isWhole {
		return v.placeWhole(s, content, code)
	}
	intent := outline.Intent{Shown: v.shownIn(s, parsed, content), SawAll: v.showsWhole(s), Asked: v.task.names, Comments: v.task.isAboutComments()}
	if placed, err = parsed.Splice(code, intent); err != nil {
		return "", err
	}
	intent.AsGiven = true // one of its comments may stand for code that it left out
	asGiven, err := parsed.Splice(code, intent)
	return edit.Conform(content, placed), cmp.Or(err, edit.Whole(content, asGiven))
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
