package gitrepo

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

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
	"index":      {"sparse", "version"},
	"user":       {"name", "email"},
	"remote":     {"url", "fetch", "promisor", "partialclonefilter"},
	"branch":     {"remote", "merge"},
	"submodule":  {"url", "active", "branch"},
}

// urlSecrets matches the user, password and query of a URL.
var urlSecrets = regexp.MustCompile(`(://).*@|\?.*`)

// ScrubConfig returns a git config with only its harmless keys, and with no
// credentials in its URLs.
func ScrubConfig(content []byte) ([]byte, error) {
	var all, kept config.Config
	if err := decodeConfig(content, &all); err != nil {
		return nil, err
	}
	keep := func(section, subsection string, options config.Options) {
		for _, o := range options {
			if slices.Contains(harmless[strings.ToLower(section)], strings.ToLower(o.Key)) {
				kept.AddOption(section, urlSecrets.ReplaceAllString(subsection, "$1"), o.Key, urlSecrets.ReplaceAllString(o.Value, "$1"))
			}
		}
	}
	for _, s := range all.Sections {
		keep(s.Name, config.NoSubsection, s.Options)
		for _, sub := range s.Subsections {
			keep(s.Name, sub.Name, sub.Options)
		}
	}
	var out bytes.Buffer
	err := config.NewEncoder(&out).Encode(&kept)
	return out.Bytes(), err
}

// decodeConfig differs from go-git's decoder in that a key with no value is true, as in git.
func decodeConfig(content []byte, cfg *config.Config) error {
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	return gcfg.ReadWithCallback(bytes.NewReader(content), func(section, subsection, key, value string, blank bool) error {
		if blank {
			value = "true"
		}
		if key != "" {
			cfg.AddOption(section, subsection, key, value)
		}
		return nil
	})
}
