package host

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"understudy/executor/internal/guest"
)

// etcShown lists what programs need of /etc. None of it holds a secret.
var etcShown = []string{
	"alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "ld-musl-*.path",
	"localtime", "timezone", "os-release", "debian_version", "protocols", "services", "mime.types", "magic", "fonts",
	"ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "pki/ca-trust", "pki/tls/certs", "pki/tls/openssl.cnf", "crypto-policies",
	"java", "java-*", "maven/m2.conf", "maven/logging", "python3*",
}

// Hostname is the name of every container.
const Hostname = "understudy"

func (b *builder) addEtc() {
	for _, pattern := range etcShown {
		paths, _ := filepath.Glob("/etc/" + pattern) // the patterns are well formed
		for _, path := range paths {
			if info, err := os.Stat(path); err != nil {
				continue
			} else if info.IsDir() {
				b.show(Dir{Path: path, Access: Bound})
			} else if real, err := filepath.EvalSymlinks(path); err == nil && strings.HasPrefix(real, "/usr/") {
				b.Links[path] = real // some programs read the time zone's name off this link
			} else if content, err := os.ReadFile(path); err == nil {
				b.Files[path] = content
			}
		}
	}
	b.Files["/etc/hostname"] = []byte(Hostname + "\n")
	b.Files["/etc/hosts"] = []byte("127.0.0.1 localhost " + Hostname + "\n::1 localhost ip6-localhost\n")
	b.Files["/etc/nsswitch.conf"] = []byte("passwd: files\ngroup: files\nhosts: files dns\n")
	b.Files["/etc/resolv.conf"] = []byte("nameserver " + guest.NameServer + "\n")
}

func (b *builder) addUser() {
	name := b.env["USER"]
	if name == "" || name == "root" || strings.ContainsAny(name, ":\n") {
		name = "user"
	}
	passwd := "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/nonexistent:/bin/false\n"
	group := "root:x:0:\nnogroup:x:65534:\n"
	if b.user.UID == 0 {
		name = "root"
	}
	// The first line for an id is the one that counts.
	b.Files["/etc/passwd"] = fmt.Appendf(nil, "%s:x:%d:%d::%s:/bin/sh\n%s", name, b.user.UID, b.user.GID, b.env["HOME"], passwd)
	b.Files["/etc/group"] = fmt.Appendf(nil, "%s%s:x:%d:\n", group, name, b.user.GID)
}
