# The tasks of `understudy eval`; tasks.go describes the fields. No prompt may be tuned to them.

- name: wrong-operator
  kind: fix
  task: "In calc.py, add subtracts. Make it add."
  files:
    calc.py: |
      def add(a, b):
          return a - b
  check: |
    from calc import *
    assert add(2, 3) == 5
  hidden: |
    from calc import *
    assert add(-1, 1) == 0 and add(10, 7) == 17
  writes: ["calc.py"]
  solution: {"calc.py": ["a - b", "a + b"]}

- name: range-end
  kind: fix
  task: "Fix total_up_to in series.py: the sum must include n itself."
  files:
    series.py: |
      def total_up_to(n):
          return sum(range(1, n))
  check: |
    from series import *
    assert total_up_to(3) == 6
  hidden: |
    from series import *
    assert [total_up_to(n) for n in (0, 1, 10)] == [0, 1, 55]
  writes: ["series.py"]
  solution: {"series.py": ["range(1, n)", "range(1, n + 1)"]}

- name: boundary
  kind: fix
  task: "Fix is_adult in ages.py: someone who is 18 is an adult."
  files:
    ages.py: |
      def is_adult(age):
          return age > 18
  check: |
    from ages import *
    assert is_adult(18)
  hidden: |
    from ages import *
    assert [is_adult(n) for n in (17, 18, 40)] == [False, True, True]
  writes: ["ages.py"]
  solution: {"ages.py": ["> 18", ">= 18"]}

- name: empty-list
  kind: fix
  task: "Make mean in stats.py return 0 for an empty list."
  files:
    stats.py: |
      def mean(values):
          return sum(values) / len(values)
  check: |
    from stats import *
    assert mean([]) == 0
  hidden: |
    from stats import *
    assert mean([]) == 0 and mean([1, 2]) == 1.5
  writes: ["stats.py"]
  solution: {"stats.py": ["len(values)", "max(len(values), 1)"]}

- name: missing-return
  kind: fix
  task: "full_name in names.py returns None. Make it return the name."
  files:
    names.py: |
      def full_name(first, last):
          first + " " + last
  check: |
    from names import *
    assert full_name("A", "B") == "A B"
  hidden: |
    from names import *
    assert full_name("Ada", "King") == "Ada King"
  writes: ["names.py"]
  solution: {"names.py": ["    first +", "    return first +"]}

- name: shared-default
  kind: fix
  task: "Fix add_tag in tags.py: calls that pass no list must not share one."
  files:
    tags.py: |
      def add_tag(tag, tags=[]):
          tags.append(tag)
          return tags
  check: |
    from tags import *
    add_tag("a")
    assert add_tag("b") == ["b"]
  hidden: |
    from tags import *
    add_tag("x")
    assert add_tag("y") == ["y"] and add_tag("z", ["a"]) == ["a", "z"]
  writes: ["tags.py"]
  solution: {"tags.py": ["tags=[]):\n", "tags=None):\n    tags = [] if tags is None else tags\n"]}

- name: constant
  kind: fix
  task: "Change the port in settings.py to 9090."
  files:
    settings.py: |
      HOST = "localhost"
      PORT = 8000
      RETRIES = 3
  check: |
    from settings import *
    assert PORT == 9090
  hidden: |
    from settings import *
    assert (HOST, PORT, RETRIES) == ("localhost", 9090, 3)
  writes: ["settings.py"]
  solution: {"settings.py": ["8000", "9090"]}

- name: missing-import
  kind: fix
  task: "circle.py fails with a NameError. Add the missing import."
  files:
    circle.py: |
      def area(radius):
          return math.pi * radius ** 2
  check: |
    from circle import *
    assert area(1) > 3
  hidden: |
    from circle import *
    assert round(area(2), 2) == 12.57
  writes: ["circle.py"]
  solution: {"circle.py": ["def area", "import math\n\n\ndef area"]}

- name: ignore-case
  kind: fix
  task: "Make count in words.py ignore letter case."
  files:
    words.py: |
      def count(word, text):
          return text.split().count(word)
  check: |
    from words import *
    assert count("a", "A a") == 2
  hidden: |
    from words import *
    assert count("The", "the THE cat") == 2 and count("x", "xx") == 0
  writes: ["words.py"]
  solution: {"words.py": ["text.split().count(word)", "text.lower().split().count(word.lower())"]}

- name: numeric-sort
  kind: fix
  task: "Fix sorted in sort.js: it must sort by value, so that 10 comes after 9."
  files:
    sort.js: |
      exports.sorted = (numbers) => [...numbers].sort();
  check: |
    const assert = require("assert"), m = require("./sort");
    assert.deepEqual(m.sorted([10, 9]), [9, 10]);
  hidden: |
    const assert = require("assert"), m = require("./sort");
    assert.deepEqual(m.sorted([100, -1, 20, 3]), [-1, 3, 20, 100]);
  writes: ["sort.js"]
  solution: {"sort.js": ["sort()", "sort((a, b) => a - b)"]}

- name: last-item
  kind: fix
  task: "Fix last in list.js, which returns undefined."
  files:
    list.js: |
      exports.last = (items) => items[items.length];
  check: |
    const assert = require("assert"), m = require("./list");
    assert.equal(m.last([1, 2]), 2);
  hidden: |
    const assert = require("assert"), m = require("./list");
    assert.equal(m.last(["a", "b", "c"]), "c");
  writes: ["list.js"]
  solution: {"list.js": ["items.length", "items.length - 1"]}

- name: strict-equal
  kind: fix
  task: "Make isZero in zero.js use strict equality."
  files:
    zero.js: |
      exports.isZero = (value) => value == 0;
  check: |
    const assert = require("assert"), m = require("./zero");
    assert.equal(m.isZero(""), false);
  hidden: |
    const assert = require("assert"), m = require("./zero");
    assert.deepEqual([0, "0", false].map(m.isZero), [true, false, false]);
  writes: ["zero.js"]
  solution: {"zero.js": ["== 0", "=== 0"]}

- name: find-the-file
  kind: fix
  task: "The greeting has a typo, Helo. Find it and fix it."
  files:
    app.py: |
      from lib.text import greet


      def main():
          return greet("you")
    lib/text.py: |
      def greet(name):
          return "Helo, " + name
  check: |
    import app
    assert app.main() == "Hello, you"
  hidden: |
    from lib.text import greet
    assert greet("Bo") == "Hello, Bo"
  writes: ["app.py", "lib/**"]
  solution: {"lib/text.py": ["Helo", "Hello"]}

- name: rename-function
  kind: rename
  task: "Rename the function calc in shapes.py to area."
  files:
    shapes.py: |
      def calc(w, h):
          return w * h
  check: |
    from shapes import *
    assert area(2, 3) == 6
  hidden: |
    from shapes import *
    assert area(4, 5) == 20 and "calc" not in dir()
  writes: ["shapes.py"]
  solution: {"shapes.py": ["calc", "area"]}

- name: rename-constant
  kind: rename
  task: "Rename MAX in limits.py to MAX_ITEMS, wherever it is used."
  files:
    limits.py: |
      MAX = 5


      def allowed(n):
          return n <= MAX
  check: |
    from limits import *
    assert MAX_ITEMS == 5
  hidden: |
    from limits import *
    assert MAX_ITEMS == 5 and allowed(5) and not allowed(6) and "MAX" not in dir()
  writes: ["limits.py"]
  solution: {"limits.py": ["MAX", "MAX_ITEMS"]}

- name: rename-parameter
  kind: rename
  task: "Rename the parameter n of pad in pad.py to width."
  files:
    pad.py: |
      def pad(text, n):
          return text.ljust(n, ".")
  check: |
    from pad import *
    pad("a", width=1)
  hidden: |
    from pad import *
    assert pad("a", width=3) == "a.."
  writes: ["pad.py"]
  solution: {"pad.py": ["n):\n    return text.ljust(n", "width):\n    return text.ljust(width"]}

- name: rename-class
  kind: rename
  task: "Rename the class Err in errors.py to ParseError."
  files:
    errors.py: |
      class Err(Exception):
          pass


      def fail():
          raise Err("no")
  check: |
    from errors import *
    assert issubclass(ParseError, Exception)
  hidden: |
    from errors import *
    try:
        fail()
    except ParseError:
        assert "Err" not in dir()
    else:
        assert False
  writes: ["errors.py"]
  solution: {"errors.py": ["Err(", "ParseError("]}

- name: rename-across-files
  kind: rename
  task: "Rename get to fetch_user in db.py, and update its use in view.py."
  files:
    db.py: |
      def get(id):
          return {"id": id}
    view.py: |
      import db


      def show(id):
          return str(db.get(id)["id"])
  check: |
    import db, view
    assert db.fetch_user(1) and view.show(1) == "1"
  hidden: |
    import db, view
    assert db.fetch_user(2) == {"id": 2} and view.show(7) == "7" and not hasattr(db, "get")
  writes: ["db.py", "view.py"]
  solution: {"db.py": ["get", "fetch_user"], "view.py": ["get", "fetch_user"]}

- name: rename-export
  kind: rename
  task: "Rename the export dbl in util.js to double."
  files:
    util.js: |
      exports.dbl = (n) => n * 2;
      exports.half = (n) => n / 2;
  check: |
    const assert = require("assert"), m = require("./util");
    assert.equal(m.double(2), 4);
  hidden: |
    const assert = require("assert"), m = require("./util");
    assert.deepEqual([m.double(5), m.half(4), m.dbl], [10, 2, undefined]);
  writes: ["util.js"]
  solution: {"util.js": ["dbl", "double"]}

- name: test-square
  kind: test
  task: "Create test_maths.py: a script that imports square from maths.py and asserts that square(4) is 16."
  files:
    maths.py: |
      def square(n):
          return n * n
  check: |
    exec(open("test_maths.py").read())
  hidden: |
    import maths


    def passes():
        scope = {"__name__": "tests"}
        try:
            exec(open("test_maths.py").read(), scope)
            for name, test in list(scope.items()):
                if name.startswith("test") and callable(test):
                    test()
        except AssertionError:
            return False
        return True


    assert passes()
    maths.square = lambda n: n + n
    assert not passes()
  writes: ["test_maths.py"]
  solution: {"test_maths.py": ["", "from maths import square\nassert square(4) == 16\n"]}

- name: test-reverse
  kind: test
  task: "Create test_strings.py: a script that imports reverse from strings.py and asserts that reverse(\"abc\") is \"cba\"."
  files:
    strings.py: |
      def reverse(text):
          return text[::-1]
  check: |
    exec(open("test_strings.py").read())
  hidden: |
    import strings


    def passes():
        scope = {"__name__": "tests"}
        try:
            exec(open("test_strings.py").read(), scope)
            for name, test in list(scope.items()):
                if name.startswith("test") and callable(test):
                    test()
        except AssertionError:
            return False
        return True


    assert passes()
    strings.reverse = lambda text: text
    assert not passes()
  writes: ["test_strings.py"]
  solution: {"test_strings.py": ["", "from strings import reverse\nassert reverse(\"abc\") == \"cba\"\n"]}

- name: test-even
  kind: test
  task: "Create test_parity.py: a script that imports is_even from parity.py and asserts that 2 is even and 3 is not."
  files:
    parity.py: |
      def is_even(n):
          return n % 2 == 0
  check: |
    exec(open("test_parity.py").read())
  hidden: |
    import parity


    def passes():
        scope = {"__name__": "tests"}
        try:
            exec(open("test_parity.py").read(), scope)
            for name, test in list(scope.items()):
                if name.startswith("test") and callable(test):
                    test()
        except AssertionError:
            return False
        return True


    assert passes()
    parity.is_even = lambda n: True
    assert not passes()
  writes: ["test_parity.py"]
  solution: {"test_parity.py": ["", "from parity import is_even\nassert is_even(2) and not is_even(3)\n"]}

- name: test-clamp
  kind: test
  task: "Create test_bounds.py: a script that imports clamp from bounds.py and asserts that a number above high gives high."
  files:
    bounds.py: |
      def clamp(n, low, high):
          return max(low, min(n, high))
  check: |
    exec(open("test_bounds.py").read())
  hidden: |
    import bounds


    def passes():
        scope = {"__name__": "tests"}
        try:
            exec(open("test_bounds.py").read(), scope)
            for name, test in list(scope.items()):
                if name.startswith("test") and callable(test):
                    test()
        except AssertionError:
            return False
        return True


    assert passes()
    bounds.clamp = lambda n, low, high: max(low, n)
    assert not passes()
  writes: ["test_bounds.py"]
  solution: {"test_bounds.py": ["", "from bounds import clamp\nassert clamp(9, 0, 5) == 5\n"]}

- name: has-key
  kind: migrate
  task: "Migrate lookup.py to Python 3: replace has_key with the in operator."
  files:
    lookup.py: |
      def knows(table, key):
          return table.has_key(key)
  check: |
    from lookup import *
    assert knows({"a": 1}, "a")
  hidden: |
    from lookup import *
    assert knows({"a": 0}, "a") and not knows({}, "a")
  writes: ["lookup.py"]
  solution: {"lookup.py": ["table.has_key(key)", "key in table"]}

- name: xrange
  kind: migrate
  task: "Replace every xrange in loops.py with range."
  files:
    loops.py: |
      def evens(n):
          return [i for i in xrange(n) if i % 2 == 0]


      def odds(n):
          return [i for i in xrange(n) if i % 2]
  check: |
    from loops import *
    assert evens(3) == [0, 2]
  hidden: |
    from loops import *
    assert evens(5) == [0, 2, 4] and odds(4) == [1, 3]
  writes: ["loops.py"]
  solution: {"loops.py": ["xrange", "range"]}

- name: new-api
  kind: migrate
  task: "In job.py, replace the call of log.write(level, text) with log.emit(text, level=level)."
  files:
    log.py: |
      def emit(text, level="info"):
          return level + ": " + text
    job.py: |
      import log


      def report(level, text):
          return log.write(level, text)
  check: |
    import job
    job.report("a", "b")
  hidden: |
    import job
    assert job.report("warn", "low") == "warn: low"
  writes: ["job.py"]
  solution: {"job.py": ["log.write(level, text)", "log.emit(text, level=level)"]}

- name: moved-module
  kind: migrate
  task: "Update kinds.py to import Mapping from collections.abc."
  files:
    kinds.py: |
      from collections import Mapping


      def is_table(value):
          return isinstance(value, Mapping)
  check: |
    from kinds import *
    assert is_table({})
  hidden: |
    from kinds import *
    assert is_table({}) and not is_table([]) and "collections.abc" in open("kinds.py").read()
  writes: ["kinds.py"]
  solution: {"kinds.py": ["collections import", "collections.abc import"]}

- name: buffer-from
  kind: migrate
  task: "In bytes.js, replace the deprecated new Buffer(text) with Buffer.from(text)."
  files:
    bytes.js: |
      exports.hex = (text) => new Buffer(text).toString("hex");
  check: |
    const assert = require("assert"), m = require("./bytes");
    assert(!String(m.hex).includes("new Buffer"));
  hidden: |
    const assert = require("assert"), m = require("./bytes");
    assert(m.hex("hi") === "6869" && String(m.hex).includes("Buffer.from"));
  writes: ["bytes.js"]
  solution: {"bytes.js": ["new Buffer", "Buffer.from"]}

- name: read-a-value
  kind: answer
  task: "What is the timeout in config.py, in seconds? Answer with the number."
  files:
    config.py: |
      RETRIES = 4
      TIMEOUT_SECONDS = 75
      POOL = 12
  answer: "^\\D*75\\D*$"
  right_answer: "75"

- name: which-exception
  kind: answer
  task: "Which exception does parse in reader.py raise for an empty line?"
  files:
    reader.py: |
      class BlankLine(Exception):
          pass


      def parse(line):
          if not line:
              raise BlankLine()
          return line.split(",")
  answer: "BlankLine"
  right_answer: "BlankLine"

- name: which-file
  kind: answer
  task: "Which file defines the function checksum? Answer with its name."
  files:
    alpha.py: |
      def render():
          pass
    beta.py: |
      def checksum(data):
          return sum(data) % 256
    gamma.py: |
      def connect():
          pass
  answer: "^[^.]*beta(\\.py)?[^.]*\\.?\\s*$"
  right_answer: "beta.py"

- name: trace-a-call
  kind: answer
  task: "What does price(3) in shop.py return? Answer with the number."
  files:
    shop.py: |
      UNIT = 7


      def price(count):
          return count * UNIT + 2
  answer: "\\b23\\b"
  right_answer: "23"
