// Package dev holds what only understudy's developers run: helpers for tests (testkit), a client that drives
// the real binary (testclient), and the programs behind `make bench` and `make soak`. None of it is in the binary.
package dev
