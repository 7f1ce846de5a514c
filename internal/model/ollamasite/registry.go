// Package ollamasite reads Ollama's public library. That has no API for search or tags, so its pages are read, by their links and not their styles.
package ollamasite

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/PuerkitoBio/goquery"

	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/internal/text/advice"
	"understudy/internal/text/lazy"
)

// Registry is a site with pages, and an API with manifests.
type Registry struct {
	Site string
	API  string
}

// Model is one result of a search.
type Model struct {
	Name         string   `json:"name"`
	Description  string   `json:"description"`
	Capabilities []string `json:"capabilities,omitempty"`
	Sizes        []string `json:"sizes,omitempty"`
	Pulls        string   `json:"pulls,omitempty"`
	Updated      string   `json:"updated,omitempty"`
	Installed    bool     `json:"installed"`
}

var errNotFound = errors.New("HTTP 404")

func get(ctx context.Context, address string, header http.Header) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	req.Header = header
	answer, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the registry: %w", err)
	}
	defer answer.Body.Close()
	if answer.StatusCode == http.StatusNotFound {
		return nil, fmt.Errorf("%s: %w", address, errNotFound)
	} else if answer.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: HTTP %d; try again later", address, answer.StatusCode)
	}
	return io.ReadAll(io.LimitReader(answer.Body, 16<<20))
}

func (r Registry) page(ctx context.Context, path string, header http.Header) (*goquery.Document, error) {
	body, err := get(ctx, strings.TrimRight(r.Site, "/")+path, header)
	if err != nil {
		return nil, err
	}
	return goquery.NewDocumentFromReader(bytes.NewReader(body))
}

func (r Registry) errChanged(what string) error {
	return fmt.Errorf("the %s of %s has changed its shape, and understudy cannot read it; look there in a browser, and upgrade understudy", what, r.Site)
}

// Search returns up to limit models. category may be empty.
func (r Registry) Search(ctx context.Context, query, category string, limit int) ([]Model, error) {
	values := url.Values{"q": {query}}
	if category != "" {
		values.Set("c", category)
	}
	all := []Model{}
	for page, header := 1, (http.Header{}); len(all) < limit && page <= 3; page++ {
		doc, err := r.page(ctx, "/search?"+values.Encode(), header)
		if err != nil {
			return nil, err
		}
		if all = appendModels(all, doc); doc.Find(`[hx-get*="page="]`).Length() == 0 {
			break
		}
		values.Set("page", strconv.Itoa(page+1))
		header.Set("HX-Request", "true") // as the page itself asks for more
	}
	if len(all) > 0 {
		return all[:min(len(all), limit)], nil
	}
	// A search for nothing lists the popular models. If that too seems empty, the fault is not the query's.
	doc, err := r.page(ctx, "/search", http.Header{})
	if err == nil && len(appendModels(nil, doc)) == 0 {
		err = r.errChanged("search page")
	}
	return all, err
}

var (
	modelLink    = lazy.Compile(`^/(?:library/([\w.-]+)|([\w-]+/[\w.-]+))$`)
	sizeBadge    = lazy.Compile(`^(e|\d+x)?\d+(\.\d+)?[bmt]$`)
	pullCount    = lazy.Compile(`(?i)([\d.,]+[KMB]?) ?(?:pulls?|downloads?)\b`)
	age          = lazy.Compile(`(?i)yesterday|(?:\d+|an?) \w+ ago`)
	capabilities = []string{"tools", "thinking", "vision", "embedding", "audio", "cloud", "insert"}
)

func words(s *goquery.Selection) string { return text.Squeezed(s.Text()) }

func appendModels(all []Model, doc *goquery.Document) []Model {
	for _, item := range doc.Find("li:has(h2), li[x-test-model]").EachIter() {
		link := modelLink.FindStringSubmatch(item.Find("a").AttrOr("href", ""))
		if link == nil || slices.ContainsFunc(all, func(m Model) bool { return m.Name == link[1]+link[2] }) {
			continue
		}
		m := Model{Name: link[1] + link[2], Description: text.Shorten(words(item.Find("p").Not(":has(span)").First()), 300)}
		var facts []string
		for _, span := range item.Find("span").Not(":has(span), h2 span").EachIter() {
			badge := words(span)
			if facts = append(facts, badge, span.AttrOr("title", "")); slices.Contains(capabilities, badge) && !slices.Contains(m.Capabilities, badge) {
				m.Capabilities = append(m.Capabilities, badge)
			} else if sizeBadge.MatchString(badge) && !slices.Contains(m.Sizes, badge) {
				m.Sizes = append(m.Sizes, badge)
			}
		}
		line := text.Squeezed(strings.Join(facts, " "))
		if pulls := pullCount.FindStringSubmatch(line); pulls != nil {
			m.Pulls = pulls[1]
		}
		m.Updated = age.FindString(line)
		all = append(all, m)
	}
	return all
}

// repository returns a model's path in the registry, without its tag.
func repository(name string) (string, error) {
	name, _, _ = strings.Cut(strings.TrimSpace(name), ":")
	if !strings.Contains(name, "/") {
		name = "library/" + name
	}
	if !modelLink.MatchString("/"+name) || strings.Contains(name, "/.") {
		return "", fmt.Errorf("%q is not the name of a model in the registry, such as qwen3", strings.TrimPrefix(name, "library/"))
	}
	return name, nil
}

// Tags returns all of a model's tags.
func (r Registry) Tags(ctx context.Context, name string) (tags []string, err error) {
	repo, err := repository(name)
	if err != nil {
		return nil, err
	}
	doc, err := r.page(ctx, "/"+repo+"/tags", http.Header{})
	if errors.Is(err, errNotFound) {
		return nil, fault.NotFound.Errorf("the registry has no model %q", name).Then(advice.SearchModels)
	} else if err != nil {
		return nil, err
	}
	link := regexp.MustCompile(`(?i)^/` + regexp.QuoteMeta(repo) + `:(\w[\w.-]*)$`)
	for _, a := range doc.Find("a").EachIter() {
		if m := link.FindStringSubmatch(a.AttrOr("href", "")); m != nil && !slices.Contains(tags, m[1]) {
			tags = append(tags, m[1])
		}
	}
	if tags == nil {
		return nil, r.errChanged("page of tags")
	}
	return tags, nil
}
