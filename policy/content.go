package policy

import (
	"bytes"
	"crypto/x509"
	"io"
	"slices"
	"sync"

	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

// MaxScanBytes is how much of a text file is searched for secrets.
const MaxScanBytes = 16 << 20

// sign is text that a secret has in it. The pattern is tried only near its mark.
type sign struct {
	mark    string
	pattern string
}

// A key's header counts only with a body after it, since source code that handles keys has the header too.
const (
	lineBreak = `(\s|\\r|\\n|&#10;)+`
	keyBody   = `(-----)? ?` + lineBreak + `["']?(Proc-Type:|Version:|Comment:|[\w+/=][\w+/=-]{15}|[\w+/=][\w+/=. -]*` + lineBreak + `----)`
)

var keySigns = compiled([]sign{
	{"PRIVATE KEY", `BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK| ----)?` + keyBody},
	{"PRIVATE KEY", `BEGIN [A-Z0-9 ]*PRIVATE KEY-----[\w+/]{40}`},
	{"PuTTY-User-Key-File-", `PuTTY-User-Key-File-\d: \w`},
	{"AGE-SECRET-KEY-1", `AGE-SECRET-KEY-1[0-9A-Z]{20}`},
	{"OpenVPN Static key", `BEGIN OpenVPN Static key V1` + keyBody},
	{"PrivateKey", `(?m)^PrivateKey ?= ?[\w+/]{43}=`},                                                          // WireGuard's
	{"LS0tLS1CRUdJTi", `LS0tLS1CRUdJTi(BQUklWQVRF|BSU0EgUFJJVk|BFQyBQUklWQV|BPUEVOU1NIIFBS|BFTkNSWVBURUQg)\w`}, // PEM in base64
	{`"kty"`, `"kty"[^{}]*"d" ?: ?"[\w-]{40}|"d" ?: ?"[\w-]{40}[^{}]*"kty"`},                                   // a JSON web key
})

var tokenSigns = compiled([]sign{
	{"gh", `\bgh[pousr]_\w{20}`}, {"github_pat_", `github_pat_\w{20}`}, {"glpat-", `glpat-[\w-]{20}`},
	{"xox", `\bxox[abpr]-\d[\w-]{10}`}, {"AKIA", `\bAKIA[0-9A-Z]{16}\b`}, {"AIza", `\bAIza[\w-]{35}`},
	{"sk-", `\bsk-[\w-]{32}`}, {"k_live_", `\b[sr]k_live_\w{20}`}, {"npm_", `\bnpm_[A-Za-z0-9]{36}`},
	{"hf_", `\bhf_[A-Za-z]{34}\b`}, {"pypi-", `\bpypi-AgE[\w-]{20}`}, {"Bearer ", `Bearer [\w.~+/-]{20}`},
	{"TOKEN=", assigned}, {"SECRET=", assigned}, {"PASSWORD=", assigned}, {"_KEY=", assigned},
})

// assigned wants a digit in the value, which a script's help text seldom has.
const assigned = `(?m)(TOKEN|SECRET|PASSWORD|(API|ACCESS|SECRET)_KEY)=["']?([\w+/=.-]{7,}\d|[\w+/=.-]*\d[\w+/=.-]{7})[\w+/=.-]*["']?(\s|$)`

// near is how far from its mark a sign reaches.
const near = 1024

func compiled(signs []sign) func(content []byte) bool {
	patterns := make([]*lazy.Regexp, len(signs))
	for i, s := range signs {
		patterns[i] = lazy.Compile(s.pattern)
	}
	return func(content []byte) bool {
		for i, s := range signs {
			for from := 0; from < len(content); from += near / 2 {
				found := bytes.Index(content[from:], []byte(s.mark))
				if found < 0 {
					break
				}
				from += found
				if patterns[i].Match(content[max(from-near, 0):min(from+near, len(content))]) {
					return true
				}
			}
		}
		return false
	}
}

// HoldsPrivateKey reports whether r is a key in a binary form, or text with one in its first MaxScanBytes.
func HoldsPrivateKey(r io.Reader) (bool, error) { return holds(r, keySigns) }

// HoldsCredential is HoldsPrivateKey, and also finds the tokens that scripts are given.
func HoldsCredential(r io.Reader) (bool, error) {
	return holds(r, func(content []byte) bool { return keySigns(content) || tokenSigns(content) })
}

const headBytes = 16 << 10

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func holds(r io.Reader, hasSign func([]byte) bool) (bool, error) {
	buf := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buf)
	buf.Reset()
	if _, err := buf.ReadFrom(io.LimitReader(r, headBytes)); err != nil {
		return false, err
	}
	head := buf.Bytes()
	if isBinaryKey(head) {
		return true, nil
	}
	if text.IsBinary(head) { // in UTF-16, a key is its letters with zeros between them
		return hasSign(bytes.ReplaceAll(head, []byte{0}, nil)), nil
	}
	if len(head) == headBytes {
		if _, err := buf.ReadFrom(io.LimitReader(r, MaxScanBytes-headBytes)); err != nil {
			return false, err
		}
	}
	return hasSign(buf.Bytes()), nil
}

var (
	javaKeyStores = []string{"\xfe\xed\xfe\xed\x00\x00\x00\x02", "\xce\xce\xce\xce\x00\x00\x00\x02"}
	// pkcs12 follows the length of such a store: version 3, and the start of its content.
	pkcs12 = []byte("\x02\x01\x03\x30\x82")
)

func isBinaryKey(content []byte) bool {
	const sequence = 0x30 // with which all of ASN.1's forms start
	if len(content) < 32 {
		return false
	}
	if content[0] != sequence {
		return slices.Contains(javaKeyStores, string(content[:8]))
	}
	_, notPKCS8 := x509.ParsePKCS8PrivateKey(content)
	_, notPKCS1 := x509.ParsePKCS1PrivateKey(content)
	_, notEC := x509.ParseECPrivateKey(content)
	return notPKCS8 == nil || notPKCS1 == nil || notEC == nil || bytes.HasPrefix(content[4:], pkcs12)
}
