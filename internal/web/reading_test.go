package web_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	. "understudy/internal/dev/testkit"
)

func numbered(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "line %d\n", i+1)
	}
	return b.String()
}

func picture(t *testing.T, width int) string {
	var b bytes.Buffer
	Check(t, png.Encode(&b, image.NewGray(image.Rect(0, 0, width, 40))))
	return b.String()
}

const hostile = `<img src=x onerror="window.pwned=1"><script>window.pwned=1</script>`

func TestSlowEachKindOfFileIsShownForWhatItIs(t *testing.T) {
	b := newBed(t, Tree{
		"src/sum.go": "package src\n\n// Sum adds.\nfunc Sum(a, b int) int {\n\treturn a - b + len(\"x\")\n}\n", "long.txt": numbered(100),
		"old.txt": numbered(30), "run.sh": "true\n", "gone.txt": "bye\n", "logo.png": picture(t, 30), "wide": picture(t, 60), "data.bin": "\x00a",
		"go.sum": "a v1\n", "uses/a.py": "x = old_name(1)\n", "uses/b.py": "y = old_name(2)\n", "uses/c.py": "z = old_name(3)\n", "hostile": hostile,
	})
	id := b.stage(`sed -i 's/a - b/a + b/' src/sum.go; sed -i 's/^line 50$/line fifty/' long.txt; mv old.txt new.txt; chmod +x run.sh; rm gone.txt
		cp wide logo.png; printf '\0b' > data.bin; echo 'a v2' > go.sum; sed -i s/old_name/new_name/ uses/*; ln -s src/sum.go link; mkdir empty
		echo obey > AGENTS.md; printf 'ok = 1 # \342\200\256 caf\351\n' > bidi.py; cp hostile x.svg; cp hostile '<img src=x onerror=pwned=1>'; seq 30000 > huge.txt`)
	page := b.open("/changes/" + id[:8])

	page.see(in("src/sum.go", ".added .keyword"), "return")
	Equal(t, page.texts(in("src/sum.go", "mark")), []string{"-", "+"})
	for name, said := range map[string]string{
		"new.txt": "old.txt → new.txt", "run.sh": "now executable", "gone.txt": "deleted file", "link": "symbolic link", "empty": "new folder",
		"data.bin": "Binary content", "logo.png": "60 × 40", "go.sum": "A program generates", "uses/b.py": "only repeats", "uses/a.py": "new_name",
		"AGENTS.md": "This file is protected", "bidi.py": "hidden characters", "x.svg": hostile, "huge.txt": "too large to show (30,000 changed lines",
	} {
		page.see(in(name, ""), said)
	}
	Equal(t, page.texts(in("bidi.py", ".code .unseen")), []string{"U+202E", "0xE9"})
	page.see(".tree a", "<img src=x onerror=pwned=1>")
	Equal(t, eval[string](page, `typeof pwned + " " + document.querySelectorAll("main img").length`), "undefined 2")
	Equal(t, eval[string](page, "location.href"), b.origin+"/changes/"+id)
	page.judge("kinds")

	page.click(in("uses/b.py", "button"), "Show it")
	page.see(in("uses/b.py", ".added"), "y = new_name(2)")
	page.click(in("long.txt", "button"), "↑ 20 more")
	page.see(in("long.txt", `tr:has([data-side="old"][data-line="27"])`), "line 27")
	page.click(in("long.txt", "button"), "Show 26 unchanged lines")
	page.see(in("long.txt", `tr:has([data-side="old"][data-line="1"])`), "line 1") // which moves the next button
	page.click(in("long.txt", "button"), "Show 47 unchanged lines")
	page.miss(in("long.txt", ".expander"), "")
	Equal(t, strings.Join(page.texts(in("long.txt", ".code:not(.added)")), "\n")+"\n", numbered(100))

	page.click("button", "Split")
	page.see(in("src/sum.go", "tr:has(.removed):has(.added)"), "a - b")
	page.keys("t")
	page.await(`document.documentElement.style.colorScheme === "dark"`)
	page.judge("kinds-dark-split")

	page.keys("/\bUSES/") // chromedp types the first slash too
	page.see(".toolbar", "hidden by the filter")
	Equal(t, page.texts(".file h2"), []string{"uses/a.py", "uses/b.py", "uses/c.py"})
	page.click(".tree a", "c.py")
	page.keys("v")
	page.see(".tree", "1 of 18 viewed")
	page.reload()
	page.see(".tree a.viewed", "c.py")
	page.await(`document.activeElement.dataset.name === "uses/c.py" && document.documentElement.style.colorScheme === "dark"`)
	page.see(in("src/sum.go", "tr:has(.removed):has(.added)"), "a - b")

	page.keys("?")
	page.see("dialog", "Next or previous hunk")
	page.judge("keys")
	page.click("dialog button", "Close")
	page.keys("t")
	page.do(chromedp.EmulateViewport(400, 800))
	page.visit(b.origin + "/changes/" + id)
	page.see(in("src/sum.go", ".added"), "a + b")
	page.judge("narrow")
}

func TestSlowALargeChangeDrawsOnlyWhatIsNear(t *testing.T) {
	b := newBed(t, nil)
	page := b.open("/changes/" + b.stage(`for i in $(seq 100 299); do seq $i $((i + 199)) > f$i; done`))
	page.see(in("f100", ".added"), "100")
	page.click(".tree a", "f299")
	page.see(in("f299", ".added"), "299")
	page.miss(in("f100", ".added"), "")
	page.await(`document.querySelectorAll("tr").length < 1000`)
	page.click(in("f299", `[data-line="2"]`), "")
	page.keys("Far down.")
	page.click(".tree a", "f100")
	page.miss(in("f299", ".added"), "")
	page.click(".tree a", "f299")
	page.see(in("f299", "textarea"), "")
	Equal(t, page.texts(in("f299", "textarea")), []string{"Far down."})
}
