// Package pods makes a sandbox's pod. It does no I/O.
package pods

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

const (
	defaultUser      = 1000
	defaultSizeLimit = "50Gi"
	// Grace is the time in which a stopping sandbox saves and parks its work.
	Grace = time.Minute
	// maxPreferredNodes keeps a pod small in a large cluster.
	maxPreferredNodes = 50
)

// keepFromAutoscalers asks them not to evict a pod to save cost. A podTemplate may say otherwise.
var keepFromAutoscalers = map[string]string{
	"karpenter.sh/do-not-disrupt":                    "true",
	"cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
}

// Settings are the same for every pod.
type Settings struct {
	// Image is gitshelf's own.
	Image       string
	PullPolicy  corev1.PullPolicy
	PullSecrets []string
	// ServerURL is where pods reach the server.
	ServerURL string
	// CA holds private certificate authorities, or is nil.
	CA []byte
	// Defaults has the placement, the metadata and the size limit that a sandbox's own template is laid over.
	Defaults v1alpha1.PodTemplate
	// PublisherEnv is added to each publisher's, such as for a proxy.
	PublisherEnv []corev1.EnvVar
}

// SecretName is that of the Secret with a sandbox's minted token. The uid keeps it
// apart from an earlier sandbox of the same name.
func SecretName(s *v1alpha1.Sandbox) string { return fmt.Sprintf("%s-%.5s", s.Name, s.UID) }

// Name is that of the pod of the sandbox's present start. An earlier one may
// linger on a node that cannot be reached.
func Name(s *v1alpha1.Sandbox) string { return fmt.Sprintf("%s-%d", SecretName(s), s.Status.Starts) }

// Owned is the metadata of something that goes with the sandbox.
func Owned(s *v1alpha1.Sandbox, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, Namespace: s.Namespace, Labels: map[string]string{names.Sandbox: s.Name},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(s, v1alpha1.GroupVersion.WithKind("Sandbox"))},
	}
}

// builder makes one pod.
type builder struct {
	Settings
	sandbox *v1alpha1.Sandbox
	slots   []Slot
}

// Build returns the pod of the sandbox's present start.
func (settings Settings) Build(s *v1alpha1.Sandbox, slots []Slot, token Token) *corev1.Pod {
	b, template := builder{settings, s, slots}, settings.template(s)
	pod := &corev1.Pod{ObjectMeta: Owned(s, Name(s)), Spec: corev1.PodSpec{
		// There is no init container, whose end a kubelet takes a second to see.
		Containers: append([]corev1.Container{b.agentContainer()}, b.publisherContainers()...),
		Volumes:    b.volumes(template, token),
		Hostname:   hostname(s.Name),
		// A container that is killed for its memory comes back over the same /work.
		RestartPolicy:                 corev1.RestartPolicyAlways,
		TerminationGracePeriodSeconds: new(int64(Grace.Seconds())),
		AutomountServiceAccountToken:  new(false),
		EnableServiceLinks:            new(false),
		SecurityContext:               podSecurity(template),

		NodeSelector: template.NodeSelector, Affinity: b.preferWarmNodes(template.Affinity), Tolerations: template.Tolerations,
		TopologySpreadConstraints: template.TopologySpreadConstraints, PriorityClassName: template.PriorityClassName,
		SchedulerName: template.SchedulerName, RuntimeClassName: template.RuntimeClassName, ImagePullSecrets: template.ImagePullSecrets,
	}}
	for _, name := range settings.PullSecrets {
		if ref := (corev1.LocalObjectReference{Name: name}); !slices.Contains(pod.Spec.ImagePullSecrets, ref) {
			pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, ref)
		}
	}
	pod.Labels = over(template.Labels, pod.Labels)
	pod.Annotations = over(over(keepFromAutoscalers, template.Annotations), map[string]string{"kubectl.kubernetes.io/default-container": names.AgentContainer})
	if deadline := s.Spec.Deadline; deadline != nil {
		pod.Spec.ActiveDeadlineSeconds = new(int64(deadline.Round(time.Second).Seconds()))
	}
	return pod
}

// template lays a sandbox's over the defaults.
func (settings Settings) template(s *v1alpha1.Sandbox) *v1alpha1.PodTemplate {
	own, defaults := s.Spec.PodTemplate.DeepCopy(), settings.Defaults.DeepCopy()
	own.Labels, own.Annotations = over(defaults.Labels, own.Labels), over(defaults.Annotations, own.Annotations)
	own.NodeSelector, own.Tolerations = over(defaults.NodeSelector, own.NodeSelector), append(defaults.Tolerations, own.Tolerations...)
	own.RuntimeClassName, own.PriorityClassName = cmp.Or(own.RuntimeClassName, defaults.RuntimeClassName), cmp.Or(own.PriorityClassName, defaults.PriorityClassName)
	own.SizeLimit = cmp.Or(own.SizeLimit, defaults.SizeLimit, new(resource.MustParse(defaultSizeLimit)))
	return own
}

// hostname makes a label of a name, which may hold dots.
func hostname(name string) string { return strings.ReplaceAll(name, ".", "-") }

func over(theirs, ours map[string]string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, theirs)
	maps.Copy(merged, ours)
	return merged
}

func podSecurity(template *v1alpha1.PodTemplate) *corev1.PodSecurityContext {
	user := cmp.Or(template.RunAsUser, new(int64(defaultUser)))
	group := cmp.Or(template.RunAsGroup, user)
	return &corev1.PodSecurityContext{
		RunAsNonRoot: new(true), RunAsUser: user, RunAsGroup: group, FSGroup: cmp.Or(template.FSGroup, group),
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

// preferWarmNodes weighs each node by the share of the slots that it holds.
func (b builder) preferWarmNodes(affinity *corev1.Affinity) *corev1.Affinity {
	held := map[string]int{}
	for _, slot := range b.slots {
		for _, node := range slot.Repo.Status.Nodes {
			if node.Present {
				held[node.Name]++
			}
		}
	}
	if len(held) == 0 {
		return affinity
	}
	nodes := slices.Sorted(maps.Keys(held))
	slices.SortStableFunc(nodes, func(x, y string) int { return held[y] - held[x] })
	affinity = cmp.Or(affinity, &corev1.Affinity{})
	affinity.NodeAffinity = cmp.Or(affinity.NodeAffinity, &corev1.NodeAffinity{})
	preferred := &affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	// A term on a node's name takes only one.
	for _, node := range nodes[:min(len(nodes), maxPreferredNodes)] {
		*preferred = append(*preferred, corev1.PreferredSchedulingTerm{
			Weight: int32(100 * held[node] / len(b.slots)),
			Preference: corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{
				{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
			}},
		})
	}
	return affinity
}
