package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Sandbox is a pod for a coding agent, with its project's shelf at /project and
// its repositories under /work. The agent's container holds no forge credential.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=sandboxes,categories=gitshelf
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="give a name of at most 63 characters"
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Project",type=string,JSONPath=`.spec.project`
// +kubebuilder:printcolumn:name="Branch",type=string,JSONPath=`.spec.branch`
// +kubebuilder:printcolumn:name="Stale",type=string,JSONPath=`.status.conditions[?(@.type=="Stale")].status`
// +kubebuilder:printcolumn:name="Node",type=string,JSONPath=`.status.node`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Exit",type=integer,priority=1,JSONPath=`.status.exitCode`
// +kubebuilder:printcolumn:name="Pod",type=string,priority=1,JSONPath=`.status.pod`
// +kubebuilder:printcolumn:name="Status",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Sandbox struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec SandboxSpec `json:"spec"`
	// +optional
	Status SandboxStatus `json:"status,omitzero"`
}

// SandboxSpec describes a sandbox. A change other than to suspend or
// ttlAfterFinished takes effect at its next start.
//
// +kubebuilder:validation:XValidation:rule="(has(self.slots) && size(self.slots) > 0) == has(self.branch)",message="give a branch with slots, and none without"
// +kubebuilder:validation:XValidation:rule="has(self.branch) || !has(self.reviewSha)",message="a review commit needs a slot"
// +kubebuilder:validation:XValidation:rule="has(self.project) == has(self.demand)",message="give project and demand together"
// +kubebuilder:validation:XValidation:rule="has(self.project) == has(oldSelf.project)",message="the project cannot change; make another Sandbox"
// +kubebuilder:validation:XValidation:rule="has(self.image) != has(self.pod)",message="give image for a pod that the operator makes, or pod to bind one of your own"
// +kubebuilder:validation:XValidation:rule="has(self.pod) == has(oldSelf.pod)",message="image and pod cannot replace each other; make another Sandbox"
// +kubebuilder:validation:XValidation:rule="!has(self.pod) || !(has(self.command) || has(self.env) || has(self.resources) || has(self.podTemplate) || has(self.deadline))",message="your own pod has its own command, env, resources, podTemplate and deadline; leave them out"
// +kubebuilder:validation:XValidation:rule="!has(self.pod) || !has(self.slots) || self.slots.all(slot, !has(slot.push))",message="your own pod has no publisher; leave push out, or give image in place of pod"
// +kubebuilder:validation:XValidation:rule="!has(self.ttlAfterFinished) || has(self.project) || !has(self.branch)",message="without a project nothing is saved, so ttlAfterFinished would delete unpublished work; give a project"
type SandboxSpec struct {
	// Image needs only git and git-lfs.
	// +kubebuilder:validation:MinLength=1
	// +optional
	Image string `json:"image,omitempty"`
	// Pod binds one that someone else makes, in place of Image.
	// +optional
	Pod *PodReference `json:"pod,omitempty"`
	// Command starts in /work once all is attached. The sandbox outlives it.
	// +listType=atomic
	// +optional
	Command []string `json:"command,omitempty"`
	// Env is that of the agent's container.
	// +listType=atomic
	// +optional
	Env []corev1.EnvVar `json:"env,omitempty"`
	// Resources are those of the agent's container.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`
	// PodTemplate has the rest of the pod.
	// +optional
	PodTemplate PodTemplate `json:"podTemplate,omitzero"`

	// Project is the ORG/NAME whose shelf is cloned. Its organisation must list the
	// namespace, or the namespace must have the Secret gitshelf-service-token.
	// +kubebuilder:validation:MaxLength=165
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][A-Za-z0-9._-]*/[A-Za-z0-9][A-Za-z0-9._-]*$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="the project cannot change; make another Sandbox"
	// +optional
	Project string `json:"project,omitempty"`
	// Demand is the unit of work that the token is for.
	// +kubebuilder:validation:MaxLength=100
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9_-])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="the demand cannot change; make another Sandbox"
	// +optional
	Demand string `json:"demand,omitempty"`
	// Person is the author of the agent's commits.
	// +optional
	Person *Person `json:"person,omitempty"`
	// Token narrows what the sandbox may do to the shelf.
	// +optional
	Token TokenGrant `json:"token,omitzero"`

	// Slots are the repositories to attach.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Slots []Slot `json:"slots,omitempty"`
	// Reads are prefixes, such as github.com/acme/libs/, of other repositories that git
	// in the sandbox may read through the node's cache.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=2048
	// +kubebuilder:validation:items:Pattern=`^[^*/][^*]*$`
	// +optional
	Reads []string `json:"reads,omitempty"`
	// Fence covers the slots' submodules, and has the credentials for those and for
	// Reads. A submodule that no entry covers does not come through the cache.
	// +listType=atomic
	// +optional
	Fence []FenceEntry `json:"fence,omitempty"`
	// Branch is cut in each slot, or continued if the upstream has it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self != 'default' && !self.startsWith('default/')",message="the folder default holds each slot's clone; choose another branch"
	// +optional
	Branch string `json:"branch,omitempty"`
	// ReviewSHA gets a detached worktree in each slot that has the commit.
	// +kubebuilder:validation:Pattern=`^[0-9a-fA-F]{4,40}$`
	// +optional
	ReviewSHA string `json:"reviewSha,omitempty"`

	// SaveEvery is the time between saves of its work to its project: 30s unless it is given.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$`
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s') && duration(self) <= duration('1h')",message="give from 1s to 1h"
	// +optional
	SaveEvery *metav1.Duration `json:"saveEvery,omitempty"`
	// Persist lists the folders and files of HOME that are saved and restored with the work, such as ~/.claude.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=1024
	// +kubebuilder:validation:items:Pattern=`^~(/(\.?[^./][^/]*|\.\.[^/]+))+/?$`
	// +optional
	Persist []string `json:"persist,omitempty"`
	// Agents, when false, keeps the shelf from being loaded into coding agents.
	// +optional
	Agents *bool `json:"agents,omitempty"`

	// Deadline is how long each start may last. The pod then saves its work and stops, also while the operator is down.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$`
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="give at least 1s"
	// +optional
	Deadline *metav1.Duration `json:"deadline,omitempty"`
	// TTLAfterFinished is how long after its command has ended the Sandbox is deleted. Its last save stays.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$`
	// +optional
	TTLAfterFinished *metav1.Duration `json:"ttlAfterFinished,omitempty"`

	// Suspend saves the sandbox's work to its project, and deletes the pod.
	// Setting it and clearing it also starts a lost or failed sandbox again.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// PodReference names a pod of the same namespace that has gitshelf's sidecar.
//
// +kubebuilder:validation:XValidation:rule="has(self.name) != has(self.owner)",message="give name or owner"
type PodReference struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Name string `json:"name,omitempty"`
	// Owner is what controls the pod, such as a Job. When it replaces the pod, the new one gets the saved work.
	// +optional
	Owner *PodOwner `json:"owner,omitempty"`
}

// PodOwner is a pod's controller.
type PodOwner struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// Person is the human on whose behalf the agent works.
type Person struct {
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// +kubebuilder:validation:MinLength=3
	Email string `json:"email"`
	// ID is the platform's own id for the person.
	// +optional
	ID string `json:"id,omitempty"`
}

// TokenGrant is what the sandbox's demand token allows.
type TokenGrant struct {
	// Access is write unless it is given.
	// +kubebuilder:validation:Enum=read;write
	// +optional
	Access string `json:"access,omitempty"`
	// Paths are the files and folders that it may write: by default, all but
	// other demands' folders.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +optional
	Paths []string `json:"paths,omitzero"`
	// TTL is for a minted token, and an hour unless it is given. The token is renewed after a third
	// of it, and the kubelet can take minutes to show the new one. A pod's own lasts ten minutes.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$`
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s') && duration(self) <= duration('24h')",message="give from 1s to 24h"
	// +optional
	TTL *metav1.Duration `json:"ttl,omitempty"`
}

// Slot attaches one repository at /work/NAME.
type Slot struct {
	// +kubebuilder:validation:MaxLength=100
	// +kubebuilder:validation:Pattern=`^[A-Za-z][A-Za-z0-9._-]*$`
	Name string `json:"name"`
	// Repo names a Repo in the same namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Repo string `json:"repo"`
	// URL is another spelling of the Repo's, to show and to push to. It holds no password.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[^/]*://[^/]*:[^/]*@')",message="take the password out of the URL, and name a Secret with username and password in push.secretRef"
	// +optional
	URL string `json:"url,omitempty"`
	// Ref is what the branch is cut from: by default, the repository's default branch.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	Ref string `json:"ref,omitempty"`
	// Sparse lists the only folders to check out, such as services/api.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=1024
	// +kubebuilder:validation:items:Pattern=`^[^/*?!]([^*?]*[^/*?])?$`
	// +optional
	Sparse []string `json:"sparse,omitempty"`
	// Push lets the slot's branch be published.
	// +optional
	Push *SlotPush `json:"push,omitempty"`
}

// SlotPullRequest says how a branch's pull request is opened.
type SlotPullRequest struct {
	// Draft opens it as one, for a person to mark as ready.
	// +optional
	Draft bool `json:"draft,omitempty"`
}

// FenceEntry admits the repositories under a prefix. The longest match wins.
type FenceEntry struct {
	// Match is a host with any folders, such as github.com/acme/.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	Match string `json:"match"`
	// SecretRef names a Secret like a Repo's, which must have the key match. Without
	// it, those repositories are read anonymously.
	// +optional
	SecretRef *SecretReference `json:"secretRef,omitempty"`
}

// SlotPush says how the publisher pushes a slot's branch.
type SlotPush struct {
	// SecretRef names a Secret that only the publisher mounts. It has Flux's keys.
	// To sign, it also has entry.json, and sign.identity or sign.private.asc.
	SecretRef SecretReference `json:"secretRef"`
	// Sign re-creates the commits, signed.
	// +optional
	Sign bool `json:"sign,omitempty"`
	// Squash makes one commit of each push.
	// +optional
	Squash bool `json:"squash,omitempty"`
	// Agent lets git push in the sandbox publish the branch. A change takes effect at the next start.
	// +optional
	Agent bool `json:"agent,omitempty"`
	// DefaultBranch lets it do so also when that is the repository's default branch.
	// +optional
	DefaultBranch bool `json:"defaultBranch,omitempty"`
	// PullRequest lets the agent open, read and comment on the branch's. A change takes effect at the next start.
	// +optional
	PullRequest *SlotPullRequest `json:"pullRequest,omitempty"`
	// AllowSecrets are the files and folders in which credentials may be published.
	// A change takes effect at the next push from outside, and for the agent's at the next start.
	// +listType=atomic
	// +optional
	AllowSecrets []string `json:"allowSecrets,omitempty"`
	// LFSStores cover the stores that upstream's .lfsconfig may name for uploads.
	// +listType=atomic
	// +optional
	LFSStores []LFSStore `json:"lfsStores,omitempty"`
}

// SandboxList is a list of Sandboxes.
//
// +kubebuilder:object:root=true
type SandboxList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Sandbox `json:"items"`
}
