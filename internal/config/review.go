package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/text/lazy"
)

// Review shapes `review serve`.
type Review struct {
	// `github`, or `gitea`, which also serves Forgejo. It has no default, since it chooses the token that `url` is sent.
	Forge string `yaml:"forge"`
	// The forge's address, as in a browser. By default GitHub's.
	URL string `yaml:"url"`
	// The repositories that are served.
	Repos []ReviewRepo `yaml:"repos"`
	// Reviews that run at once.
	MaxReviews int `yaml:"max_reviews"`
	// Those of one repository. Each takes a clone of its own.
	MaxPerRepo int `yaml:"max_per_repo"`
	// Where the clones are. By default `~/.cache/understudy/reviews`.
	Dir string `yaml:"dir"`

	Secret string `yaml:"-"` // the webhooks'; never in the file
}

// ReviewRepo is how one repository's pull requests are reviewed.
type ReviewRepo struct {
	// As `owner/name`.
	Name string `yaml:"name"`
	// Commands that should exit 0, each as for `--check`.
	Checks []string `yaml:"checks"`
	// As `--fail-on`.
	FailOn string `yaml:"fail_on"`
	// As `--no-model`.
	NoModel bool `yaml:"no_model"`
	// As `--fix`.
	Fix bool `yaml:"fix"`
	// As `--strength`.
	Strength bool `yaml:"strength"`
}

// FailOn lists what can fail a review: a check's findings, the reproduced ones too, any suspicion too, or nothing.
var FailOn = []string{"check", "reproduced", "any", "none"}

const webhookSecretVariable = "UNDERSTUDY_WEBHOOK_SECRET"

// leastSecret keeps a secret from being guessed from one signed body.
const leastSecret = 16

// LoadForReviews is Load for `review serve`, whose only root is the folder of its clones.
func LoadForReviews(flag string) (*Config, error) {
	c, err := LoadForHTTP(flag)
	if err != nil {
		return nil, err
	}
	if err := c.Review.complete(filepath.Dir(c.Path)); err != nil {
		return nil, fmt.Errorf("bad config (%s): review.%w", c.Path, err)
	}
	if c.Review.Secret = strings.TrimSpace(os.Getenv(webhookSecretVariable)); len(c.Review.Secret) < leastSecret {
		return nil, fmt.Errorf("%s must hold the webhook's secret, of %d characters or more; `openssl rand -hex 32` makes one", webhookSecretVariable, leastSecret)
	}
	c.AllowedRoots, c.TrustCwd = []string{c.Review.Dir}, false
	return c, nil
}

// complete returns an error that starts with the key.
func (r *Review) complete(base string) (err error) {
	if err := oneOf("forge", r.Forge, "github", "gitea"); err != nil {
		return err
	}
	if r.Forge == "github" {
		r.URL = cmp.Or(r.URL, "https://github.com")
	}
	if r.URL, err = ForgeAddress(r.URL); err != nil {
		return fmt.Errorf("url %w", err)
	}
	switch {
	case len(r.Repos) == 0:
		return errors.New("repos must list the repositories to serve, as in [{name: team/shop, checks: [go test ./...]}]")
	case r.MaxReviews < 1 || r.MaxPerRepo < 1:
		return errors.New("max_reviews and max_per_repo must be more than 0")
	}
	for i := range r.Repos {
		if err := r.Repos[i].complete(); err != nil {
			return fmt.Errorf("repos: item %d: %w", i+1, err)
		}
		if slices.ContainsFunc(r.Repos[:i], func(other ReviewRepo) bool { return strings.EqualFold(other.Name, r.Repos[i].Name) }) {
			return fmt.Errorf("repos lists %s twice", r.Repos[i].Name)
		}
	}
	r.Dir = absolute(cmp.Or(r.Dir, filepath.Join(xdgDir("XDG_CACHE_HOME", "~/.cache"), "understudy", "reviews")), base)
	return nil
}

// ForgeAddress returns one with no slash at its end, or an error that follows its name.
func ForgeAddress(given string) (string, error) {
	address := strings.TrimRight(strings.TrimSpace(given), "/")
	if u, err := url.Parse(address); err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil {
		return "", errors.New("must be the forge's address, as in https://git.example.com, with no password")
	}
	return address, nil
}

var repoName = lazy.Compile(`^[A-Za-z0-9][\w.-]*/[\w.-]*[\w-][\w.-]*$`)

func (r *ReviewRepo) complete() error {
	isBad := func(check string) bool { return strings.TrimSpace(check) == "" || strings.Contains(check, "{file}") }
	switch {
	case !repoName.MatchString(r.Name):
		return fmt.Errorf("name is %q, but must be owner/name", r.Name)
	case len(r.Checks) == 0 || slices.ContainsFunc(r.Checks, isBad):
		return errors.New("checks must list commands for the whole repository, as in [go test ./...]")
	case r.NoModel && r.Fix:
		return errors.New("no_model cannot go with fix")
	}
	r.FailOn = cmp.Or(r.FailOn, FailOn[0])
	return oneOf("fail_on", r.FailOn, FailOn...)
}
