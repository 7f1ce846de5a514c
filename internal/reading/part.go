package reading

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"understudy/internal/text"
)

// Costs are in tenths of a token. They lean high, since a log has many digits and signs, which
// most tokenizers spell out. A part that the server still finds too long is read in halves.
const (
	token    = 10
	lineCost = 6 * token // its number and its end
	markCost = 25 * token
)

var byteCosts = func() (costs [256]uint8) {
	for b := range costs {
		switch {
		case b == ' ':
			costs[b] = 1
		case b|0x20 >= 'a' && b|0x20 <= 'z':
			costs[b] = 3
		case b >= 0x80:
			costs[b] = 4
		case b >= '0' && b <= '9':
			costs[b] = token
		default:
			costs[b] = 7
		}
	}
	return costs
}()

func costOf(s string) (cost int) {
	for i := range len(s) {
		cost += int(byteCosts[s[i]])
	}
	return cost
}

func (p piece) cost() int {
	if p.goesOn {
		return costOf(p.text)
	}
	return costOf(p.text) + lineCost
}

func framingCost(name string) int { return costOf(name) + 50*token }

// section is a span to read, or the notes on some spans.
type section struct {
	spans []span
	notes string
	cost  int
}

func (s span) section() section {
	return section{spans: []span{s}, cost: weigh(s.pieces(), piece.cost) + framingCost(s.doc.Name)}
}

// part is what one prompt holds.
type part []section

func (p part) spans() (spans []span) {
	for _, s := range p {
		spans = append(spans, s.spans...)
	}
	return spans
}

// split cuts documents on line boundaries. It goes from the start, so that a log which has grown keeps its earlier parts.
func split(docs []*Document, room int) []part {
	var sections []section
	for _, d := range docs {
		from, left := 0, room-framingCost(d.Name)
		for to := 0; to < len(d.pieces); to++ {
			if left -= d.pieces[to].cost(); left < 0 && to > from+1 {
				var before span
				before, from = span{d, from, len(d.pieces)}.cutNear(to)
				sections, to, left = append(sections, before.section()), from-1, room-framingCost(d.Name)
			}
		}
		sections = append(sections, span{d, from, len(d.pieces)}.section())
	}
	return pack(sections, room)
}

// cutNear returns the span up to the start of the line that holds a piece, and where the rest starts.
// A line too long for that is cut there, and the two sides overlap, so that no phrase is only seen in halves.
func (s span) cutNear(at int) (before span, rest int) {
	for start := at; start > s.from+(at-s.from)/2; start-- {
		if !s.doc.pieces[start].goesOn {
			return span{s.doc, s.from, start}, start
		}
	}
	return span{s.doc, s.from, at}, max(at-1, s.from+1)
}

func pack(sections []section, room int) (parts []part) {
	left := 0
	for _, s := range sections {
		if left -= s.cost; left < 0 {
			parts, left = append(parts, nil), room-s.cost
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], s)
	}
	return parts
}

// halves returns nil for a part that cannot be made smaller.
func (p part) halves() []part {
	if len(p) > 1 {
		return []part{p[:len(p)/2], p[len(p)/2:]}
	}
	s := p[0].spans[0]
	if p[0].notes != "" || s.to-s.from < 2 {
		return nil
	}
	before, rest := s.cutNear((s.from + s.to) / 2)
	return []part{{before.section()}, {span{s.doc, rest, s.to}.section()}}
}

// invisible breaks up the tokens that end a turn in a chat template, which a server would honour in a file too.
const invisible = "\u2060"

var turnTokens = func() *strings.Replacer {
	var pairs []string
	for _, start := range []string{"<|", "<｜", "<start_of_turn>", "<end_of_turn>", "<s>", "</s>", "[INST]", "[/INST]", "[SYSTEM_PROMPT]", "[TOOL_"} {
		pairs = append(pairs, start, start[:1]+invisible+start[1:])
	}
	return strings.NewReplacer(pairs...)
}()

// framed returns the part between marks that hold its own hash, so that nothing in it can pass for one.
func (p part) framed(numbered bool) string {
	var labels, bodies []string
	for _, s := range p {
		var body strings.Builder
		if s.notes == "" {
			s.spans[0].render(&body, numbered)
			labels, bodies = append(labels, "FILE "+text.OneLine(s.spans[0].doc.Name)), append(bodies, body.String())
		} else if len(labels) == 0 {
			labels, bodies = []string{"NOTES"}, []string{s.notes}
		} else {
			bodies[0] += "\n\n" + s.notes
		}
	}
	all := strings.Join(slices.Concat(labels, bodies), "\n")
	tag := hashOf(all)
	for strings.Contains(all, tag) {
		tag = hashOf(tag)
	}
	var b strings.Builder
	for i, body := range bodies {
		fmt.Fprintf(&b, "<<<%s %s>>>\n%s\n<<<%s END>>>\n", tag, turnTokens.Replace(labels[i]), turnTokens.Replace(body), tag)
	}
	return b.String()
}

func hashOf(s string) string {
	sum := sha256.Sum256([]byte(s))
	return fmt.Sprintf("%x", sum[:6])
}
