// Package engine finds a Docker or Podman engine, and manages understudy's images on it.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/docker/cli/cli/connhelper/commandconn"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/api/types/versions"
	"github.com/docker/docker/client"
	"github.com/docker/go-connections/tlsconfig"

	"understudy/policy"
)

// The labels on what understudy makes.
const (
	// CallLabel is on each container and volume, with the id of its call.
	CallLabel = "understudy.call"
	// LayerLabel is on each image that the back end derives from another, and can derive again.
	LayerLabel = "understudy.layer"
)

const (
	leastAPI       = "1.41"
	connectTimeout = 30 * time.Second
	answerTimeout  = 10 * time.Minute // the snapshot of a large project takes minutes
)

// Engine is a client of an engine that has answered.
type Engine struct {
	*client.Client
	Host    string
	Version types.Version
	About   system.Info
}

// Connect finds the engine as the docker CLI does. An error names the cause and the next step.
func Connect(ctx context.Context, scope *policy.Scope) (*Engine, error) {
	at, err := locate(usualSockets())
	if err != nil {
		return nil, err
	}
	e := &Engine{Host: at.host}
	if e.Client, err = at.client(scope); err != nil {
		return nil, fmt.Errorf("the engine's address cannot be used; check DOCKER_HOST and the docker context (%w)", err)
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if err := e.greet(ctx); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

func (at endpoint) client(scope *policy.Scope) (*client.Client, error) {
	transport := &http.Transport{MaxIdleConnsPerHost: 6, IdleConnTimeout: 30 * time.Second, ResponseHeaderTimeout: answerTimeout}
	opts := []client.Opt{
		client.WithHTTPClient(&http.Client{Transport: transport, CheckRedirect: client.CheckRedirect}),
		client.WithVersionFromEnv(), client.WithAPIVersionNegotiation(),
	}
	if !strings.HasPrefix(at.host, "ssh://") {
		if at.tls != nil {
			var err error
			if transport.TLSClientConfig, err = tlsconfig.Client(*at.tls); err != nil {
				return nil, err
			}
		}
		return client.NewClientWithOpts(append(opts, client.WithHost(at.host))...)
	}
	argv, err := sshCommand(scope, at.host)
	if err != nil {
		return nil, err
	}
	return client.NewClientWithOpts(append(opts, client.WithHost("http://engine.invalid"), func(*client.Client) error {
		transport.Proxy = nil
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return commandconn.New(ctx, argv[0], argv[1:]...)
		}
		return nil
	})...)
}

func (e *Engine) greet(ctx context.Context) error {
	ping, err := e.Ping(ctx)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("this user may not open the engine's socket, %s; run a rootless engine, or join the socket's group, which is as good as root", e.Host)
	case err != nil:
		return fmt.Errorf("no engine answers at %s; start Docker or Podman's service, or set DOCKER_HOST (%w)", e.Host, sshSaid(err))
	}
	if e.NegotiateAPIVersionPing(ping); versions.LessThan(ping.APIVersion, leastAPI) {
		return fmt.Errorf("the engine at %s speaks API %s, and %s is the least that works; upgrade to Docker 20.10 or Podman 4", e.Host, ping.APIVersion, leastAPI)
	} else if versions.LessThan(e.ClientVersion(), leastAPI) {
		return fmt.Errorf("DOCKER_API_VERSION is %s, and %s is the least that works; unset it", e.ClientVersion(), leastAPI)
	}
	if e.Version, err = e.ServerVersion(ctx); err == nil {
		e.About, err = e.Info(ctx)
	}
	if err != nil {
		return fmt.Errorf("the engine at %s does not describe itself; see its log (%w)", e.Host, err)
	}
	if e.Version.Os != "linux" {
		return fmt.Errorf("the engine at %s runs %s containers; switch it to Linux containers", e.Host, e.Version.Os)
	}
	return nil
}

// Has reports whether the engine lists a security option, such as rootless or selinux.
func (e *Engine) Has(option string) bool {
	return slices.ContainsFunc(e.About.SecurityOptions, func(o string) bool { return strings.HasPrefix(o+",", "name="+option+",") })
}

// IsPodman reports whether the engine is Podman's service.
func (e *Engine) IsPodman() bool {
	return slices.ContainsFunc(e.Version.Components, func(c types.ComponentVersion) bool { return strings.HasPrefix(c.Name, "Podman") })
}

// SharesDisk reports whether the engine sees this process's files, at their paths and under their owners.
// A socket that was forwarded, or handed into a container, looks local and is not.
func (e *Engine) SharesDisk() bool {
	path, isSocket := strings.CutPrefix(e.Host, "unix://")
	hostname, _ := os.Hostname()
	isSnap := strings.HasPrefix(e.About.DockerRootDir, "/var/snap/") // it has another /usr and /tmp, and no hidden folder of the home folder
	return isSocket && !isSnap && e.About.Name == hostname && !e.Has("userns") && !strings.Contains(e.About.OperatingSystem, "Docker Desktop") && peerIsVisible(path)
}

// Explain adds to the error of a request that the engine has gone, if it has.
func (e *Engine) Explain(err error) error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if _, pingErr := e.Ping(ctx); pingErr != nil {
		return fmt.Errorf("the engine at %s has stopped answering; start it, and try again (%w)", e.Host, err)
	}
	return err
}
