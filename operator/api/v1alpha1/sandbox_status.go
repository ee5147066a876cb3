package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// SandboxPhase sums a sandbox's state up.
type SandboxPhase string

const (
	// SandboxStarting means that its pod is being scheduled or attached.
	SandboxStarting SandboxPhase = "Starting"
	// SandboxReady means that every slot was fetched since it asked and is
	// attached, and that /project is cloned.
	SandboxReady SandboxPhase = "Ready"
	// SandboxFailed means that it never became ready, and is not tried again by itself.
	SandboxFailed SandboxPhase = "Failed"
	// SandboxLost means that its pod went unasked. It is not started again by itself.
	SandboxLost SandboxPhase = "Lost"
	// SandboxSuspended means that it has no pod, as was asked.
	SandboxSuspended SandboxPhase = "Suspended"
	// SandboxFinished means that the pod which it bound has run to its end, as a Job's does.
	SandboxFinished SandboxPhase = "Finished"
)

// The conditions of a sandbox, beside ConditionReady.
const (
	// ConditionStale is true while the last fetch of a slot's repository on the
	// sandbox's node has failed. Its message has git's error.
	ConditionStale = "Stale"
	// ConditionTokenValid is false while the demand token cannot be renewed.
	ConditionTokenValid = "TokenValid"
	// ConditionServiceTokenExpiring is true for the last 30 days of the namespace's service token.
	ConditionServiceTokenExpiring = "ServiceTokenExpiring"
	// ConditionSaveFailing is true while its last save has failed.
	ConditionSaveFailing = "SaveFailing"
)

// The reasons of a starting sandbox's Ready condition that someone must act on.
// The operator keeps trying.
const (
	ReasonRepoMissing         = "RepoMissing"
	ReasonServiceTokenMissing = "ServiceTokenMissing"
	ReasonPodRefused          = "PodRefused"
	ReasonImageUnavailable    = "ImageUnavailable"
	ReasonPodMissing          = "PodMissing"
)

// ReasonCacheLost is that of Ready while a running sandbox's node refills a cache that was wiped.
const ReasonCacheLost = "CacheLost"

// SandboxStatus is what the operator reports.
type SandboxStatus struct {
	// +kubebuilder:validation:Enum=Starting;Ready;Failed;Lost;Suspended;Finished
	// +optional
	Phase SandboxPhase `json:"phase,omitempty"`
	// Conditions has Ready, Stale, TokenValid, ServiceTokenExpiring and SaveFailing. The
	// message of Ready says what the sandbox waits for, or why it failed or was lost.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// ObservedGeneration is the generation that the operator last acted on.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Starts counts the times that it was started.
	// +optional
	Starts int32 `json:"starts,omitempty"`
	// Restarts counts the times that the agent's container came back in the present start.
	// +optional
	Restarts int32 `json:"restarts,omitempty"`
	// Pod is that of the present start, until it has gone.
	// +optional
	Pod string `json:"pod,omitempty"`
	// PodUID tells that pod from another of its name.
	// +optional
	PodUID types.UID `json:"podUid,omitempty"`
	// Container is the agent's, in a pod that it bound.
	// +optional
	Container string `json:"container,omitempty"`
	// Notices are the warnings of its last attach.
	// +optional
	Notices string `json:"notices,omitempty"`
	// Refills counts the times in the present start that its node lost a cache, and filled it again.
	// +optional
	Refills int32 `json:"refills,omitempty"`
	// ExitCode is that of its command, or of the agent's container in a pod that it bound.
	// +optional
	ExitCode *int32 `json:"exitCode,omitempty"`
	// FinishedAt is when that was seen to have ended.
	// +optional
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`
	// Node is where the last pod ran.
	// +optional
	Node string `json:"node,omitempty"`
	// Slots are as they were last attached.
	// +listType=map
	// +listMapKey=name
	// +optional
	Slots []SlotStatus `json:"slots,omitempty"`
	// ProjectUID is that of the project that it first got a token for. It gets
	// none for a later project of the same name.
	// +optional
	ProjectUID string `json:"projectUid,omitempty"`
	// Token is the live grant.
	// +optional
	Token *TokenStatus `json:"token,omitempty"`
	// TokenRequest repeats the annotation gitshelf.dev/new-token. Giving that a
	// new value renews the token at once, or replaces one that was revoked.
	// +optional
	TokenRequest string `json:"tokenRequest,omitempty"`
	// FailureCode classifies a refusal that failed it, as the server's API does.
	// +optional
	FailureCode string `json:"failureCode,omitempty"`
	// Parked is the ref on the server that holds what it had not pushed to the
	// shelf when it last stopped.
	// +optional
	Parked string `json:"parked,omitempty"`
	// Saves is set while its present pod saves its work to its project.
	// +optional
	Saves bool `json:"saves,omitempty"`
	// StoppingSince is when the operator began to wait for that pod's last save.
	// +optional
	StoppingSince *metav1.Time `json:"stoppingSince,omitempty"`
	// SavedAt is the time of its last save when it last stopped.
	// +optional
	SavedAt *metav1.Time `json:"savedAt,omitempty"`
	// Saved is the id of that save, if it holds work that exists nowhere else.
	// +optional
	Saved string `json:"saved,omitempty"`
	// Unsaved says what was or may have been lost when it last stopped.
	// +optional
	Unsaved string `json:"unsaved,omitempty"`
	// Unrestored says what of its saved work did not come back at its last start.
	// +optional
	Unrestored string `json:"unrestored,omitempty"`
	// Unreported holds the changes of state that its project's journal still lacks.
	// +listType=atomic
	// +optional
	Unreported []Turn `json:"unreported,omitempty"`
}

// SlotStatus is one attached repository.
type SlotStatus struct {
	Name string `json:"name"`
	Repo string `json:"repo"`
	URL  string `json:"url"`
	// Path is the worktree of the branch.
	Path string `json:"path"`
	// Review is the worktree of the review commit, if the slot has it.
	// +optional
	Review string `json:"review,omitempty"`
	// Stale is git's error, while the last fetch has failed.
	// +optional
	Stale string `json:"stale,omitempty"`
}

// TokenStatus describes the demand token. It never holds the secret.
type TokenStatus struct {
	ID        string      `json:"id"`
	ExpiresAt metav1.Time `json:"expiresAt"`
	RenewAt   metav1.Time `json:"renewAt"`
	// Bound is set if the pod's own ServiceAccount token opens it.
	// +optional
	Bound bool `json:"bound,omitempty"`
}

// Turn is one event for the project's journal.
type Turn struct {
	// State is ready, failed, lost, suspended or deleted.
	State string `json:"state"`
	// Start is the number of the start that it belongs to.
	Start int32 `json:"start"`
	// +optional
	Reason string `json:"reason,omitempty"`
	// +optional
	Parked string `json:"parked,omitempty"`
	// +optional
	SavedAt *metav1.Time `json:"savedAt,omitempty"`
	// +optional
	Saved string `json:"saved,omitempty"`
	// +optional
	Unsaved string `json:"unsaved,omitempty"`
}
