// Package nodeapi holds the one resource that is not for users.
//
// +kubebuilder:object:generate=true
// +groupName=gitshelf.dev
// +versionName=v1alpha1
package nodeapi

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
)

// AddToScheme registers it.
func AddToScheme(scheme *runtime.Scheme) {
	scheme.AddKnownTypes(v1alpha1.GroupVersion, &Attachment{}, &AttachmentList{})
}

// Attachment is how the operator and a node's cache agent talk about one pod, whose uid
// is its name. The operator writes the spec, and the agent the status. It is gitshelf's
// own, and may change in any release.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=attachments
// +kubebuilder:printcolumn:name="Pod",type=string,JSONPath=`.spec.pod`
// +kubebuilder:printcolumn:name="Attached",type=boolean,JSONPath=`.status.attached`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Attachment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec AttachmentSpec `json:"spec"`
	// +optional
	Status AttachmentStatus `json:"status,omitzero"`
}

// AttachmentSpec is what a pod is to hold.
type AttachmentSpec struct {
	// Pod is its name.
	Pod string `json:"pod"`
	// Sandbox is the JSON that the pod's helper reads.
	Sandbox string `json:"sandbox"`
	// Repos names the Repo of each slot in that.
	// +listType=atomic
	// +optional
	Repos []string `json:"repos,omitempty"`
	// +listType=atomic
	// +optional
	Fence []v1alpha1.FenceEntry `json:"fence,omitempty"`
	// LFSVariables are the NAME=VALUE pairs that let its checkouts go without LFS objects.
	// +listType=atomic
	// +optional
	LFSVariables []string `json:"lfsVariables,omitempty"`
}

// AttachmentStatus is what the node knows, and what the pod has told it.
type AttachmentStatus struct {
	// Progress is the last line of a clone or a download.
	// +optional
	Progress string `json:"progress,omitempty"`
	// +optional
	Attached bool `json:"attached,omitempty"`
	// Failure says why it will never be attached.
	// +optional
	Failure string `json:"failure,omitempty"`
	// Notices are the warnings of the fetch and of the attach.
	// +optional
	Notices string `json:"notices,omitempty"`
	// Reviews maps a slot's name to its worktree of the review commit.
	// +optional
	Reviews map[string]string `json:"reviews,omitempty"`
	// Unrestored says what of its saved work did not come back.
	// +optional
	Unrestored string `json:"unrestored,omitempty"`
	// +optional
	ExitCode *int32 `json:"exitCode,omitempty"`
	// SaveFailure is that of its last save.
	// +optional
	SaveFailure string `json:"saveFailure,omitempty"`
	// CacheLost is set while a cache that it mounts is empty, and says how the refill goes.
	// +optional
	CacheLost string `json:"cacheLost,omitempty"`
	// Refills counts the times that such a cache was filled again.
	// +optional
	Refills int32 `json:"refills,omitempty"`
}

// AttachmentList is a list of Attachments.
//
// +kubebuilder:object:root=true
type AttachmentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Attachment `json:"items"`
}
