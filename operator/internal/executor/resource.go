package executor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	quantity "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	port "github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

// newSandbox turns a plan into a resource.
func newSandbox(p plan.Plan, known inventory) (*v1alpha1.Sandbox, error) {
	if p.Image == "" {
		return nil, refusal.Invalid("workspace %s has no image, which the kubernetes executor needs", p.Workspace).
			Fix("add image: NAME to it, with an image that has git and git-lfs")
	}
	slots, _ := json.Marshal(p.Slots) // plain data cannot fail
	s := &v1alpha1.Sandbox{
		ObjectMeta: metav1.ObjectMeta{Name: p.Name, Annotations: map[string]string{names.Workspace: p.Workspace, names.Slots: string(slots)}},
		Spec: v1alpha1.SandboxSpec{
			Image: p.Image, Command: p.Command, Resources: limits(p.Resources), Project: p.Project, Demand: p.Demand,
			Branch: p.Branch, ReviewSHA: p.ReviewSHA, Token: v1alpha1.TokenGrant{Access: string(p.Token.Access), Paths: p.Token.Paths},
			Persist: p.Persist, Reads: p.Reads, Fence: known.fence(p.Entries()),
		},
	}
	if p.Token.TTL != 0 {
		s.Spec.Token.TTL = &metav1.Duration{Duration: p.Token.TTL.Round(time.Millisecond)}
	}
	if p.SaveEvery != 0 {
		s.Spec.SaveEvery = &metav1.Duration{Duration: p.SaveEvery.Round(time.Millisecond)}
	}
	if p.NoAgents {
		s.Spec.Agents = new(false)
	}
	if p.Person != (gitshelf.Person{}) {
		s.Spec.Person = new(v1alpha1.Person(p.Person))
	}
	s.Spec.PodTemplate = placement(p.PodTemplate)
	env := p.Env
	for i, file := range p.Secrets {
		env = append(env[:len(env):len(env)], sandbox.SecretEnv(file.Secret, file.Path))
		s.Spec.PodTemplate.Volumes = append(s.Spec.PodTemplate.Volumes, v1alpha1.Volume{
			Name: fmt.Sprint("secret-", i), MountPath: file.Path, ReadOnly: true, Secret: &corev1.SecretVolumeSource{SecretName: file.Secret},
		})
	}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		s.Spec.Env = append(s.Spec.Env, corev1.EnvVar{Name: name, Value: names.Literal(value)})
	}
	for _, slot := range p.Slots {
		repo, err := repoName(slot.URL)
		if err != nil {
			return nil, err
		}
		s.Spec.Slots = append(s.Spec.Slots, v1alpha1.Slot{
			Name: slot.Name, Repo: repo, URL: slot.URL, Ref: slot.Ref, Sparse: slot.Sparse, Push: slotPush(slot, known),
		})
	}
	return s, setUser(&s.Spec.PodTemplate, p)
}

func placement(asked plan.PodTemplate) v1alpha1.PodTemplate {
	template := v1alpha1.PodTemplate{NodeSelector: asked.NodeSelector, Annotations: asked.Annotations}
	if asked.RuntimeClassName != "" {
		template.RuntimeClassName = &asked.RuntimeClassName
	}
	for _, t := range asked.Tolerations {
		template.Tolerations = append(template.Tolerations, corev1.Toleration{
			Key: t.Key, Operator: corev1.TolerationOperator(t.Operator), Value: t.Value, Effect: corev1.TaintEffect(t.Effect), TolerationSeconds: t.Seconds,
		})
	}
	return template
}

// agentContainer is the one in which a sandbox's commands run.
func agentContainer(s *v1alpha1.Sandbox) string {
	return cmp.Or(s.Status.Container, names.AgentContainer)
}

func slotPush(slot plan.Slot, known inventory) *v1alpha1.SlotPush {
	if slot.Push == nil {
		return nil
	}
	return &v1alpha1.SlotPush{
		SecretRef: v1alpha1.SecretReference{Name: pushSecretName(slot.Entry)}, Sign: slot.Push.Sign != plan.SigningKey{}, Squash: slot.Push.Squash,
		Agent: slot.Push.Agent, DefaultBranch: slot.Push.DefaultBranch, PullRequest: (*v1alpha1.SlotPullRequest)(slot.Push.PullRequest),
		AllowSecrets: slot.Push.AllowSecrets, LFSStores: known.stores(slot, pushSecretName),
	}
}

func limits(r plan.Resources) (required corev1.ResourceRequirements) {
	list := corev1.ResourceList{}
	if r.MilliCPU > 0 {
		list[corev1.ResourceCPU] = *quantity.NewMilliQuantity(r.MilliCPU, quantity.DecimalSI)
	}
	if r.MemoryBytes > 0 {
		list[corev1.ResourceMemory] = *quantity.NewQuantity(r.MemoryBytes, quantity.BinarySI)
	}
	if len(list) > 0 {
		required.Limits = list
	}
	return required
}

func setUser(template *v1alpha1.PodTemplate, p plan.Plan) error {
	if p.WorkGroup != nil {
		template.FSGroup = new(int64(*p.WorkGroup))
	}
	if p.User == "" {
		return nil
	}
	user, group, _ := strings.Cut(p.User, ":")
	uid, uidErr := strconv.ParseInt(user, 10, 32)
	gid, gidErr := strconv.ParseInt(cmp.Or(group, user), 10, 32)
	if uidErr != nil || gidErr != nil || uid < 1 {
		return refusal.Invalid("workspace %s has the user %q, and a pod runs as a number other than root's", p.Workspace, p.User).
			Fix(`give user: "1000:1000", or leave it out`)
	}
	template.RunAsUser, template.RunAsGroup = &uid, &gid
	return nil
}

// planOf has as much of a plan as refusals and a push need, also for a Sandbox that was applied by hand.
func planOf(s *v1alpha1.Sandbox) plan.Plan {
	p := plan.Plan{Name: s.Name, Workspace: s.Annotations[names.Workspace], Project: s.Spec.Project, Demand: s.Spec.Demand, Branch: s.Spec.Branch}
	for _, slot := range s.Spec.Slots {
		planned := plan.Slot{Name: slot.Name, URL: slot.URL}
		if slot.Push != nil {
			planned.Push = &plan.Push{AllowSecrets: slot.Push.AllowSecrets, Agent: slot.Push.Agent, DefaultBranch: slot.Push.DefaultBranch}
			planned.Push.PullRequest = (*plan.PullRequest)(slot.Push.PullRequest)
		}
		p.Slots = append(p.Slots, planned)
	}
	return p
}

func condition(s *v1alpha1.Sandbox, kind string) metav1.Condition {
	return *cmp.Or(meta.FindStatusCondition(s.Status.Conditions, kind), &metav1.Condition{})
}

func describe(s *v1alpha1.Sandbox) gitshelf.Sandbox {
	shown := gitshelf.Sandbox{
		Name: s.Name, Workspace: s.Annotations[names.Workspace], Executor: "kubernetes", State: names.State(s.Status.Phase), Branch: s.Spec.Branch,
		ProjectName: s.Spec.Project, Demand: s.Spec.Demand, Work: sandbox.WorkDir, Slots: []gitshelf.SandboxSlot{},
		Parked: s.Status.Parked, Node: s.Status.Node, CreatedAt: s.CreationTimestamp.Time,
		ProjectUID: s.Status.ProjectUID, Unsaved: port.JoinLosses(s.Status.Unsaved, s.Status.Unrestored),
	}
	if s.Status.SavedAt != nil {
		shown.SavedAt = s.Status.SavedAt.UTC()
	}
	if s.Status.ExitCode != nil {
		shown.ExitStatus = new(int(*s.Status.ExitCode))
	}
	if s.Status.Pod == "" {
		shown.Saved = s.Status.Saved
	}
	if s.Spec.Project != "" {
		shown.Project = sandbox.ProjectDir
	}
	if s.Spec.Person != nil {
		shown.Person = gitshelf.Person(*s.Spec.Person)
	}
	if shown.State != gitshelf.SandboxReady && shown.State != gitshelf.SandboxSuspended {
		shown.Reason, _ = refusal.Split(condition(s, v1alpha1.ConditionReady).Message)
	}
	if token := condition(s, v1alpha1.ConditionTokenValid); token.Status == metav1.ConditionFalse {
		shown.Warnings = []string{token.Message}
	}
	if ready := condition(s, v1alpha1.ConditionReady); ready.Reason == v1alpha1.ReasonCacheLost {
		shown.Warnings = append(shown.Warnings, ready.Message)
	}
	if expiring := condition(s, v1alpha1.ConditionServiceTokenExpiring); expiring.Status == metav1.ConditionTrue {
		shown.Warnings = append(shown.Warnings, expiring.Message)
	}
	for _, slot := range s.Status.Slots {
		shown.Slots = append(shown.Slots, gitshelf.SandboxSlot{
			Name: slot.Name, URL: slot.URL, Path: slot.Path, Review: slot.Review, Stale: slot.Stale != "", StaleReason: slot.Stale,
		})
	}
	return shown
}
