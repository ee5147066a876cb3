// Package v1alpha1 holds the Repo and Sandbox resources of the group gitshelf.dev.
//
// +kubebuilder:object:generate=true
// +groupName=gitshelf.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0 object crd paths=. paths=../../internal/nodeapi output:crd:dir=../../../deploy/chart/crds

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "gitshelf.dev", Version: "v1alpha1"}

// AddToScheme registers the resources.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Repo{}, &RepoList{}, &Sandbox{}, &SandboxList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// ConditionReady is on a Repo and on a Sandbox. Each status says what it means.
const ConditionReady = "Ready"

// SecretReference names a Secret in the same namespace.
type SecretReference struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}
