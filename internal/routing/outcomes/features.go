package outcomes

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"understudy/internal/text"
	"understudy/internal/text/lazy"

	"github.com/minio/blake2b-simd"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Task is a piece of work, of which only hashes are kept.
type Task struct {
	Text, Type string
	Tags       []string
	Risk       string
}

const (
	featureVersion = "hash-bow-v1"
	dimensions     = 128
	maxTaskChars   = 20_000
	maxWords       = 512
)

var risks = []string{"low", "standard", "high", "critical"}

func folded(s string) string { return cases.Fold().String(s) }

// checked brings a task to the form that is hashed.
func (t Task) checked() (Task, error) {
	clean := Task{Text: text.Squeezed(t.Text), Type: text.Squeezed(t.Type), Tags: []string{}, Risk: cmp.Or(folded(text.Squeezed(t.Risk)), "standard")}
	for _, tag := range t.Tags {
		clean.Tags = append(clean.Tags, folded(text.Squeezed(tag)))
	}
	slices.Sort(clean.Tags)
	switch clean.Tags = slices.Compact(clean.Tags); {
	case clean.Text == "" || utf8.RuneCountInString(clean.Text) > maxTaskChars:
		return clean, fmt.Errorf("task must have from 1 to %d characters", maxTaskChars)
	case len(clean.Tags) > 50 || anyLonger(64, clean.Type) || anyLonger(64, clean.Tags...):
		return clean, errors.New("task_type and each tag may have 64 characters, and there may be 50 tags")
	}
	return clean, oneOf("risk", clean.Risk, risks)
}

func anyLonger(chars int, texts ...string) bool {
	return slices.ContainsFunc(texts, func(s string) bool { return utf8.RuneCountInString(s) > chars })
}

func oneOf(name, value string, allowed []string) error {
	if !slices.Contains(allowed, value) {
		return fmt.Errorf("%s must be one of %s", name, strings.Join(allowed, ", "))
	}
	return nil
}

func (t Task) normal() string { return folded(norm.NFKC.String(t.Text)) }

func (t Task) fingerprint() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(t.normal()+"\n"+folded(t.Type)+"\n"+strings.Join(t.Tags, "|"))))
}

// Features is a vector of length 1, as pairs of an index and a value.
type Features [][2]float64

var (
	token      = lazy.Compile(`[\pL\pN_+#./-]{2,}`)
	sourceLike = lazy.Compile(`[/\\]|\.(py|js|ts|rs)`)
)

// features follows botte's hash-bow-v1 to the bit, so that an imported record can be compared with a new one.
func (t Task) features() (f Features) {
	var sums [dimensions]float64
	count := func(holds bool, name string) {
		if holds {
			hash, _ := blake2b.New(&blake2b.Config{Size: 8, Person: []byte("botte-qa")}) // both are within its bounds
			hash.Write([]byte(name))
			digest := hash.Sum(nil)
			sums[binary.BigEndian.Uint32(digest)%dimensions] += float64(digest[4]&1)*2 - 1
		}
	}
	words := token.FindAllString(t.normal(), maxWords)
	for i, word := range words {
		count(true, "w:"+word)
		count(i > 0, "b:"+words[max(i-1, 0)]+"|"+word)
	}
	count(true, fmt.Sprint("length:", min(len(words)/20, 10)))
	count(strings.Contains(t.Text, "```"), "shape:multiline_or_code")
	count(sourceLike.MatchString(t.Text), "shape:path_or_source")
	count(strings.Contains(t.Text, "?"), "shape:question")
	count(t.Type != "", "type:"+folded(t.Type))
	for _, tag := range t.Tags {
		count(true, "tag:"+tag)
	}
	length := 0.0
	for _, sum := range sums {
		length = math.Hypot(length, sum)
	}
	for i, sum := range sums {
		if sum != 0 {
			f = append(f, [2]float64{float64(i), rounded(sum/length, 7)})
		}
	}
	return f
}

func (f Features) valid() bool {
	return len(f) <= dimensions && !slices.ContainsFunc(f, func(pair [2]float64) bool { return pair[0] < 0 || pair[0] >= dimensions || math.Abs(pair[1]) > 1 })
}

// similarity is the cosine, from 0 to 1. Both must be valid.
func (f Features) similarity(other Features) (cosine float64) {
	var dense [dimensions]float64
	for _, pair := range f {
		dense[int(pair[0])] = pair[1]
	}
	for _, pair := range other {
		cosine += dense[int(pair[0])] * pair[1]
	}
	return min(max(cosine, 0), 1)
}

func rounded(x float64, places int) float64 {
	return math.Round(x*math.Pow10(places)) / math.Pow10(places)
}
