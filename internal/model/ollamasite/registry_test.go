package ollamasite

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	. "understudy/internal/dev/testkit"
)

// The site has had two layouts: one with marks for its own tests, and one without.
const (
	marked = `<li x-test-model><a href="/library/qwen3"><h2><span x-test-search-response-title>qwen3</span></h2><p class="max-w-lg">Dense &amp; MoE, from 7b up.</p>
		<span x-test-capability>tools</span><span x-test-size>0.6b</span><span x-test-size>8x7b</span>
		<p><span><span x-test-pull-count>15.2M</span><span>&nbsp;Pulls</span></span><span title="Jan 1, 2026"><span>Updated&nbsp;</span><span x-test-updated>2 months ago</span></span></p></a></li>`
	bare = `<li><a href="/someone/coder"><h2 title="coder">coder</h2><span>vision</span><p>Writes code.</p><span title="5,075 downloads">5.1K</span><span>e4b</span></a></li>`
)

func serve(t *testing.T, handler http.HandlerFunc) Registry {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Registry{server.URL, server.URL}
}

func TestSearch(t *testing.T) {
	r := serve(t, func(w http.ResponseWriter, req *http.Request) {
		switch q := req.URL.Query(); {
		case q.Get("q") == "zzz":
			fmt.Fprint(w, `<ul><li><a href="/blog/news">Blog</a></li></ul>`)
		case q.Get("page") == "2" && q.Get("q") == "a&c=b #" && q.Get("c") == "tools":
			fmt.Fprint(w, marked+bare)
		default:
			fmt.Fprint(w, `<ul>`+marked+`<li hx-get="/search?page=2"></li></ul>`)
		}
	})
	found, err := r.Search(t.Context(), "a&c=b #", "tools", 25)
	Check(t, err)
	Equal(t, found, []Model{
		{Name: "qwen3", Description: "Dense & MoE, from 7b up.", Capabilities: []string{"tools"}, Sizes: []string{"0.6b", "8x7b"}, Pulls: "15.2M", Updated: "2 months ago"},
		{Name: "someone/coder", Description: "Writes code.", Capabilities: []string{"vision"}, Sizes: []string{"e4b"}, Pulls: "5,075"},
	})
	found, err = r.Search(t.Context(), "zzz", "", 25)
	Equal(t, []any{found, err}, []any{[]Model{}, nil})
}

func TestAPageOfAnotherShapeIsNoEmptyResult(t *testing.T) {
	r := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `<div id="app"></div>`) })
	_, err := r.Search(t.Context(), "qwen", "", 5)
	WantError(t, err, "changed its shape")
	_, err = r.Tags(t.Context(), "qwen3")
	WantError(t, err, "changed its shape")
}

func TestTagsAndSizes(t *testing.T) {
	r := serve(t, func(w http.ResponseWriter, req *http.Request) {
		switch req.URL.Path {
		case "/library/qwen3/tags":
			fmt.Fprint(w, `<a href="/library/qwen3:latest">a</a><a href="/library/qwen3:8b-q4_K_M">b</a><a href="/library/qwen3:latest">c</a><a href="/library/other:1b">d</a>`)
		case "/v2/library/qwen3/manifests/latest":
			fmt.Fprint(w, `{"config":{"size":7},"layers":[{"size":5000},{"size":30}]}`)
		default:
			http.NotFound(w, req)
		}
	})
	tags, err := r.Tags(t.Context(), "qwen3:8b")
	Equal(t, []any{tags, err}, []any{[]string{"latest", "8b-q4_K_M"}, nil})
	size, err := r.Size(t.Context(), "qwen3", "latest")
	Equal(t, []any{size, err}, []any{int64(5037), nil})
	for name, why := range map[string]string{"nope": "has no model", "../x": "not the name", "a?b": "not the name", "..": "not the name", "": "not the name"} {
		_, err = r.Tags(t.Context(), name)
		WantError(t, err, why)
	}
}
