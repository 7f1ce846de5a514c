package host

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/text/lazy"

	"github.com/pelletier/go-toml/v2"
)

// addRegistries points installers at the user's mirrors, whose settings files stay out. An address with a password does too.
func (b *builder) addRegistries() {
	pip := b.pipSettings()
	for _, key := range []string{"index-url", "extra-index-url", "trusted-host"} {
		b.setDefault("PIP_"+strings.ToUpper(strings.ReplaceAll(key, "-", "_")), pip[key])
	}
	if b.env["UV_INDEX_URL"] == "" {
		b.setDefault("UV_DEFAULT_INDEX", uvIndex(filepath.Join(b.variable("XDG_CONFIG_HOME"), "uv", "uv.toml")))
	}
	// npm's cache is keyed by the registry, so this counts with no network too.
	npmrc, _ := os.ReadFile(filepath.Join(b.hostHome, ".npmrc"))
	b.Files["/etc/npmrc"] = []byte(strings.Join(npmRegistry.FindAllString(string(npmrc), -1), "\n") + "\nupdate-notifier=false\n")
	b.env["NPM_CONFIG_GLOBALCONFIG"] = "/etc/npmrc"

	if mirrors := mavenMirrors(filepath.Join(b.hostHome, ".m2", "settings.xml")); mirrors != nil {
		b.Files[filepath.Join(b.home, ".m2", "settings.xml")] = mirrors
	}
}

var npmRegistry = lazy.Compile(`(?m)^(@[\w.-]+:)?registry *= *[^@?$\s]+\r?$`)

func (b *builder) setDefault(name, value string) {
	if value = withoutSecret(value); b.env[name] == "" && value != "" {
		b.env[name] = value
	}
}

var pipSetting = lazy.Compile(`(?m)^(index[-_]url|extra[-_]index[-_]url|trusted[-_]host|cert) *[=:](.*(?:\n[ \t].*)*)`)

// pipSettings reads those few from pip's files, of which the later win.
func (b *builder) pipSettings() map[string]string {
	settings := map[string]string{}
	files := []string{"/etc/pip.conf", b.hostHome + "/.pip/pip.conf", b.variable("XDG_CONFIG_HOME") + "/pip/pip.conf", os.Getenv("PIP_CONFIG_FILE")}
	for _, path := range files {
		content, _ := os.ReadFile(path)
		for _, m := range pipSetting.FindAllStringSubmatch(string(content), -1) {
			settings[strings.ReplaceAll(m[1], "_", "-")] = strings.Join(strings.Fields(m[2]), " ")
		}
	}
	return settings
}

func uvIndex(path string) string {
	var settings struct {
		IndexURL string `toml:"index-url"`
		Index    []struct {
			URL     string
			Default bool
		}
	}
	content, _ := os.ReadFile(path)
	_ = toml.Unmarshal(content, &settings) // one that uv cannot read names no index
	for _, index := range settings.Index {
		if index.Default {
			return index.URL
		}
	}
	return settings.IndexURL
}

type mavenMirror struct {
	ID       string `xml:"id"`
	MirrorOf string `xml:"mirrorOf"`
	URL      string `xml:"url"`
}

// mavenMirrors returns a settings.xml with only the mirrors, or nil if there are none.
func mavenMirrors(path string) []byte {
	var settings struct {
		XMLName struct{}      `xml:"settings"`
		Mirrors []mavenMirror `xml:"mirrors>mirror"`
	}
	content, _ := os.ReadFile(path)
	_ = xml.Unmarshal(content, &settings) // one that Maven cannot read names no mirror
	settings.Mirrors = slices.DeleteFunc(settings.Mirrors, func(m mavenMirror) bool { return withoutSecret(m.URL) == "" })
	if len(settings.Mirrors) == 0 {
		return nil
	}
	content, _ = xml.Marshal(settings) // strings only
	return content
}
