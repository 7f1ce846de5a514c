package outline

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// line is one of a file, without its end.
type line struct {
	text     string
	code     string // as long as text, with spaces for a comment and quotes for a string
	depth    int    // of the brackets that are open at its start
	inString bool   // it starts in one
}

func (l line) indent() string { return l.text[:len(l.text)-len(strings.TrimLeft(l.text, " \t"))] }

func (l line) isBlank() bool { return strings.TrimSpace(l.text) == "" }

// hasCode is false for the later lines of a string.
func (l line) hasCode() bool { return !l.inString && strings.TrimSpace(l.code) != "" }

// blank returns content with its comments and strings blanked. A string takes its line ends with it.
func (l *language) blank(content string) ([]byte, error) {
	code, from := []byte(content), 0
	for _, token := range append(l.tokens.FindAllStringSubmatchIndex(content, -1), []int{len(content), len(content)}) {
		if stray := strings.IndexAny(content[from:token[0]], "\"'`"); stray >= 0 {
			return nil, fmt.Errorf("a string in line %d does not end", 1+strings.Count(content[:from+stray], "\n"))
		}
		from = token[1]
		for group := 2; group < len(token); group += 2 {
			for i := token[group]; i < token[group+1]; i++ {
				if isString := group > 2; isString {
					code[i] = '"'
				} else if code[i] != '\n' {
					code[i] = ' '
				}
			}
		}
	}
	return code, nil
}

const opening, closing = "([{", ")]}"

func (l *language) lex(content string) (lines []line, err error) {
	code, err := l.blank(content)
	if err != nil {
		return nil, err
	}
	var open []byte
	at := 0
	for whole := range strings.Lines(content) {
		text := strings.TrimSuffix(whole, "\n")
		one := line{text: text, code: string(code[at : at+len(text)]), depth: len(open), inString: at > 0 && code[at-1] != '\n'}
		for _, c := range []byte(one.code) {
			if i := strings.IndexByte(opening, c); i >= 0 {
				open = append(open, closing[i])
			} else if bytes.HasSuffix(open, []byte{c}) {
				open = open[:len(open)-1]
			} else if strings.IndexByte(closing, c) >= 0 {
				return nil, fmt.Errorf("the %c in line %d closes nothing", c, len(lines)+1)
			}
		}
		lines, at = append(lines, one), at+len(whole)
	}
	if len(open) > 0 {
		return nil, errors.New("a " + string(open[len(open)-1]) + " is missing")
	}
	return lines, nil
}
