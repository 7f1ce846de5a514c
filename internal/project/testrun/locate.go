package testrun

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/project/testfile"
	"understudy/internal/sandbox"
	"understudy/internal/text/lazy"
	"understudy/internal/text/stacktrace"
)

const maxFrames = 5

// Locate keeps the frames that lie in the session's folder, by paths relative to it, and guesses each failure's sources.
// ranIn is the folder that the command ran in.
func (r Report) Locate(ctx context.Context, session *sandbox.Session, ranIn string) error {
	names := map[string]bool{}
	for _, f := range r.Failures {
		for _, frame := range append(slices.Clip(f.Frames), stacktrace.Frame{File: f.File}) {
			if name := path.Base(frame.File); !frame.Foreign() && frame.File != "" {
				names[name], names[testedBy(name)] = true, true
			}
		}
	}
	files, err := session.Named(ctx, names)
	if err == nil {
		r.locate(filepath.ToSlash(session.Dir), filepath.ToSlash(session.Show(ranIn)), func(name string) []string { return files[path.Base(name)] })
	}
	return err
}

// Relativize is Locate for a container that has ended: it takes the output's word for which files there are.
func (r Report) Relativize(dir string) {
	r.locate(filepath.ToSlash(dir), ".", func(name string) []string { return []string{name} })
}

// locate is given the project's files that have the same last name as a path.
func (r Report) locate(dir, ranIn string, namesakes func(path string) []string) {
	for i, c := range r.Cases {
		r.Cases[i].Group = strings.TrimPrefix(c.Group, dir+"/")
	}
	for i := range r.Failures {
		f := &r.Failures[i]
		f.ID.Group = strings.TrimPrefix(f.ID.Group, dir+"/")
		find := func(name string) string {
			if here := path.Join(ranIn, name); ranIn != "." && name != "" && slices.Contains(namesakes(name), here) {
				return here
			}
			if name = path.Clean(strings.TrimPrefix(name, dir+"/")); path.IsAbs(name) || name == "." {
				return ""
			}
			var ending []string
			for _, file := range namesakes(name) {
				// Go names a file from its package's folder, or with -trimpath from its module.
				if strings.HasSuffix("/"+file, "/"+name) || strings.HasSuffix(name, "/"+file) && path.Ext(name) == ".go" {
					ending = append(ending, file)
				}
			}
			if path.Ext(name) != ".go" && slices.Contains(ending, name) {
				return name
			}
			return nearest(ending, f.Suite+"/"+path.Base(name))
		}
		frames := []stacktrace.Frame{}
		f.File, f.Sources, f.Hint = find(f.File), []string{}, "none"
		for _, frame := range f.Frames {
			if frame.Foreign() {
				continue
			} else if frame.File = find(frame.File); frame.File == "" {
				continue
			}
			if n := len(frames) - 1; n >= 0 && frames[n].File == frame.File && frames[n].Line == frame.Line {
				frames[n].Function = cmp.Or(frames[n].Function, frame.Function)
			} else {
				frames = append(frames, frame)
			}
			if !testfile.IsTest(frame.File) && !slices.Contains(f.Sources, frame.File) && len(f.Sources) < maxFrames {
				f.Sources, f.Hint = append(f.Sources, frame.File), "stack"
			}
		}
		f.place(frames)
		if tested := testedBy(path.Base(f.File)); f.Hint == "none" && testfile.IsTest(f.File) {
			sources := slices.DeleteFunc(slices.Clone(namesakes(tested)), testfile.IsTest)
			if guess := nearest(sources, path.Join(path.Dir(f.File), tested)); guess != "" {
				f.Sources, f.Hint = []string{guess}, "naming"
			}
		}
		f.Test, f.Frames = cmp.Or(strings.ReplaceAll(f.Test, dir+"/", ""), f.File, "the run"), frames[:min(len(frames), maxFrames)]
		f.Message = strings.ReplaceAll(f.Message, dir+"/", "")
	}
}

// place sets where the test failed: in its own file, if a frame is there.
func (f *Failure) place(frames []stacktrace.Frame) {
	at := slices.IndexFunc(frames, func(frame stacktrace.Frame) bool {
		return frame.File == f.File || f.File == "" && testfile.IsTest(frame.File)
	})
	if at < 0 && f.File == "" && len(frames) > 0 {
		at = 0
	}
	if at >= 0 {
		f.File, f.Line = frames[at].File, frames[at].Line
	}
}

// nearest returns the file whose path ends most like another, and of those the shortest.
func nearest(files []string, like string) string {
	if len(files) == 0 {
		return ""
	}
	want := strings.Split(like, "/")
	unshared := func(file string) int {
		have := strings.Split(file, "/")
		shared := 0
		for shared < min(len(have), len(want)) && have[len(have)-1-shared] == want[len(want)-1-shared] {
			shared++
		}
		return len(have) - 100*shared
	}
	return slices.MinFunc(files, func(a, b string) int { return unshared(a) - unshared(b) })
}

var testAffix = lazy.Compile(`^test_|([_.-](test|spec)s?|Tests?)(\.\w+)$`)

// testedBy returns the name of the file that a test file is named for.
func testedBy(name string) string { return testAffix.ReplaceAllString(name, "$3") }
