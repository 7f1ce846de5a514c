package depend

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/text/lazy"
)

// distribution is one package that pip or its like installed.
type distribution struct {
	name     string
	requires []string
	files    []string // below site-packages
	called   []string // its modules and its programs
}

var requirement = lazy.Compile(`(?m)^(?:Requires-Dist: *)([\w.-]+)`)

func readDistributions(site string, entries []os.DirEntry) (all []distribution) {
	for _, e := range entries {
		if !strings.HasSuffix(e.Name(), ".dist-info") {
			continue
		}
		name, _, _ := strings.Cut(e.Name(), "-")
		d := distribution{name: plain(name), files: []string{e.Name()}}
		for _, m := range requirement.FindAllStringSubmatch(readText(filepath.Join(site, e.Name(), "METADATA")), -1) {
			d.requires = append(d.requires, plain(m[1]))
		}
		for line := range strings.Lines(readText(filepath.Join(site, e.Name(), "RECORD"))) {
			file, _, _ := strings.Cut(line, ",")
			if strings.HasPrefix(file, "../") {
				d.called = append(d.called, plain(filepath.Base(file)))
				continue
			}
			d.files = append(d.files, file)
			if module, isModule := moduleOf(file); isModule {
				d.called = append(d.called, plain(module))
			}
		}
		all = append(all, d)
	}
	return all
}

// moduleOf returns what a file is imported as, if it is at the top or starts a package there or in a namespace.
func moduleOf(file string) (module string, ok bool) {
	if folder, isPackage := strings.CutSuffix(file, "/__init__.py"); isPackage {
		return strings.ReplaceAll(folder, "/", "."), strings.Count(folder, "/") <= 2
	}
	module, _, _ = strings.Cut(file, ".")
	return module, !strings.Contains(file, "/")
}

// installers are in every environment, and so is what starts it up.
var installers = []string{"pip", "setuptools", "wheel", "_virtualenv", "sitecustomize", "usercustomize"}

// OtherDistributions returns what is not needed of a site-packages folder, by whole paths.
func OtherDistributions(n *Needs, site string) (others []string) {
	entries, _ := os.ReadDir(site)
	all := readDistributions(site, entries)
	first := slices.Clone(installers)
	for _, d := range all {
		if n.words[d.name] || slices.ContainsFunc(d.called, func(name string) bool { return n.words[name] }) {
			first = append(first, d.name)
		}
	}
	needed := closure(first, func(name string) (more []string) {
		for _, d := range all {
			if d.name == name {
				more = append(more, d.requires...)
			}
		}
		return more
	})
	kept := map[string]bool{} // the files of those, and the folders above them
	for _, d := range all {
		for _, file := range d.files {
			for ; needed[d.name] && file != "." && file != "/" && !kept[file]; file = filepath.Dir(file) {
				kept[file] = true
			}
		}
	}
	hidden := map[string]bool{}
	for _, d := range all {
		for _, file := range d.files {
			for dir := filepath.Dir(file); dir != "." && dir != "/" && !kept[dir]; dir = filepath.Dir(dir) {
				file = dir
			}
			hidden[file] = !kept[file] && filepath.IsLocal(file)
		}
	}
	for _, e := range entries { // that no distribution has
		name, _, _ := strings.Cut(strings.ReplaceAll(e.Name(), "-", "."), ".")
		if _, known := hidden[e.Name()]; !known && !kept[e.Name()] {
			hidden[e.Name()] = !n.words[plain(name)] && !slices.Contains(installers, name)
		}
	}
	for file, isHidden := range hidden {
		if isHidden {
			others = append(others, filepath.Join(site, file))
		}
	}
	slices.Sort(others)
	return others
}

var packageManagers = []string{"npm", "corepack", "yarn", "pnpm"}

// OtherModules returns what is not needed of the packages that were installed for all of a Node's projects.
func OtherModules(n *Needs, modules string) (others []string) {
	for _, name := range slices.Concat(find(modules, "[^@]*"), find(modules, "@*/*")) {
		var about struct{ Bin map[string]string }
		_ = json.Unmarshal([]byte(readText(filepath.Join(modules, name, "package.json"))), &about) // a lone program has the package's name
		isNeeded := slices.Contains(packageManagers, name) || n.words[plain(name)]
		for program := range about.Bin {
			isNeeded = isNeeded || n.words[plain(program)]
		}
		if !isNeeded {
			others = append(others, filepath.Join(modules, name))
		}
	}
	return others
}
