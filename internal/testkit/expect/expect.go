// Package expect holds the checks that many tests make. An unwanted error stops
// the test, and any other miss lets it go on.
package expect

import (
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
)

// NoError stops the test at an error.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Value is NoError for a call with a result, as in Value(os.ReadFile(name))(t).
func Value[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		NoError(t, err)
		return value
	}
}

// Must panics, and so is for a call that no test expects to fail.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Equal compares deeply.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// Contains wants every one of the parts in the text.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.10000s", part, text)
		}
	}
}

// Lacks wants none of the parts in the text.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%.10000s", part, text)
		}
	}
}

// Refused wants a refusal with the code, whose message or fix has the text.
func Refused(t testing.TB, err error, code gitshelf.Code, text string) {
	t.Helper()
	if !errors.Is(err, code) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %s with %q", err, code, text)
	}
}

// Generated holds a page of the manual to the text that the code gives for it.
// With GITSHELF_UPDATE_DOCS set, it writes the page instead.
func Generated(t testing.TB, page, text string) {
	t.Helper()
	if os.Getenv("GITSHELF_UPDATE_DOCS") != "" {
		NoError(t, os.WriteFile(page, []byte(text), 0o644))
	}
	if string(Value(os.ReadFile(page))(t)) != text {
		t.Errorf("%s is out of date; run: go generate ./cmd/... ./gitserver/...", page)
	}
}
