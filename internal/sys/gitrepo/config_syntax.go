package gitrepo

import (
	"fmt"
	"strings"

	"understudy/internal/sys/fault"
	"understudy/internal/text"
)

// option is one key of a config. Its section and key are in lower case.
type option struct {
	section, subsection, key, value string
	origin
}

// maxKeys is far more than any real config has.
const maxKeys = 30_000

// parseConfig follows git's own parser, which go-git's does not: that refuses [branch.main], and some escapes.
// With an error, it returns what stands before the fault.
func parseConfig(content []byte) (options []option, err error) {
	whole := strings.ReplaceAll(strings.TrimPrefix(string(content), text.BOM), "\r\n", "\n") + "\n"
	s := &configScanner{rest: whole}
	var section option
	for count := 0; ; count++ {
		s.skipBlanksAndComments()
		var ok bool
		switch {
		case s.rest == "":
			return options, nil
		case count == maxKeys:
			return options, fault.OverLimit.Errorf("it is past the limit of %d sections and keys", maxKeys)
		case s.take('['):
			section, ok = s.header()
		default:
			o := section
			if o.key, o.value, ok = s.entry(); ok {
				options = append(options, o)
			}
		}
		if !ok {
			return options, fmt.Errorf("line %d is not in git's syntax", 1+strings.Count(whole[:len(whole)-len(s.rest)], "\n"))
		}
	}
}

type configScanner struct{ rest string }

const (
	blanks   = " \t\r"
	letters  = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	keyChars = letters + "0123456789-"
)

func (s *configScanner) take(c byte) bool {
	rest, found := strings.CutPrefix(s.rest, string(c))
	s.rest = rest
	return found
}

func (s *configScanner) takeAll(chars string) string {
	rest := strings.TrimLeft(s.rest, chars)
	taken := s.rest[:len(s.rest)-len(rest)]
	s.rest = rest
	return taken
}

// next gives a line's end once there is no more.
func (s *configScanner) next() byte {
	if s.rest == "" {
		return '\n'
	}
	c := s.rest[0]
	s.rest = s.rest[1:]
	return c
}

func (s *configScanner) skipLine() { _, s.rest, _ = strings.Cut(s.rest, "\n") }

func (s *configScanner) skipBlanksAndComments() {
	for s.takeAll(blanks + "\n"); s.take('#') || s.take(';'); s.takeAll(blanks + "\n") {
		s.skipLine()
	}
}

// header reads what follows a "[".
func (s *configScanner) header() (o option, ok bool) {
	name := strings.ToLower(s.takeAll(keyChars + "."))
	if s.takeAll(blanks) != "" {
		sub, ok := s.subsection()
		if !ok {
			return o, false
		}
		name += "." + sub
	}
	o.section, o.subsection, _ = strings.Cut(name, ".")
	return o, name != "" && s.take(']')
}

func (s *configScanner) subsection() (name string, ok bool) {
	if !s.take('"') {
		return "", false
	}
	var b strings.Builder
	for !s.take('"') {
		s.take('\\')
		c := s.next()
		if c == '\n' {
			return "", false
		}
		b.WriteByte(c)
	}
	return b.String(), true
}

// entry gives a key with no value as true.
func (s *configScanner) entry() (key, value string, ok bool) {
	if !strings.ContainsAny(s.rest[:1], letters) {
		return "", "", false
	}
	key = strings.ToLower(s.takeAll(keyChars))
	if s.takeAll(" \t"); s.take('\n') {
		return key, "true", true
	}
	if !s.take('=') {
		return "", "", false
	}
	value, ok = s.value()
	return key, value, ok
}

var unescaped = map[byte]string{'\n': "", 't': "\t", 'b': "\b", 'n': "\n", '\\': `\`, '"': `"`}

func (s *configScanner) value() (value string, ok bool) {
	var b strings.Builder
	isQuoted, pending := false, 0 // blanks that count only if more follows
	for {
		c := s.next()
		switch {
		case c == '\n':
			return b.String(), !isQuoted
		case !isQuoted && (c == '#' || c == ';'):
			s.skipLine()
			return b.String(), true
		case !isQuoted && strings.IndexByte(blanks, c) >= 0:
			pending += min(b.Len(), 1)
			continue
		}
		b.WriteString(strings.Repeat(" ", pending))
		pending = 0
		switch c {
		case '"':
			isQuoted = !isQuoted
		case '\\':
			meant, known := unescaped[s.next()]
			if !known {
				return "", false
			}
			b.WriteString(meant)
		default:
			b.WriteByte(c)
		}
	}
}

var configEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// Quote writes a value for a config.
func Quote(value string) string { return `"` + configEscaper.Replace(value) + `"` }

func encodeConfig(options []option) (content []byte) {
	for i, o := range options {
		isNewSection := i == 0 || o.section != options[i-1].section || o.subsection != options[i-1].subsection
		if isNewSection && o.subsection == "" {
			content = fmt.Appendf(content, "[%s]\n", o.section)
		} else if isNewSection {
			content = fmt.Appendf(content, "[%s %s]\n", o.section, Quote(o.subsection))
		}
		if strings.ContainsAny(o.value, "#;\"\\\n\t\r") || o.value != strings.TrimSpace(o.value) {
			o.value = Quote(o.value)
		}
		content = fmt.Appendf(content, "\t%s = %s\n", o.key, o.value)
	}
	return content
}
