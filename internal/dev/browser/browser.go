// Package browser drives Chromium as a person would, for the page's tests and its benchmark.
package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chromedp/chromedp"
)

// Start returns the context of a new browser's first tab. It can reach nothing but loopback.
func Start(ctx context.Context) (_ context.Context, stop func()) {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.NoSandbox, chromedp.WindowSize(1440, 1000), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
	)
	ctx, stopAllocator := chromedp.NewExecAllocator(ctx, options...)
	ctx, stopTab := chromedp.NewContext(ctx)
	return ctx, func() {
		_ = chromedp.Cancel(ctx) // it waits for the browser's end, after which its folder can go
		stopTab()
		stopAllocator()
	}
}

// Eval returns the value of an expression, or of the promise that it gives. Each %s in it stands for an argument, as JSON.
func Eval[T any](tab context.Context, expression string, args ...any) (T, error) {
	for i, arg := range args {
		encoded, err := json.Marshal(arg)
		if err != nil {
			return *new(T), err
		}
		args[i] = string(encoded)
	}
	if len(args) > 0 {
		expression = fmt.Sprintf(expression, args...)
	}
	return chromedp.Run(tab, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Patience is how long Await waits.
const Patience = time.Minute

// Await returns once an expression is true, also across a reload.
func Await(tab context.Context, expression string, args ...any) error {
	for deadline := time.Now().Add(Patience); ; time.Sleep(20 * time.Millisecond) {
		holds, err := Eval[bool](tab, "Promise.resolve("+expression+").then(Boolean)", slices.Clone(args)...)
		if holds {
			return nil
		} else if time.Now().After(deadline) || tab.Err() != nil {
			return errors.Join(fmt.Errorf("it never held that %s, with %q", expression, args), err)
		}
	}
}

// find gives the first visible element of a selector whose text holds another.
const find = `[...document.querySelectorAll(%s)].find((e) => e.checkVisibility() && e.innerText.includes(%s))`

// See returns once an element of a selector is visible, and holds a text.
func See(tab context.Context, selector, text string) error { return Await(tab, find, selector, text) }

// Miss returns once none is.
func Miss(tab context.Context, selector, text string) error {
	return Await(tab, "!"+find, selector, text)
}

// Point returns the middle of such an element, once it is still on the screen, with nothing over it.
func Point(tab context.Context, selector, text string) (x, y float64, err error) {
	const uncovered = `(async (e) => {
		const middle = (box) => [box.x + box.width / 2, box.y + box.height / 2];
		e.scrollIntoView({block: "center"});
		window.point = middle(e.getBoundingClientRect());
		await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
		const isStill = !document.querySelector("[aria-busy=true]") && String(window.point) === String(middle(e.getBoundingClientRect()));
		return isStill && e.contains(document.elementFromPoint(...window.point));
	})(` + find + `)`
	if err := Await(tab, uncovered, selector, text); err != nil {
		return 0, 0, err
	}
	point, err := Eval[[2]float64](tab, "window.point")
	return point[0], point[1], err
}

// Click clicks such an element with the mouse.
func Click(tab context.Context, selector, text string, options ...chromedp.MouseOption) error {
	x, y, err := Point(tab, selector, text)
	if err != nil {
		return err
	}
	return chromedp.Do(tab, chromedp.MouseClickXY(x, y, options...))
}
