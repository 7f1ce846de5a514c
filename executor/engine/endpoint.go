package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/go-connections/tlsconfig"
)

// endpoint is where an engine listens.
type endpoint struct {
	host string
	tls  *tlsconfig.Options
}

// locate follows the docker CLI: DOCKER_HOST, DOCKER_CONTEXT, the current context, and then the first of sockets that answers.
func locate(sockets []string) (endpoint, error) {
	home, _ := os.UserHomeDir()
	dir := cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
	if host := strings.TrimSpace(os.Getenv("DOCKER_HOST")); host != "" {
		return fromVariables(host, dir), nil
	}
	var config struct{ CurrentContext string }
	if config.CurrentContext = os.Getenv("DOCKER_CONTEXT"); config.CurrentContext == "" && filepath.IsAbs(dir) {
		if err := readJSON(filepath.Join(dir, "config.json"), &config); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return endpoint{}, err
		}
	}
	if name := config.CurrentContext; name != "" && name != "default" {
		return fromContext(name, dir)
	}
	if runtime.GOOS == "windows" {
		return endpoint{host: "npipe:////./pipe/docker_engine"}, nil
	}
	i := slices.IndexFunc(sockets, func(path string) bool {
		conn, err := net.Dial("unix", path)
		return err == nil && conn.Close() == nil
	})
	if i < 0 { // the error is then about one that exists
		i = max(0, slices.IndexFunc(sockets, func(path string) bool { return existing(path) != "" }))
	}
	return endpoint{host: "unix://" + sockets[i]}, nil
}

// usualSockets are those of Docker, rootless Docker, Docker Desktop and Podman.
func usualSockets() []string {
	home, _ := os.UserHomeDir()
	run := cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), "/run/user/"+strconv.Itoa(os.Getuid()))
	return []string{"/var/run/docker.sock", run + "/docker.sock", home + "/.docker/run/docker.sock", run + "/podman/podman.sock", "/run/podman/podman.sock"}
}

func fromVariables(host, configDir string) endpoint {
	if !strings.Contains(host, "://") {
		host = "tcp://" + host
	}
	e, verify, port := endpoint{host: host}, os.Getenv("DOCKER_TLS_VERIFY") != "", ":2375"
	address, isTCP := strings.CutPrefix(host, "tcp://")
	if isTCP && (verify || os.Getenv("DOCKER_TLS") != "") {
		e.tls, port = certificates(cmp.Or(os.Getenv("DOCKER_CERT_PATH"), configDir), !verify), ":2376"
	}
	if _, _, err := net.SplitHostPort(address); isTCP && err != nil {
		e.host += port
	}
	return e
}

func fromContext(name, configDir string) (endpoint, error) {
	var meta struct {
		Endpoints struct {
			Docker struct {
				Host          string
				SkipTLSVerify bool
			}
		}
	}
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	if err := readJSON(filepath.Join(configDir, "contexts", "meta", id, "meta.json"), &meta); err != nil {
		return endpoint{}, fmt.Errorf("the docker context %q cannot be read; choose another with `docker context use` (%w)", name, err)
	}
	docker := meta.Endpoints.Docker
	e := endpoint{host: docker.Host}
	if dir := filepath.Join(configDir, "contexts", "tls", id, "docker"); existing(dir) != "" || docker.SkipTLSVerify {
		e.tls = certificates(dir, docker.SkipTLSVerify)
	}
	return e, nil
}

func certificates(dir string, skipVerify bool) *tlsconfig.Options {
	return &tlsconfig.Options{
		CAFile: existing(filepath.Join(dir, "ca.pem")), CertFile: existing(filepath.Join(dir, "cert.pem")), KeyFile: existing(filepath.Join(dir, "key.pem")),
		InsecureSkipVerify: skipVerify, ExclusiveRootPools: true,
	}
}

func existing(path string) string {
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

func readJSON[T any](path string, into *T) error {
	content, err := os.ReadFile(path)
	if err != nil || len(content) == 0 {
		return err
	}
	if err := json.Unmarshal(content, into); err != nil {
		return fmt.Errorf("%s is not valid JSON; repair or remove it (%w)", path, err)
	}
	return nil
}
