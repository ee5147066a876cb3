package gitshelf

import "time"

// The audit log's events about the namespaces that act for an organisation.
const (
	EventNamespaceAdded   EventType = "namespace.added"   // Namespace
	EventNamespaceRemoved EventType = "namespace.removed" // Namespace
)

// ClusterAudience is the audience of the ServiceAccount tokens that a server takes from the cluster that it trusts.
const ClusterAudience = "gitshelf"

// PodGrantTTL is the default and the longest life of a grant that is bound to a pod.
// It has no secret of its own, and is of no use once the pod has gone.
const PodGrantTTL = 30 * 24 * time.Hour

// Namespace is one of the trusted cluster's that may act for an organisation.
type Namespace struct {
	Org  string `json:"org"`
	Name string `json:"name"`
}

// Pod is one of the trusted cluster's.
type Pod struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid" doc:"Its metadata.uid, which no later pod of that name has"`
}
