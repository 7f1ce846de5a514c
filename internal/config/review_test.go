package config

import (
	"testing"

	. "understudy/internal/dev/testkit"
)

func TestTheReviewServiceStartsOnlyOnWholeSettings(t *testing.T) {
	const repos = `repos: [{name: a/b, checks: [make]}]`
	load := func(review string) (*Config, error) {
		dir := Dir(t)
		Tree{"config.yaml": "review: {" + review + "}"}.Write(t, dir)
		return LoadForReviews(dir + "/config.yaml")
	}
	_, err := load("forge: github, " + repos)
	WantError(t, err, webhookSecretVariable)

	t.Setenv(webhookSecretVariable, "a secret of some length")
	c, err := load("forge: github, " + repos)
	Check(t, err)
	Equal(t, c.AllowedRoots, []string{c.Review.Dir})
	Equal(t, len(c.Warnings), 0)
	for review, want := range map[string]string{
		"url: 'https://git.example.com', " + repos:                   "review.forge",
		"forge: gitea, " + repos:                                     "review.url",
		"forge: gitea, url: 'https://u:p@git.example.com', " + repos: "no password",
		"forge: github": "review.repos must list",
		"forge: github, repos: [{name: ../b, checks: [make]}]":           "owner/name",
		"forge: github, repos: [{name: a/b}]":                            "checks must list",
		"forge: github, repos: [{name: a/b, check: [make]}]":             "check",
		"forge: github, repos: [{name: a/b, checks: [a], fail_on: all}]": "fail_on",
	} {
		_, err := load(review)
		WantError(t, err, want)
	}
}
