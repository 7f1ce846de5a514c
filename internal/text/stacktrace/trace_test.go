package stacktrace

import (
	"slices"
	"testing"

	. "understudy/internal/dev/testkit"
)

var traces = map[string][]Frame{
	"panic: boom\r\n\r\ngoroutine 1 [running]:\r\nmain.(*Cart).Total(0x0, {0x1, 0x2})\r\n\t/home/a b/cart.go:12 +0x1d\r\nruntime.main()\r\n\t/usr/local/go/src/runtime/proc.go:272 +0x28b\r\n": {
		{"/home/a b/cart.go", 12, 0, "main.(*Cart).Total"},
	},
	"TypeError: x\n    at async Cart.total (C:\\app (old)\\cart.js:3:9)\n    at file:///srv/my%20app/main.mjs:8:1\n    at run (/srv/node_modules/x/i.js:1:1)\n    at node:internal/main:17:47": {
		{"C:/app (old)/cart.js", 3, 9, "Cart.total"}, {"/srv/my app/main.mjs", 8, 1, ""},
	},
	"total@http://localhost:5173/src/cart.ts?t=17:3:9\n ❯ rate src/price.js:3:9": {{"http://localhost:5173/src/cart.ts", 3, 9, "total"}, {"src/price.js", 3, 9, "rate"}},
	"Traceback (most recent call last):\n  File \"app.py\", line 9, in <module>\n  File \"shop/cart.py\", line 2, in total\n  File \"/usr/lib/python3.12/json/decoder.py\", line 1, in x\nValueError: x": {
		{"shop/cart.py", 2, 0, "total"}, {"app.py", 9, 0, "<module>"},
	},
	"thread 'main' panicked at src/cart.rs:6:5:\nboom\n   2: shop::cart::total\n             at ./src/cart.rs:6:5\n   3: core::x\n             at /rustc/ab/library/core/src/x.rs:1:1": {
		{"src/cart.rs", 6, 5, ""}, {"./src/cart.rs", 6, 5, "shop::cart::total"},
	},
	"java.lang.Error: x\n\tat app//com.shop.Cart$Line.total(Cart.java:5)\n\tat java.base/java.lang.reflect.Method.invoke(Method.java:569)\n\tat Main.main(Main.kt:2)": {
		{"com/shop/Cart.java", 5, 0, "com.shop.Cart$Line.total"}, {"Main.kt", 2, 0, "Main.main"},
	},
	"./a.go:3:1: undefined: x\nsrc/a.ts(4,2): error TS2304: x":            {{"./a.go", 3, 1, ""}, {"src/a.ts", 4, 2, ""}},
	"We meet at 10:30, see https://example.com:8080/a and version 1.2:3.": nil,
}

func TestParse(t *testing.T) {
	for text, want := range traces {
		Equal(t, slices.DeleteFunc(Parse(text), Frame.Foreign), want)
	}
}

func FuzzParse(f *testing.F) {
	for text := range traces {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, frame := range Parse(text) {
			if frame.Line < 0 || frame.Column < 0 || len(frame.File) > 2*maxLineBytes {
				t.Fatalf("%+v", frame)
			}
		}
	})
}
