package names

import corev1 "k8s.io/api/core/v1"

// Driver is the cache agent's name as a CSI driver.
const Driver = "cache.gitshelf.dev"

// Each of its volumes has one of these attributes.
const (
	// RepoAttribute names a Repo of the pod's namespace, whose cache is the volume.
	RepoAttribute = "repo"
	// PartAttribute is NodePart or MailboxPart.
	PartAttribute = "part"
	// NodePart is what the node gives the pod: the helper, the spec, the authority and a socket.
	NodePart = "node"
	// MailboxPart is the one folder through which the pod writes to its node.
	MailboxPart = "mailbox"
)

// TokenDir has a pod's token, to which a link in its NodePart leads.
const TokenDir = "/var/run/gitshelf-token"

// The files of a NodePart, beside the helper and the spec.
const (
	TokenFile    = "token"
	CAFile       = "ca.pem"
	ReaderSocket = "reader.sock"
)

// Volume returns the name of the pod's first volume of the driver that has that attribute, or "".
func Volume(pod *corev1.Pod, attribute, value string) string {
	for _, volume := range pod.Spec.Volumes {
		if volume.CSI != nil && volume.CSI.Driver == Driver && volume.CSI.VolumeAttributes[attribute] == value {
			return volume.Name
		}
	}
	return ""
}

// HasEnded reports whether a pod has stopped for good, so that its volumes are gone.
func HasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}
