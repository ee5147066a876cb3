package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestImports_staySmall(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	packages := strings.Fields(string(output))
	if !slices.Contains(packages, "github.com/gitshelf/gitshelf/internal/git/credential") {
		t.Fatalf("go list gave %q", packages)
	}
	banned := []string{"net/http", "database/sql", "modernc.org/", "k8s.io/", "sigs.k8s.io/", "github.com/spf13/"}
	for _, name := range packages {
		if name == "net" || slices.ContainsFunc(banned, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			t.Errorf("the sandbox helper imports %s", name)
		}
	}
}
