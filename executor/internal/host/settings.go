package host

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"understudy/executor/internal/guest"
	"understudy/internal/sys/gitrepo"
)

// With an image, a view's files are these two, passwd and group.
const (
	GitConfig = "/etc/gitconfig"
	EtcDir    = "/etc/understudy" // for those that may be anywhere
)

func (b *builder) addGitSettings() {
	settings := gitrepo.UserSettings()
	const excludes, attributes = EtcDir + "/gitignore", EtcDir + "/gitattributes"
	b.Files[GitConfig] = append(settings.Scrubbed(), "[core]\n\texcludesFile = "+excludes+"\n\tattributesFile = "+attributes+"\n"...)
	b.Files[excludes], b.Files[attributes] = settings.Excludes().Read(), settings.Attributes().Read()
}

// addSettings gives tools the harmless part of the user's settings, without which they would act differently inside.
func (b *builder) addSettings() {
	// A mirror's name is part of the path of cargo's cache, and flags are part of each build's fingerprint.
	if dir, err := filepath.EvalSymlinks(b.variable("CARGO_HOME")); err == nil && !isSystem(dir) && !b.scope.Shows(dir) {
		if content, err := os.ReadFile(dir + "/config.toml"); err == nil {
			b.Files[dir+"/config.toml"] = scrubCargo(content)
		}
		if b.env["CARGO_HOME"] != "" {
			b.Writable = append(b.Writable, dir) // for its locks
		}
	}
	b.addRegistries()

	// Without settings.xml, Maven would disown what it had fetched through a mirror.
	b.addOptions("MAVEN_OPTS", "-Daether.enhancedLocalRepository.trackingFilename=_understudy")
}

func (b *builder) addOptions(name, options string) {
	b.env[name] = strings.TrimSpace(options + " " + b.env[name])
}

// scrubCargo keeps the tables that shape a build. A file that cannot be read gives nothing.
func scrubCargo(content []byte) []byte {
	var tables map[string]any // cargo's to define
	if toml.Unmarshal(content, &tables) != nil {
		return nil
	}
	keepOnly(tables, "alias", "build", "net", "profile", "registries", "resolver", "source", "target", "unstable")
	scrubTable(tables)
	content, _ = toml.Marshal(tables) // it was just parsed
	return content
}

func keepOnly(table map[string]any, keys ...string) {
	maps.DeleteFunc(table, func(key string, _ any) bool { return !slices.Contains(keys, key) })
}

func scrubTable(table map[string]any) {
	for key, value := range table {
		text, _ := value.(string)
		if inner, ok := value.(map[string]any); ok {
			scrubTable(inner)
		} else if key == "token" || strings.HasPrefix(key, "secret") || strings.HasPrefix(key, "credential") || withoutSecret(text) != text {
			delete(table, key)
		}
	}
}

// failAtOnce keeps installers from trying for minutes where there is no network.
func (b *builder) failAtOnce() {
	for _, name := range []string{"NPM_CONFIG_FETCH_RETRIES", "PNPM_CONFIG_FETCH_RETRIES", "PIP_RETRIES", "UV_HTTP_RETRIES", "CARGO_NET_RETRY"} {
		b.setDefault(name, "0")
	}
}

// addProxy points tools at the guest's end of the proxy.
func (b *builder) addProxy() {
	for _, name := range []string{"http_proxy", "https_proxy", "npm_config_proxy", "npm_config_https_proxy", "yarn_http_proxy", "yarn_https_proxy"} {
		b.env[strings.ToUpper(name)] = "http://" + guest.ProxyHost + ":" + guest.ProxyPort
	}
	b.env["NO_PROXY"], b.env["NODE_USE_ENV_PROXY"] = "localhost,127.0.0.1,::1,"+Hostname, "1"
	for _, name := range []string{"http_proxy", "https_proxy", "no_proxy"} {
		b.env[name] = b.env[strings.ToUpper(name)]
	}
	java := fmt.Sprintf("-Dhttp.proxyHost=%[1]s -Dhttp.proxyPort=%[2]s -Dhttps.proxyHost=%[1]s -Dhttps.proxyPort=%[2]s", guest.ProxyHost, guest.ProxyPort)
	b.addOptions("GRADLE_OPTS", java)
	b.addOptions("MAVEN_OPTS", java+" -Daether.connector.http.useSystemProperties=true")
}
