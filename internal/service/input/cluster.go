package input

import (
	"regexp"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

var (
	namespaceName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)
	podName       = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{0,252}$`)
	podUID        = regexp.MustCompile(`^[0-9a-f-]{32,36}$`)
)

// CheckNamespace refuses a name that Kubernetes would.
func CheckNamespace(name string) error {
	if !namespaceName.MatchString(name) {
		return refusal.Invalid("%.80q is no namespace's name", name).Fix("give one whole name, as kubectl get namespaces prints it")
	}
	return nil
}

// CheckPod lets the zero value pass.
func CheckPod(pod gitshelf.Pod) error {
	switch {
	case pod == gitshelf.Pod{}:
		return nil
	case !podName.MatchString(pod.Name) || !podUID.MatchString(pod.UID):
		return refusal.Invalid("a pod needs its name and its uid").Fix("give namespace, name and uid as its metadata has them")
	}
	return CheckNamespace(pod.Namespace)
}
