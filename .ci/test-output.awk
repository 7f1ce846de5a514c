# Condenses the output of `go test -v` to the failures, the skips with their reasons, the tests that took 20 s or more, and a count.
/^=== (RUN|CONT|NAME|PAUSE) / { test = $3; next }
/^ *--- PASS: / { passed++; if (substr($NF, 2) + 0 >= 20) print; next }
/^ *--- SKIP: / { skipped++; printf "%s\n%s", $0, said[$3]; next }
/^ *--- FAIL: / { failed++; printf "%s\n%s", $0, said[$3]; next }
/^(ok|FAIL|\?)[ \t]/ { if ($1 != "?") print; split("", said); test = ""; fflush(); next }
/^(PASS|FAIL)$/ { next }
/^    / && test != "" { said[test] = said[test] $0 "\n"; next }
/^[0-9\/]+ [0-9:]+ (INFO|WARN|ERROR) / { said[test] = said[test] "    " $0 "\n"; next } # the product's log
{ print }
END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }
