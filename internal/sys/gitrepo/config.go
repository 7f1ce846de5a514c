package gitrepo

import (
	"bytes"
	"cmp"
	"path/filepath"
	"regexp"

	"understudy/internal/sys/fault"
	"understudy/internal/text"

	"github.com/go-git/gcfg"
	"github.com/go-git/go-git/v5/plumbing/format/config"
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
var urlSecrets = regexp.MustCompile(`(://).*@|\?.*`)

var urlUser = regexp.MustCompile(`://[^/\s]*@`)

// ScrubURLs returns text with no user or password in its URLs.
func ScrubURLs(text []byte) []byte {
	if !bytes.Contains(text, []byte("://")) {
		return text
	}
	return urlUser.ReplaceAll(text, []byte("://"))
}

// IsSparse reports whether the work tree is a sparse checkout.
func (r Repo) IsSparse() bool {
	own := readConfig(filepath.Join(r.GitDir, "config.worktree")).Section("core").Option("sparseCheckout")
	shared := readConfig(filepath.Join(r.CommonDir, "config")).Section("core").Option("sparseCheckout")
	return isTrue(cmp.Or(own, shared))
}

// ScrubConfig returns a git config with only its harmless keys, and with no
// credentials in its URLs.
func ScrubConfig(content []byte) ([]byte, error) {
	var all []option
	err := eachKey(content, func(section, subsection, key, value string) {
		all = append(all, option{section: section, subsection: subsection, key: key, value: value})
	})
	if err != nil {
		return nil, err
	}
	return encodeHarmless(all), nil
}

// Origin returns the address of the remote of that name, less any credentials, or "".
func (r Repo) Origin() string {
	cfg := readConfig(filepath.Join(r.CommonDir, "config"))
	return urlSecrets.ReplaceAllString(cfg.Section("remote").Subsection("origin").Option("url"), "$1")
}

// readConfig returns what a file says before its first fault, if it has one.
func readConfig(path string) *config.Config {
	var cfg config.Config
	content, _ := ReadFile(path)
	_ = eachKey(content, func(section, subsection, key, value string) { cfg.AddOption(section, subsection, key, value) })
	return &cfg
}

// maxKeys bounds the time, since go-git looks through all the sections for each key.
const maxKeys = 30_000

// eachKey differs from go-git's decoder in that a key with no value is true, as in git.
func eachKey(content []byte, visit func(section, subsection, key, value string)) error {
	content = bytes.TrimPrefix(content, []byte(text.BOM))
	keys := 0
	return gcfg.ReadWithCallback(bytes.NewReader(content), func(section, subsection, key, value string, blank bool) error {
		if keys++; keys > maxKeys {
			return fault.OverLimit.Errorf("it is past the limit of %d sections and keys", maxKeys)
		}
		if blank {
			value = "true"
		}
		if key != "" {
			visit(section, subsection, key, value)
		}
		return nil
	})
}
