package gitrepo

import (
	"bytes"
	"slices"

	"understudy/internal/text/lazy"
)

// harmless lists, by section, the keys that git needs in order to read a
// repository as it does outside. Any other key may hold a token.
var harmless = map[string][]string{
	"core": {
		"repositoryformatversion", "filemode", "bare", "logallrefupdates", "worktree", "symlinks", "ignorecase",
		"precomposeunicode", "autocrlf", "eol", "safecrlf", "quotepath", "sparsecheckout", "sparsecheckoutcone",
	},
	"extensions": {"objectformat", "refstorage", "worktreeconfig", "partialclone", "preciousobjects", "relativeworktrees"},
	"init":       {"defaultbranch"},
	"safe":       {"directory"},
	"index":      {"sparse", "version"},
	"user":       {"name", "email"},
	"remote":     {"url", "fetch", "promisor", "partialclonefilter"},
	"branch":     {"remote", "merge"},
	"submodule":  {"url", "active", "branch"},
}

// urlSecrets matches the user, password and query of a URL.
var urlSecrets = lazy.Compile(`(://).*@|\?.*`)

var urlUser = lazy.Compile(`://[^/\s]*@`)

// ScrubURLs returns text with no user or password in its URLs.
func ScrubURLs(text []byte) []byte {
	if !bytes.Contains(text, []byte("://")) {
		return text
	}
	return urlUser.ReplaceAll(text, []byte("://"))
}

// IsSparse reports whether the work tree is a sparse checkout.
func (r Repo) IsSparse() bool { return r.Settings().isOn("core", "sparsecheckout") }

// ScrubConfig returns a git config with only its harmless keys, and with no
// credentials in its URLs.
func ScrubConfig(content []byte) ([]byte, error) {
	options, err := parseConfig(content)
	if err != nil {
		return nil, err
	}
	return encodeHarmless(options), nil
}

func encodeHarmless(options []option) []byte {
	var kept []option
	for _, o := range options {
		isKept := slices.Contains(harmless[o.section], o.key)
		if o.section == "filter" {
			o, isKept = filterSetting(o)
		}
		if !isKept {
			continue
		}
		o.subsection, o.value = urlSecrets.ReplaceAllString(o.subsection, "$1"), urlSecrets.ReplaceAllString(o.value, "$1")
		kept = append(kept, o)
	}
	return encodeConfig(kept)
}

// Origin returns the address of the remote of that name, less any credentials, or "".
func (r Repo) Origin() string {
	o, _ := r.Settings().options.last("remote", "origin", "url")
	return urlSecrets.ReplaceAllString(o.value, "$1")
}

// config is options in the order in which git reads them.
type config []option

func (c config) last(section, subsection, key string) (option, bool) {
	for _, o := range slices.Backward(c) {
		if o.section == section && o.subsection == subsection && o.key == key {
			return o, true
		}
	}
	return option{}, false
}

// value is for a key with no subsection.
func (c config) value(section, key string) string {
	o, _ := c.last(section, "", key)
	return o.value
}

// readConfig returns what one file says before its first fault, if it has one.
func readConfig(path string) config {
	content, _ := ReadFile(path)
	options, _ := parseConfig(content)
	return options
}
