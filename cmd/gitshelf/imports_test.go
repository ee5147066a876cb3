package main

import (
	"os/exec"
	"strings"
	"testing"
)

func imports(t *testing.T, packages ...string) string {
	output, err := exec.Command("go", append([]string{"list", "-deps"}, packages...)...).Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	return string(output)
}

// Either would add minutes to a newcomer's first build.
func TestImports_leaveOutMostOfKubernetes(t *testing.T) {
	all := imports(t, ".")
	if !strings.Contains(all, "k8s.io/client-go/rest\n") {
		t.Fatalf("go list gave %q", all)
	}
	for _, banned := range []string{"sigs.k8s.io/controller-runtime", "k8s.io/client-go/kubernetes"} {
		if strings.Contains(all, banned) {
			t.Errorf("gitshelf imports %s", banned)
		}
	}
	if strings.Contains(imports(t, "../../workspace", "../../gitserver", "../../client", "../../cache"), "k8s.io/") {
		t.Error("a library other than the operator's imports Kubernetes")
	}
}
