// Package testrun says which tests this run has, by GITSHELF_TEST_ALL. With 1
// it has all of them, and with 0 those that need only Go and git. Otherwise it
// has those whose programs are installed.
package testrun

import (
	"os"
	"testing"
)

const variable = "GITSHELF_TEST_ALL"

// Everything reports whether this is the full run, which installs every
// program, includes the slow tests, and allows no skip.
func Everything() bool { return os.Getenv(variable) == "1" }

// Skip skips a test that cannot run here, or fails it in the full run.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if Everything() {
		t.Fatal(reason)
	}
	t.Skip(reason + "; test/all runs everything")
}

// Need skips a test that cannot do without a program.
func Need(t testing.TB, program string, installed bool) {
	t.Helper()
	switch {
	case !installed:
		Skip(t, program+" is not installed")
	case os.Getenv(variable) == "0" && program != "git" && program != "bash":
		Skip(t, "it needs "+program)
	}
}
