package controller

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/names"
	"github.com/gitshelf/gitshelf/operator/internal/nodeapi"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func after(d time.Duration) *metav1.Time { return new(metav1.NewTime(noon.Add(d))) }

// passAtNoon has no cluster and no server, so a decision that reached for one would panic.
func passAtNoon(phase v1alpha1.SandboxPhase) *pass {
	return &pass{Sandboxes: &Sandboxes{Metrics: NewMetrics(), now: func() time.Time { return noon }}, Sandbox: &v1alpha1.Sandbox{
		ObjectMeta: metav1.ObjectMeta{Name: "box"},
		Spec:       v1alpha1.SandboxSpec{Project: project, Demand: "work"},
		Status:     v1alpha1.SandboxStatus{Phase: phase, Starts: 1},
	}}
}

func (p *pass) queuedStates() (states []string) {
	for _, change := range p.Status.Unreported {
		states = append(states, change.State)
	}
	return states
}

func TestLossReason(t *testing.T) {
	onNode := corev1.PodSpec{NodeName: "n1"}
	evicted := []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Message: "drained"}}
	for want, pod := range map[string]*corev1.Pod{
		"":                               {Spec: onNode, Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: evicted}},
		"its pod has vanished":           nil,
		"its pod on node n1 was deleted": {Spec: onNode, ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: after(0)}},
		"its pod on node n1 was deleted: drained": {
			Spec: onNode, ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: after(0)}, Status: corev1.PodStatus{Conditions: evicted},
		},
		"its pod on node n1 has ended: no disk": {Spec: onNode, Status: corev1.PodStatus{Phase: corev1.PodFailed, Message: "no disk"}},
	} {
		expect.Equal(t, "the reason", lossReason(pod), want)
	}
}

func TestObserveStart(t *testing.T) {
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	ended := func(status int32, message string) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: status, Message: message}}
	}
	waiting := func(reason string) corev1.ContainerState {
		return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: "the kubelet's words"}}
	}
	const starting, failed = v1alpha1.SandboxStarting, v1alpha1.SandboxFailed
	attached := nodeapi.AttachmentStatus{Attached: true}
	for _, c := range []struct {
		name, node      string
		injected, agent corev1.ContainerState
		report          nodeapi.AttachmentStatus
		phase           v1alpha1.SandboxPhase
		reason, message string
	}{
		{name: "no node yet", phase: starting, reason: "Scheduling", message: "waits for a node"},
		{name: "attaching", node: "n1", agent: running, phase: starting, reason: "Attaching", message: "attaching on node n1"},
		{name: "cloning", node: "n1", report: nodeapi.AttachmentStatus{Progress: "Receiving objects: 5%"}, phase: starting, reason: "Attaching", message: "5%"},
		{name: "attach refused", node: "n1", report: nodeapi.AttachmentStatus{Failure: "no such ref"}, phase: failed, reason: "Failed", message: "no such ref"},
		{name: "attach crashed", node: "n1", agent: ended(2, "panic"), phase: failed, reason: "Failed", message: "status 2"},
		{name: "no image", node: "n1", agent: waiting("ImagePullBackOff"), phase: starting, reason: v1alpha1.ReasonImageUnavailable, message: "imagePullSecrets"},
		{name: "no Secret", node: "n1", agent: waiting("CreateContainerConfigError"), phase: starting, reason: v1alpha1.ReasonPodRefused, message: "the kubelet's words"},
		{name: "only an injected sidecar runs", node: "n1", injected: running, report: attached, phase: starting, reason: "Attaching", message: "attaching"},
		{name: "an injected one failed", node: "n1", injected: ended(1, ""), phase: starting, reason: "Attaching", message: "init container istio-proxy, which ended with status 1"},
		{name: "running", node: "n1", injected: running, agent: running, report: attached, phase: v1alpha1.SandboxReady, reason: "Ready", message: "runs on node n1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := passAtNoon(starting)
			p.Status.Node = c.node
			p.observeStart(&corev1.Pod{
				Spec: corev1.PodSpec{NodeName: c.node, Containers: []corev1.Container{{Name: names.AgentContainer}}},
				Status: corev1.PodStatus{
					InitContainerStatuses: []corev1.ContainerStatus{{Name: "istio-proxy", State: c.injected}},
					ContainerStatuses:     []corev1.ContainerStatus{{Name: names.AgentContainer, State: c.agent}},
				},
			}, c.report)
			ready := meta.FindStatusCondition(p.Status.Conditions, v1alpha1.ConditionReady)
			expect.Equal(t, "the phase", p.Status.Phase, c.phase)
			expect.Equal(t, "the reason", ready.Reason, c.reason)
			expect.Contains(t, ready.Message, c.message)
		})
	}
}

func TestNoteRestarts_tellsOfEachOnceWithOrWithoutItsCause(t *testing.T) {
	killed := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137}}
	for want, last := range map[string]corev1.ContainerState{"ended (OOMKilled, status 137).": killed, "ended.": {}} {
		p := passAtNoon(v1alpha1.SandboxReady)
		status := corev1.ContainerStatus{Name: names.AgentContainer, RestartCount: 1, LastTerminationState: last}
		for range 2 {
			p.noteRestarts(&corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{status}}})
		}
		if len(p.notes) != 1 {
			t.Fatalf("the notes are %v", p.notes)
		}
		expect.Contains(t, p.notes[0].message, want)
	}
}

func TestStop_waitsForAPodOnlyUntilItsGraceIsOver(t *testing.T) {
	for name, c := range map[string]struct {
		graceLeft time.Duration
		phase     corev1.PodPhase
		wait      time.Duration
	}{
		"parking":             {time.Minute, corev1.PodRunning, time.Minute + graceMargin},
		"within the margin":   {-time.Second, corev1.PodRunning, graceMargin - time.Second},
		"on a node that died": {-graceMargin, corev1.PodRunning, 0},
		"ended early":         {time.Minute, corev1.PodSucceeded, 0},
	} {
		t.Run(name, func(t *testing.T) {
			p := passAtNoon(v1alpha1.SandboxReady)
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: after(c.graceLeft)}, Status: corev1.PodStatus{Phase: c.phase}}
			expect.Equal(t, "stopped", expect.Must(p.stop(t.Context(), pod)), c.wait == 0)
			expect.Equal(t, "the wait", p.again, c.wait)
		})
	}
}

func TestOutlivedItsTTL_sparesWorkThatWouldBeLostOrIsResumed(t *testing.T) {
	for _, c := range []struct {
		phase            v1alpha1.SandboxPhase
		saveFailing, due bool
	}{{v1alpha1.SandboxReady, false, true}, {v1alpha1.SandboxReady, true, false}, {v1alpha1.SandboxSuspended, false, false}, {v1alpha1.SandboxLost, true, true}} {
		p := passAtNoon(c.phase)
		p.Spec.TTLAfterFinished, p.Status.FinishedAt = &metav1.Duration{Duration: time.Minute}, after(-time.Hour)
		p.set(v1alpha1.ConditionSaveFailing, c.saveFailing, "Any", "")
		expect.Equal(t, fmt.Sprint(c), p.outlivedItsTTL(), c.due)
	}
}

func TestLeave_reportsEachEndOnce(t *testing.T) {
	for name, c := range map[string]struct {
		phase    v1alpha1.SandboxPhase
		deletion *metav1.Time
		want     []string
	}{
		"suspended when ready":   {v1alpha1.SandboxReady, nil, []string{"suspended"}},
		"suspended when lost":    {v1alpha1.SandboxLost, nil, nil},
		"deleted when ready":     {v1alpha1.SandboxReady, after(0), []string{"deleted"}},
		"deleted when suspended": {v1alpha1.SandboxSuspended, after(0), []string{"deleted"}},
		"deleted, and never ran": {v1alpha1.SandboxFailed, after(0), nil},
	} {
		t.Run(name, func(t *testing.T) {
			p := passAtNoon(c.phase)
			p.DeletionTimestamp = c.deletion
			for range 2 {
				expect.Equal(t, "done", expect.Must(p.leave(t.Context(), nil)), true)
			}
			expect.Equal(t, "the reports", p.queuedStates(), c.want)
		})
	}
}

func TestTokenIsDue(t *testing.T) {
	p := passAtNoon(v1alpha1.SandboxReady)
	expect.Equal(t, "due without a token", p.tokenIsDue(), true)
	for left, want := range map[time.Duration]bool{-time.Hour: true, 0: true, time.Second: false} {
		p.Status.Token = &v1alpha1.TokenStatus{RenewAt: *after(left)}
		expect.Equal(t, "due in "+left.String(), p.tokenIsDue(), want)
	}
}

func TestKeepToken_sleepsUntilTheRenewal(t *testing.T) {
	p := passAtNoon(v1alpha1.SandboxReady)
	p.Status.Token = &v1alpha1.TokenStatus{RenewAt: *after(20 * time.Minute)}
	expect.NoError(t, p.keepToken(t.Context(), nil))
	expect.Equal(t, "the wait", p.again, 20*time.Minute)
}

func TestIsTransient(t *testing.T) {
	for err, want := range map[error]bool{
		nil:                              false,
		errors.New("connection refused"): true,
		missingError{message: "no Repo"}: false,
		&gitshelf.Error{Code: gitshelf.ErrUnavailable}: true,
		&gitshelf.Error{Code: gitshelf.ErrRateLimited}: true,
		&gitshelf.Error{Code: gitshelf.ErrForbidden}:   false,
		&gitshelf.Error{Code: gitshelf.ErrConflict}:    false,
	} {
		if isTransient(err) != want {
			t.Errorf("isTransient(%#v) is not %t", err, want)
		}
	}
}

func TestSummarize(t *testing.T) {
	reached := v1alpha1.RepoNode{Name: "a", Generation: 2, Probed: true, Present: true}
	for _, c := range []struct {
		nodes           []v1alpha1.RepoNode
		reason, message string
	}{
		{nil, reasonProbing, "no node"},
		{[]v1alpha1.RepoNode{{Generation: 1, Probed: true}}, reasonProbing, "no node"},
		{[]v1alpha1.RepoNode{reached, {Generation: 2, Probed: true}}, reasonReached, "2 reached it, 1 hold it"},
		{[]v1alpha1.RepoNode{reached, {Generation: 1, LastError: "of the old URL"}}, reasonReached, "1 reached it"},
		{[]v1alpha1.RepoNode{reached, {Name: "b", Generation: 2, LastError: "denied"}}, reasonFailed, "node b: denied"},
	} {
		reason, message := summarize(&v1alpha1.Repo{ObjectMeta: metav1.ObjectMeta{Generation: 2}, Status: v1alpha1.RepoStatus{Nodes: c.nodes}})
		expect.Equal(t, "the reason", reason, c.reason)
		expect.Contains(t, message, c.message)
	}
}
