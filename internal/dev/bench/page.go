//go:build linux

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/chromedp/chromedp"

	"understudy/internal/dev/browser"
	. "understudy/internal/dev/testclient"
)

const (
	pageFiles  = 1000
	pageRounds = 5
	pageEdit   = `sed -i 's/return total + /return total - rate*/' */*.go` // 50 lines of each file, so 100,000 removed and added
)

func pageProject() string {
	root := Must(os.MkdirTemp(scratch, ""))
	for i := range pageFiles {
		source := fmt.Sprintf("package p%02d\n", i/50)
		for f := range 50 {
			source += fmt.Sprintf("\n// Step%d adds its share.\nfunc Step%d(total, rate int) int {\n\treturn total + %d\n}\n", i*50+f, i*50+f, f)
		}
		dir := filepath.Join(root, fmt.Sprintf("p%02d", i/50))
		Check(os.MkdirAll(dir, 0o755))
		Check(os.WriteFile(filepath.Join(dir, fmt.Sprintf("f%03d.go", i)), []byte(source), 0o644))
	}
	Check(Run(root, "sh", "-c", "git init -q && git add . && git -c user.name=bench -c user.email=bench@example.com commit -qm base"))
	return root
}

var loopbackURL = regexp.MustCompile(`http://(127\.0\.0\.1|localhost):\d+\S*`)

// viewer starts a server, and returns once it has printed its address.
func viewer(dir string, argv ...string) (url string, pid Process, stop func()) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = dir
	out := Must(cmd.StdoutPipe())
	Check(cmd.Start())
	for lines := bufio.NewScanner(out); url == "" && lines.Scan(); {
		url = loopbackURL.FindString(lines.Text())
	}
	go func() { _, _ = io.Copy(io.Discard, out) }()
	return url, Process(strconv.Itoa(cmd.Process.Pid)), func() {
		_ = cmd.Process.Signal(syscall.SIGINT) // difit ends with its tab
		_ = cmd.Wait()                         // its exit code says nothing here
	}
}

// firstFile returns the time from the request for a page to the frame after a row of the diff is in it.
func firstFile(tab context.Context, url, row string) time.Duration {
	Check(chromedp.Do(tab, chromedp.Navigate("about:blank"), chromedp.Navigate(url)))
	ms := Must(browser.Eval[float64](tab, `new Promise((resolve) => {
		const look = () => document.querySelector(%s) ? requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))) : setTimeout(look, 5);
		look();
	})`, row))
	return time.Duration(ms * float64(time.Millisecond))
}

// scrolling returns the sorted times of frames, in milliseconds: 600 at 100 pixels each, with a jump of a tenth of the change after every 100.
const scrolling = `(async () => {
	const frames = [];
	for (let last = performance.now(); frames.length < 600; last = performance.now()) {
		scrollBy(0, frames.length % 100 === 99 ? document.body.scrollHeight / 10 : 100);
		await new Promise(requestAnimationFrame);
		frames.push(performance.now() - last);
	}
	return frames.sort((a, b) => a - b);
})()`

func benchPage() {
	root := pageProject()
	stage := func(script string) string {
		s := serve(root)
		defer s.Stop()
		return s.run("sh", "-c", script).ChangeID
	}
	id := stage(pageEdit)
	tab, stopBrowser := browser.Start(context.Background())
	defer stopBrowser()
	ui := func() (string, Process, func()) {
		return viewer(root, *binary, "ui", "--no-open", "--config", configFile())
	}
	atChange := func(url string) string { return strings.Replace(url, "/#", "/changes/"+id+"#", 1) }

	ours := func() time.Duration {
		url, _, stop := ui()
		defer stop()
		return firstFile(tab, atChange(url), ".code.added")
	}
	var theirs sample
	if _, err := exec.LookPath("difit"); err == nil {
		edited := root + "-edited"
		Check(Run(scratch, "cp", "-a", root, edited))
		Check(Run(edited, "sh", "-c", pageEdit))
		theirs = func() time.Duration {
			url, _, stop := viewer(edited, "difit", ".", "--no-open", "--host", "127.0.0.1")
			defer stop()
			return firstFile(tab, url, "main tr")
		}
	}
	ms := medians(pageRounds, ours, theirs)
	compare("the page's first file, of 1,000 with 100,000 changed lines", ms[0], "difit", ms[1], "1 s, and less than difit", min(1000, ms[1]))

	url, pid, stop := ui()
	defer stop()
	firstFile(tab, atChange(url), ".code.added")
	frames := Must(browser.Eval[[]float64](tab, scrolling))
	longest := frames[len(frames)-1]
	fmt.Printf("| scroll that change | a frame takes %.0f ms, 99%% at most %.0f ms, the longest %.0f ms | | none over 100 ms | %s |\n",
		frames[len(frames)/2], frames[len(frames)*99/100], longest, verdict(longest <= 100))

	Check(chromedp.Do(tab, chromedp.Navigate(strings.Replace(url, "/#", "/?#", 1))))
	made := 0
	appears := medians(pageRounds, func() time.Duration {
		made++
		script := fmt.Sprintf("echo %d > new%d", made, made)
		stage(script)
		return timed(func() { Check(browser.See(tab, ".row", script)) })()
	})
	fmt.Printf("| a new change appears in the list, beside that one | %.0f ms | | 1 s | %s |\n", appears[0], verdict(appears[0] <= 1000))
	peak := pid.Megabytes("VmHWM")
	fmt.Printf("| the page's server, at its peak in all that | %.0f MB | | 200 MB | %s |\n", peak, verdict(peak < 200))
	benchPageStart()
}

// benchPageStart holds typed commands against a binary that has no page. As root, no container needs a copy of the binary.
func benchPageStart() {
	root := Must(os.MkdirTemp(scratch, ""))
	for _, args := range [][]string{{"version"}, {"exec", "--", "true"}} {
		typed := func(binary string) sample {
			if binary == "" {
				return nil
			}
			argv := append([]string{"env", "XDG_STATE_HOME=" + Must(os.MkdirTemp(scratch, "")), binary}, args...)
			return timed(func() { Check(Run(root, argv...)) })
		}
		ms := medians(3**rounds, typed(*binary), typed(*pageless))
		compare("`understudy "+strings.Join(args, " ")+"`, typed", ms[0], "with no page", ms[1], "within 3%", 1.03*ms[1])
	}
}
