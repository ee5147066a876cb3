package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Repo is a code repository that the namespace's sandboxes can attach. Nodes
// probe it at once, and each clones it when a sandbox there first needs it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=repos,categories=gitshelf
// +kubebuilder:printcolumn:name="URL",type=string,JSONPath=`.spec.url`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Repo struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec RepoSpec `json:"spec"`
	// +optional
	Status RepoStatus `json:"status,omitzero"`
}

// RepoSpec says where a repository is, and what opens it.
type RepoSpec struct {
	// URL is an https, http, ssh or git URL, or git@HOST:PATH. It holds no password.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^(?i)(https?|ssh|git)://[^/]') || self.matches('^[^-/:][^/:]*:[^/:]') || self.matches('^[^-/:][^/:]*:/[^/]')",message="give an https or ssh URL, such as https://github.com/acme/app.git"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[^/]*://[^/]*:[^/]*@')",message="take the password out of the URL, and name a Secret with username and password in secretRef"
	URL string `json:"url"`

	// Interval is the time between fetches on a node whose sandboxes use the
	// repository, give or take a fifth.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,4}(\.[0-9]+)?(ms|s|m|h))+$`
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="give at least 1s"
	// +kubebuilder:default="5m"
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`

	// SecretRef names a Secret with Flux's keys: username and password, or
	// bearerToken, and perhaps ca.crt; or identity and known_hosts; or those of a
	// GitHub App, from githubAppID on. If it has the key match, the URL must be
	// under that prefix. Without it, clones are anonymous.
	// +optional
	SecretRef *SecretReference `json:"secretRef,omitempty"`

	// LFSStores cover the stores that the repository's .lfsconfig may name. One that
	// none of them covers is never asked, unless it is the repository's own.
	// +listType=atomic
	// +optional
	LFSStores []LFSStore `json:"lfsStores,omitempty"`
}

// LFSStore admits the LFS stores under a prefix. The longest match wins.
type LFSStore struct {
	// Match is a host with any folders, such as lfs.example.com/acme/.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	Match string `json:"match"`
	// SecretRef names a Secret like the secretRef beside this list. Without it,
	// the store gets no credential.
	// +optional
	SecretRef *SecretReference `json:"secretRef,omitempty"`
}

// RepoStatus is what the nodes and the operator report.
type RepoStatus struct {
	// Probers are the nodes that probe it: all that run the cache agent, or three if there are over twenty.
	// +listType=atomic
	// +optional
	Probers []string `json:"probers,omitempty"`
	// Counts sums Nodes up.
	// +optional
	Counts RepoCounts `json:"counts,omitzero"`
	// Nodes has an entry for each prober, and for each node that holds it or fails to
	// fetch it. A node writes its own.
	// +listType=map
	// +listMapKey=name
	// +optional
	Nodes []RepoNode `json:"nodes,omitempty"`

	// LastAttachTime is when a sandbox last started with the repository.
	// +optional
	LastAttachTime *metav1.Time `json:"lastAttachTime,omitempty"`

	// Conditions has Ready, which is true when a node has reached the
	// repository as it is now described, and none has failed to.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that the conditions describe.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}

// RepoCounts are numbers of nodes.
type RepoCounts struct {
	Reached int32 `json:"reached"`
	Holding int32 `json:"holding"`
	Failing int32 `json:"failing"`
}

// RepoNode is one node's view of a repository.
type RepoNode struct {
	// Name is the node's.
	Name string `json:"name"`
	// Probed is true once the node has reached the remote.
	Probed bool `json:"probed"`
	// Present is true while the node holds a copy.
	Present bool `json:"present"`
	// Synced is true when the copy's last fetch succeeded.
	Synced bool `json:"synced"`
	// Generation is that of the Repo which this entry describes.
	Generation int64 `json:"generation"`
	// ProbeRequest repeats the Repo's annotation gitshelf.dev/probe. Giving that a
	// new value makes the probers probe again.
	// +optional
	ProbeRequest string `json:"probeRequest,omitempty"`
	// LastFetch is when a fetch last succeeded. To spare the API server, it lags
	// by up to an hour while nothing else changes, and on a node that is no prober for as long.
	// +optional
	LastFetch *metav1.Time `json:"lastFetch,omitempty"`
	// LastError is git's, if the last probe or fetch failed.
	// +optional
	LastError string `json:"lastError,omitempty"`
}

// RepoList is a list of Repos.
//
// +kubebuilder:object:root=true
type RepoList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Repo `json:"items"`
}
