package main

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// A package with C in it, such as net or os/user, would tie the helper to the C
// library of the machine that built it, which an image may lack.
func TestBuild_isStaticWithCgoOn(t *testing.T) {
	goCommand := func(args ...string) string {
		command := exec.Command("go", args...)
		command.Env = append(os.Environ(), "CGO_ENABLED=1", "GOOS=linux", "GOARCH="+runtime.GOARCH, "GOFLAGS=-buildvcs=false")
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("go %s: %v\n%s", args[0], err, output)
		}
		return strings.TrimSpace(string(output))
	}
	if withC := goCommand("list", "-deps", "-f", "{{if .CgoFiles}}{{.ImportPath}}{{end}}", "."); withC != "" {
		t.Fatalf("the sandbox helper imports:\n%s", withC)
	}
	path := filepath.Join(t.TempDir(), "helper")
	goCommand("build", "-o", path, ".")
	program, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = program.Close() }()
	for _, segment := range program.Progs {
		if segment.Type == elf.PT_INTERP || segment.Type == elf.PT_DYNAMIC {
			t.Errorf("the helper has a segment %v", segment.Type)
		}
	}
}
