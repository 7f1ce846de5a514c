package policy

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/sys/gitrepo"
)

// Secrecy is what a path's name says of it. Where two roots hold a path, the greater one counts.
type Secrecy uint8

const (
	// Installed is in a package that was installed from elsewhere.
	Installed Secrecy = iota
	// Ordinary is hidden only if git does not track it and it holds a private key.
	Ordinary
	// Excepted was spared by the user.
	Excepted
	// IfIgnored is source code in a folder of secrets: it is one of them only if git ignores it.
	IfIgnored
	// TestData is a key among tests, which is no secret in the commits that have it.
	TestData
	// UnlessTracked is a secret unless git tracks it now.
	UnlessTracked
	// Mixed is a folder that is hidden unless something in it is shown.
	Mixed
	// Secret is hidden, and so is its history.
	Secret
)

// Class is a path's Secrecy, and the reason.
type Class struct {
	Secrecy Secrecy
	Glob    string // that matched
	Users   bool   // the glob is one of deny_globs

	always bool // among test data too
	rel    string
}

// anchor is a folder that globs start at.
type anchor struct {
	root string
	top  string // of the repository around it, if that is above it
}

func anchorAt(root string) anchor {
	if repo, ok := gitrepo.Find(root); ok && repo.Top != root {
		return anchor{root: root, top: repo.Top}
	}
	return anchor{root: root}
}

// Classify goes by a real path's name, and needs no file there.
func (s *Scope) Classify(abs string, isDir bool) Class {
	if s.isHidden(abs) {
		return Class{Secrecy: Secret}
	}
	strictest, found := Class{Secrecy: Ordinary}, false
	for _, a := range s.anchors {
		if rel, ok := below(a.root, abs); !ok || rel == "" {
			continue
		}
		class := s.classifyBelow(a.root, abs, isDir)
		if a.top != "" && class.Secrecy != Excepted { // to start in a subfolder uncovers nothing
			if wider := s.classifyBelow(a.top, abs, isDir); wider.Secrecy > class.Secrecy && wider.Secrecy != Excepted {
				wider.rel = class.rel
				class = wider
			}
		}
		if !found || class.Secrecy > strictest.Secrecy {
			strictest, found = class, true
		}
	}
	if !found && len(s.around) > 0 {
		return s.classifyAround(abs, isDir)
	}
	return strictest
}

func (s *Scope) isHidden(abs string) bool {
	return slices.ContainsFunc(s.hidden, func(dir string) bool { return Within(dir, abs) })
}

func (s *Scope) classifyBelow(top, abs string, isDir bool) (class Class) {
	rel, _ := below(top, abs)
	switch rule := s.deny.decide(rel); {
	case rule == nil:
		class = builtIn(top, rel, isDir)
	case rule.except:
		class = Class{Secrecy: Excepted, Glob: rule.source, Users: true}
	default:
		class = Class{Secrecy: Secret, Glob: rule.source, Users: true}
	}
	class.rel = rel
	return class
}

// place is what the folders on the way to a path say of it.
type place struct {
	secret    string // the name of a folder that holds only secrets
	installed bool
	inSecrets bool
	inTests   bool
	inOutput  bool
}

// placeOf takes a path below top whose every name ends in a slash. whole is all of it, in lower case.
func placeOf(top, dirs, whole string) (p place) {
	start := max(len(whole)-len(strings.ToLower(dirs)), 0)
	previous := ""
	for name := range strings.SplitSeq(strings.TrimSuffix(dirs, "/"), "/") {
		lower := strings.ToLower(name)
		top = top + string(filepath.Separator) + name
		switch {
		case packageDirs().has(previous) && (!strings.HasPrefix(lower, ".") || lower == ".pnpm" || lower == ".store"):
			return place{installed: p.secret == "", secret: p.secret}
		case previous == "gems" && strings.Contains(whole[:min(start, len(whole))], "/vendor/bundle/"):
			return place{installed: p.secret == "", secret: p.secret}
		case secretDirs().match(whole[:min(start, len(whole))], lower) != "":
			p.secret = lower
		case dotenvs().match("", lower) != "" && !isExample(lower) && !exists(filepath.Join(top, "pyvenv.cfg")):
			p.secret = lower
		}
		p.inSecrets = p.inSecrets || lower == secretsFolder
		p.inTests = p.inTests || testDirs().has(lower) || previous == "vendor"
		p.inOutput = p.inOutput || !p.inSecrets && outputDirs().has(lower)
		previous, start = lower, start+len(lower)+1
	}
	return p
}

func exists(abs string) bool {
	_, err := os.Lstat(abs)
	return err == nil
}

// builtIn applies the rules that need no config to a slash-separated path below top.
func builtIn(top, rel string, isDir bool) Class {
	if isDir {
		rel += "/"
	}
	dirs, _ := path.Split(rel)
	dir, name := path.Split(strings.ToLower(filepath.ToSlash(top) + "/" + rel))
	p := placeOf(top, dirs, dir)
	switch {
	case p.installed:
		return Class{Secrecy: Installed}
	case p.secret != "":
		return Class{Secrecy: Secret, Glob: p.secret + "/"}
	case isDir && p.inSecrets:
		return Class{Secrecy: Mixed, Glob: secretsFolder + "/"}
	case isDir:
		return Class{Secrecy: Ordinary}
	}
	class := byFileName(dir, name)
	if namesSecretFolder(dir, name) { // a link to such a folder, most likely
		class = Class{Secrecy: Secret, Glob: name}
	}
	if p.inSecrets && class.Secrecy != Secret {
		class = inSecretsFolder(name, p)
		if class.Secrecy == Secret && assets().match(dir, name) != "" && isInPackage(top, dirs) {
			class.Secrecy = UnlessTracked
		}
	}
	if p.inTests && class.Secrecy >= UnlessTracked && !class.always {
		class.Secrecy = TestData
	}
	return class
}

func namesSecretFolder(dir, name string) bool {
	return name == secretsFolder || secretDirs().match(dir, name) != ""
}

func inSecretsFolder(name string, p place) Class {
	switch {
	case !sources().has(path.Ext(name)) && !builds().has(name):
		return Class{Secrecy: Secret, Glob: secretsFolder + "/"}
	case p.inOutput: // git ignores all that is compiled
		return Class{Secrecy: Ordinary}
	}
	return Class{Secrecy: IfIgnored, Glob: secretsFolder + "/"}
}

// isInPackage reports whether a folder below top lies in one named secrets that is not at the top, and holds source code.
func isInPackage(top, dirs string) bool {
	before, _, found := strings.Cut(dirs, "/"+secretsFolder+"/")
	if !found {
		return false
	}
	entries, _ := os.ReadDir(filepath.Join(top, before, secretsFolder))
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return sources().has(path.Ext(e.Name())) })
}

// Hides reports whether a file of this class at abs is to be hidden, as git stands now.
func (c Class) Hides(abs string) bool {
	switch c.Secrecy {
	case Secret:
		return true
	case UnlessTracked, TestData:
		return !gitrepo.Tracked(abs)
	case IfIgnored:
		repo, ok := gitrepo.Find(filepath.Dir(abs))
		return ok && !gitrepo.Tracked(abs) && repo.Ignores(abs)
	}
	return false
}

// MayHoldKey reports whether a file of this class that is shown for its name must still be read, if it is untracked.
func (c Class) MayHoldKey() bool { return c.Secrecy == Ordinary || c.Secrecy == IfIgnored }

// explain says why a path that the class hides is hidden, and how to show it.
func (c Class) explain() string {
	way := fmt.Sprintf("to allow it, add %q to deny_globs in the config", "!"+c.rel)
	switch {
	case c.Glob == "":
		return "it is understudy's own state"
	case c.Secrecy != Secret:
		return fmt.Sprintf("it matches %q, and git does not track it; %s", c.Glob, way)
	}
	return fmt.Sprintf("it matches %q; %s", c.Glob, way)
}

// Denied reports whether a real path must stay out of every container, for its name.
// A container also lacks what such a path links to, and untracked files that hold a private key.
func (s *Scope) Denied(abs string) bool { return s.deniedBy(abs, isFolder(abs)) != "" }

// DeniedAs is Denied for a file or a folder that is yet to be made there.
func (s *Scope) DeniedAs(abs string, isDir bool) bool { return s.deniedBy(abs, isDir) != "" }

func isFolder(abs string) bool {
	info, err := os.Lstat(abs)
	return err == nil && info.IsDir()
}

func (s *Scope) deniedBy(abs string, isDir bool) string {
	class := s.Classify(abs, isDir)
	if class.Secrecy == Mixed && s.holdsOnlySecrets(abs) {
		class.Secrecy = Secret
	}
	// Where a name alone makes no secret, a file that the host does not have is none.
	if class.Secrecy == Secret || class.Secrecy >= IfIgnored && exists(abs) && class.Hides(abs) {
		return class.explain()
	}
	return ""
}

// holdsOnlySecrets is false for an empty folder, which may be the start of a package.
func (s *Scope) holdsOnlySecrets(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return len(entries) > 0 && !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return s.deniedBy(filepath.Join(dir, e.Name()), e.IsDir()) == "" })
}

// HidesNothingIn reports whether no file that is made in a folder, or below it, could be a secret.
func (s *Scope) HidesNothingIn(dir string) bool {
	return !s.deny.hidesAny() && s.Classify(dir, true).Secrecy == Installed
}

// HidesAllIn reports whether every file that is made in a folder, or below it, is a secret.
func (s *Scope) HidesAllIn(dir string) bool {
	return !slices.ContainsFunc(s.deny.rules, func(r denyRule) bool { return r.except }) && s.Classify(dir, true).Secrecy == Secret
}

// HoldsPackages reports whether a folder is where packages are installed, or lies in one such.
func HoldsPackages(dir string) bool {
	return packageDirs().has(filepath.Base(dir)) || packageDirs().has(filepath.Base(filepath.Dir(dir)))
}

// Folder classifies the files of one folder, faster than Classify would.
type Folder struct {
	scope *Scope
	path  string
	lower string
	usual Class // of a file whose name is on no list
}

// In returns the Folder for a real path.
func (s *Scope) In(dir string) Folder {
	dir += string(filepath.Separator)
	return Folder{scope: s, path: dir, lower: strings.ToLower(filepath.ToSlash(dir)), usual: s.Classify(dir+"-", false)}
}

// Classify takes the name of what is no folder.
func (f Folder) Classify(name string) Class {
	lower := strings.ToLower(name)
	isListed := byFileName(f.lower, lower).Secrecy != Ordinary || namesSecretFolder(f.lower, lower)
	if isListed || f.usual.Secrecy > Ordinary || len(f.scope.deny.rules) > 0 {
		return f.scope.Classify(f.path+name, false)
	}
	return f.usual
}
