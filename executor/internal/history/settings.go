package history

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"understudy/executor/internal/guest"
	"understudy/internal/sys/gitrepo"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

// settings is what git in a container needs beside the user's own settings, to read one repository as it does outside.
type settings struct {
	config []byte
	files  []file
}

var rulesName = lazy.Compile(`(?i)ignore|exclude|attributes`)

func (r Request) settingsOf(f Folder) settings {
	own, users := f.Settings(), gitrepo.UserSettings()
	s := settings{config: own.Included()}
	for _, pair := range [][2]gitrepo.RuleFile{{own.Excludes(), users.Excludes()}, {own.Attributes(), users.Attributes()}} {
		rules := pair[0]
		if rules.Path == pair[1].Path {
			continue
		}
		path := policy.RealPath(rules.Path)
		if !r.shows(path) || policy.Within(f.CommonDir, path) {
			name := "info/understudy-" + rules.Key
			s.files = append(s.files, file{name: name, mode: 0o644, content: readIfHarmless(rules, path, f)})
			path = filepath.Join(f.GitDir, name)
		}
		s.config = fmt.Appendf(s.config, "[core]\n\t%s = %s\n", rules.Key, gitrepo.Quote(guest.Path(path)))
	}
	return s
}

// readIfHarmless allows for a repository that came in an archive, whose config could name any file of the user's.
func readIfHarmless(rules gitrepo.RuleFile, real string, f Folder) []byte {
	if rules.OfRepo && !rulesName.MatchString(filepath.Base(real)) && (f.IsUsers == nil || !f.IsUsers()) {
		return nil
	}
	content, _ := gitrepo.ReadFile(real)
	return content
}

func (r Request) shows(path string) bool {
	return slices.ContainsFunc(r.Shown, func(dir string) bool { return policy.Within(dir, path) })
}

func (s settings) describe(w io.Writer) {
	fmt.Fprintf(w, "%q\n", s.config)
	for _, f := range s.files {
		fmt.Fprintf(w, "%q\n", f.content)
	}
}

func (d *gitDir) add(s settings) {
	if len(s.config) > 0 {
		config := d.file("config")
		config.content = append(config.content, s.config...)
	}
	d.files = append(d.files, s.files...)
}
