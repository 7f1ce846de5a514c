package onboard

import (
	"context"
	"os"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/config"
	"understudy/internal/sandbox"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

// A probe has an installer fetch one small package, with empty caches and no project in sight.
// The hosts that it asks for are the user's registry, whether that is the usual one or a mirror.
const (
	npmProbe   = `cat /etc/npmrc; npm pack --cache=/tmp/cache --fetch-retries=0 ms`
	yarnProbe  = `echo {} >package.json; touch yarn.lock; YARN_HTTP_RETRY=0 YARN_ENABLE_TELEMETRY=0 YARN_ENABLE_GLOBAL_CACHE=0 YARN_GLOBAL_FOLDER=/tmp/global YARN_CACHE_FOLDER=/tmp/cache yarn add ms`
	pipProbe   = `python3 -m pip --version || { python3 -m venv /tmp/venv && PATH=/tmp/venv/bin:$PATH; }; python3 -m pip download --no-deps --no-cache-dir --retries=0 --disable-pip-version-check six`
	uvProbe    = `UV_HTTP_RETRIES=0 uv pip install --no-cache --target=packages six`
	goProbe    = `GOPATH=/tmp/go GOMODCACHE=/tmp/go/mod GOFLAGS= GOWORK=off go mod download golang.org/x/sync@v0.1.0`
	cargoProbe = `mkdir /tmp/cargo; cp "${CARGO_HOME:-$HOME/.cargo}/config.toml" /tmp/cargo; export CARGO_HOME=/tmp/cargo CARGO_NET_RETRY=0
		cargo init --vcs=none --name=probe && echo 'itoa = "1"' >>Cargo.toml && cargo fetch`
	mavenProbe  = `mvn -B -Dmaven.repo.local=/tmp/repository org.apache.maven.plugins:maven-clean-plugin:3.2.0:help`
	gradleProbe = `echo 'pluginManagement { repositories { gradlePluginPortal() } }
		plugins { id "org.gradle.toolchains.foojay-resolver-convention" version "0.8.0" apply false }' >settings.gradle
		echo 'repositories { mavenCentral() }; configurations { probe }; dependencies { probe "org.slf4j:slf4j-api:2.0.9" }; configurations.probe.resolve()' >build.gradle
		GRADLE_USER_HOME=/tmp/gradle gradle --no-daemon help`
)

const (
	// maxRounds allows for an index that sends on to its files, and for private addresses behind both.
	maxRounds    = 6
	probeTimeout = 90
)

// namedRegistry matches a registry in the user's npmrc, and one on loopback, which a program does not ask the proxy for.
var namedRegistry = lazy.Compile(`(?m)^(?:@[\w.-]+:)?registry *= *https?://([^/\s]+)|https?://((?:localhost|127\.[\d.]+):\d+)`)

// registry returns the hosts that a probe needs. It allows those that were refused, until no more are.
func (o *Onboarder) registry(ctx context.Context, scope *policy.Scope, cfg *config.Config, probe string) (hosts []string, err error) {
	empty, err := os.MkdirTemp("", "understudy-init-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(empty)
	scope = scope.Narrow(policy.RealPath(empty))
	for range maxRounds {
		allowed, _ := policy.ParseHosts(hosts) // each has passed that
		wanted, err := o.hostsWanted(ctx, scope.Allowing(allowed), cfg, probe)
		if wanted = newHosts(hosts, wanted); len(wanted) == 0 || err != nil {
			return hosts, err
		}
		hosts = append(hosts, wanted...)
	}
	return hosts, nil
}

func (o *Onboarder) hostsWanted(ctx context.Context, scope *policy.Scope, cfg *config.Config, probe string) ([]string, error) {
	closed := *cfg
	closed.Sandbox.Hosts, _ = policy.ParseHosts([]string{"probe.invalid"}) // so that programs use the proxy, which learns the port too
	ctx = sandbox.WithNotices(ctx, func(string) {})
	session, err := o.sandbox.OpenAs(ctx, scope, sandbox.Opening{Bare: true, Config: &closed})
	if err != nil {
		return nil, err
	}
	defer session.End()
	ran, err := session.Exec(ctx, sandbox.Command{Argv: []string{"sh", "-c", probe}, By: policy.Operator(), Timeout: probeTimeout})
	wanted := entriesFor(ran.Refused)
	for _, m := range namedRegistry.FindAllStringSubmatch(ran.Stdout+"\n"+ran.Stderr, -1) {
		wanted = append(wanted, m[1]+m[2])
	}
	return wanted, err
}

// entriesFor returns what a list of hosts would need, for these not to be refused.
func entriesFor(refused []executor.Refusal) (entries []string) {
	for _, r := range refused {
		if entries = append(entries, r.Private...); r.Why == executor.NotListed {
			entries = append(entries, r.Entry())
		}
	}
	return entries
}

// newHosts returns those of wanted that are hosts, and are not among known.
func newHosts(known, wanted []string) (fresh []string) {
	for _, host := range wanted {
		if _, err := policy.ParseHosts([]string{host}); err == nil && !strings.Contains(host, "*") && !slices.Contains(known, host) && !slices.Contains(fresh, host) {
			fresh = append(fresh, host)
		}
	}
	return fresh
}
