// Package backends is the one table of container back ends. The config takes its names from it,
// the sandbox its executor, and doctor what to try. A program that starts one must call embedded.Init.
package backends

import (
	"slices"
	"strings"

	"understudy/executor"
	"understudy/executor/docker"
	"understudy/executor/embedded"
	"understudy/executor/internal/core"
	"understudy/executor/internal/host"
	"understudy/executor/kubernetes"
	"understudy/policy"
)

// Backend is one way to start containers.
type Backend struct {
	Name       string // in sandbox.backend
	Title      string // in a sentence
	TakesImage bool   // sandbox.image applies to it
	// OnlyByName is set if Auto never tries it.
	OnlyByName bool
	// NeedsUserNamespaces is set if this process makes them itself.
	NeedsUserNamespaces bool
	Remedy              string // for a machine on which it is unavailable
	New                 func(Choice) executor.Executor
}

// All lists the back ends in the order in which Auto tries them.
var All = []Backend{
	{
		Name: "embedded", Title: "The embedded back end", NeedsUserNamespaces: true,
		Remedy: "do as that says, or use Docker or Podman",
		New:    func(c Choice) executor.Executor { return embedded.New(c.Options) },
	},
	{
		Name: "docker", Title: "Docker", TakesImage: true, Remedy: "install and start Docker or Podman, or set DOCKER_HOST",
		New: func(c Choice) executor.Executor {
			return docker.New(docker.Options{Options: c.Options, Image: c.Image, Runtime: c.Runtime})
		},
	},
	{
		Name: kubernetes.Name, Title: "Kubernetes", TakesImage: true, OnlyByName: true, Remedy: "do as that says",
		New: func(c Choice) executor.Executor {
			return kubernetes.New(kubernetes.Options{Options: c.Options, Cluster: c.Cluster, Image: c.Image})
		},
	},
}

// Auto stands for the first back end that works.
const Auto = "auto"

// Names returns what a Choice may name.
func Names() []string {
	names := []string{Auto}
	for _, b := range All {
		names = append(names, b.Name)
	}
	return names
}

// Variables lists those that the back ends read: the toolchains', the proxy's, the engine's and the cluster's.
func Variables() []string {
	const more = `HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy
		DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG DOCKER_CERT_PATH DOCKER_TLS DOCKER_TLS_VERIFY XDG_RUNTIME_DIR SSH_AUTH_SOCK KUBECONFIG`
	return append(host.Variables(), strings.Fields(more)...)
}

// Choice is what the user has asked of a back end.
type Choice struct {
	executor.Options
	Name, Image, Runtime string
	Cluster              kubernetes.Cluster
}

// Allows reports whether b may serve.
func (c Choice) Allows(b Backend) bool {
	isNamed := c.Name == Auto && !b.OnlyByName || c.Name == b.Name
	needsImage := c.Image != "" || c.Runtime != ""
	return isNamed && (b.TakesImage || !needsImage)
}

// New returns an executor on the first of the allowed back ends that works, or nil if none is allowed.
// It does no work until a container is started or expected.
func New(c Choice) executor.Executor {
	var chain executor.Executor
	var title string
	for _, b := range slices.Backward(All) {
		if !c.Allows(b) {
			continue
		}
		next := b.New(c)
		if chain != nil {
			next = &fallback{first: next, second: chain, secondTitle: title}
		}
		chain, title = next, b.Title
	}
	return chain
}

// OpenRemains takes the name that a lasting container of any back end gave, once that is gone.
// It fails with fs.ErrNotExist if nothing is left.
func OpenRemains(name string, scope *policy.Scope) (executor.Remains, error) {
	return core.OpenRemains(name, scope)
}
