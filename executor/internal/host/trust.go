package host

import (
	"cmp"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"

	"understudy/internal/sys/bounded"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

// bundleVariables name files of certificates that programs are to trust.
var bundleVariables = strings.Fields(`SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS PIP_CERT GIT_SSL_CAINFO
	CARGO_HTTP_CAINFO NPM_CONFIG_CAFILE npm_config_cafile`)

// systemBundles are where Debian, Fedora and others keep theirs, with what a company has added.
var systemBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}

var npmBundle = lazy.Compile(`(?m)^cafile *= *"?([^"\r\n]+)`)

// addTrust has programs trust the authorities that they do on the host, such as that of a company's proxy.
// An image's own bundle lacks those, so it is given the system's too.
func (b *builder) addTrust(isImage bool) {
	npmrc, _ := os.ReadFile(filepath.Join(b.hostHome, ".npmrc"))
	saved := map[string]string{"PIP_CERT": b.pipSettings()["cert"]}
	if named := npmBundle.FindSubmatch(npmrc); named != nil {
		saved["NPM_CONFIG_CAFILE"] = strings.TrimSpace(string(named[1]))
	}
	var fallback string
	for _, path := range systemBundles {
		if isImage && fallback == "" && exists(path) {
			fallback = cmp.Or(os.Getenv("SSL_CERT_FILE"), path)
		}
	}
	copies := map[string]string{}
	for _, name := range bundleVariables {
		if isImage && b.env[name] != "" && b.env[name] != os.Getenv(name) { // the image's own, or one from sandbox.env
			continue
		}
		path := cmp.Or(b.env[name], os.Getenv(name), saved[name], fallback)
		if !isImage && path == b.env[name] && policy.Within("/etc/ssl/certs", policy.RealPath(path)) { // it is shown
			continue
		}
		if _, isCopied := copies[path]; !isCopied && path != "" {
			copies[path] = b.copyBundle(path, name)
		}
		if copies[path] != "" {
			b.env[name] = copies[path]
		}
	}
}

// copyBundle returns where the container has a file's certificates, or "" if it has none. A key beside them stays out.
func (b *builder) copyBundle(path, name string) string {
	content, _ := bounded.ReadSettings(path)
	var certificates []byte
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, "CERTIFICATE") {
			certificates = append(certificates, pem.EncodeToMemory(block)...)
		}
	}
	if certificates == nil {
		return ""
	}
	inside := EtcDir + "/" + name + ".pem"
	b.Files[inside] = certificates
	return inside
}
