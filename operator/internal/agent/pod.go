package agent

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/operator/internal/driver"
	"github.com/gitshelf/gitshelf/operator/internal/names"
	"github.com/gitshelf/gitshelf/operator/internal/nodeapi"
)

// podInterval is how soon a wiped cache is noticed, and how often a clone's progress is shown.
const podInterval = 2 * time.Second

// served is a pod that mounts something of the agent's. Only the passes touch its fields, but for fetch.
type served struct {
	name types.NamespacedName
	uid  types.UID
	// ctx ends when the pod does.
	ctx    context.Context
	cancel context.CancelFunc
	// nodeDir and mailboxDir are "" in a pod that only mounts caches.
	nodeDir, mailboxDir string
	// keys maps the name of each Repo that it mounts to the cache that it got. It is set once, under the agent's mu.
	keys map[string]string
	// cacheDirs has those volumes' folders.
	cacheDirs map[string]string
	// byPath are the caches of Agent.hostPathKeys.
	byPath []string

	// orders is nil until the pod is bound, and spec is its helper's.
	orders *nodeapi.AttachmentSpec
	spec   sandbox.Spec
	// calls is nil until its sockets and its mailbox are served.
	calls *switchboard
	fetch *fetch
	// status is the Attachment's, as it is to be.
	status nodeapi.AttachmentStatus
	// toldAt is when that was last written.
	toldAt time.Time
}

// fetch is the work on a pod's caches, which runs beside the passes.
type fetch struct {
	// bound is set if it was begun with the pod's orders.
	bound bool

	mu                sync.Mutex
	progress, notices string
	endedAt           time.Time
	failure           error
}

func (s *served) mounts(key string) bool {
	return slices.Contains(s.byPath, key) || slices.Contains(slices.Collect(maps.Values(s.keys)), key)
}

func (s *served) specFile() string { return filepath.Join(s.nodeDir, filepath.Base(sandbox.SpecFile)) }

// hasStarted reports whether the pod has its spec, and so may be borrowing from its caches.
func (s *served) hasStarted() bool {
	_, err := os.Stat(s.specFile())
	return s.nodeDir != "" && err == nil
}

func (a *Agent) reconcilePod(ctx context.Context, name types.NamespacedName) (ctrl.Result, error) {
	pod := &corev1.Pod{}
	if err := a.cached.Get(ctx, name, pod); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	s, err := a.serve(name, pod)
	if s == nil || err != nil {
		return ctrl.Result{}, err
	}
	attachment := &nodeapi.Attachment{}
	if err := a.cached.Get(ctx, client.ObjectKey{Namespace: name.Namespace, Name: string(s.uid)}, attachment); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	if s.orders == nil && attachment.UID != "" && s.nodeDir != "" && s.mailboxDir != "" {
		if err := json.Unmarshal([]byte(attachment.Spec.Sandbox), &s.spec); err != nil {
			return ctrl.Result{}, err
		}
		s.orders, s.status = &attachment.Spec, *attachment.Status.DeepCopy()
	}
	// The operator's own pod is about to be bound, and its clone should show its progress.
	if s.orders != nil || pod.Labels[names.Sandbox] == "" {
		err = a.fill(s)
	}
	if s.orders != nil && attachment.UID != "" {
		s.readReport()
		err = errors.Join(err, a.tell(ctx, s, attachment))
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: podInterval}, nil
}

// serve returns nil for a pod that has gone or mounts nothing, and until the kubelet has all its volumes.
func (a *Agent) serve(name types.NamespacedName, pod *corev1.Pod) (*served, error) {
	a.mu.Lock()
	s := a.pods[name]
	a.mu.Unlock()
	switch {
	// The kubelet takes the volumes away before it says that the pod has ended.
	case s != nil && s.uid == pod.UID && !names.HasEnded(pod) && (s.nodeDir == "" || isFurnished(s.nodeDir)):
		return s, nil
	case s != nil:
		s.cancel()
		a.setServed(name, s, nil)
		a.sweepSoon()
		// A sweep cannot forget it while other pods keep the cache in use.
		if err := a.cache.Release(string(s.uid)); err != nil {
			return nil, err
		}
	}
	if pod.UID == "" || names.HasEnded(pod) {
		return nil, nil
	}
	s, err := a.findVolumes(pod)
	if s != nil {
		s.ctx, s.cancel = context.WithCancel(a.ctx)
		a.setServed(name, s, s)
	}
	return s, err
}

// setServed lets the Repos that s mounts see whether they are still to be kept.
func (a *Agent) setServed(name types.NamespacedName, s, now *served) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.pods[name] = now; now == nil {
		delete(a.pods, name)
	}
	for repo, t := range a.repos {
		if s.mounts(t.key) {
			a.queue.Add(ctrl.Request{NamespacedName: repo})
		}
	}
}

func (a *Agent) findVolumes(pod *corev1.Pod) (*served, error) {
	s := &served{name: client.ObjectKeyFromObject(pod), uid: pod.UID, keys: map[string]string{}, cacheDirs: map[string]string{}, byPath: a.hostPathKeys(pod)}
	ours := slices.DeleteFunc(slices.Clone(pod.Spec.Volumes), func(v corev1.Volume) bool { return v.CSI == nil || v.CSI.Driver != names.Driver })
	if len(ours)+len(s.byPath) == 0 {
		return nil, nil
	}
	mounted, err := a.mounts.Keys()
	if err != nil {
		return nil, err
	}
	for _, volume := range ours {
		dir, attributes := driver.VolumeDir(a.KubeletDir, pod.UID, volume.Name), volume.CSI.VolumeAttributes
		switch part := attributes[names.PartAttribute]; {
		case part == names.NodePart && isFurnished(dir):
			s.nodeDir = dir
		case part == names.MailboxPart && driver.IsMounted(dir):
			s.mailboxDir = dir
		case mounted[dir] != "":
			repo := attributes[names.RepoAttribute]
			s.keys[repo], s.cacheDirs[repo] = mounted[dir], dir
		default:
			return nil, nil
		}
	}
	return s, nil
}

// start lets the pod attach.
func (s *served) start() error {
	return durable.WriteFile(s.specFile(), []byte(s.orders.Sandbox), 0o644)
}

// tell writes the Attachment's status. Once the pod is attached it waits between writes, since the agent can cause them.
func (a *Agent) tell(ctx context.Context, s *served, attachment *nodeapi.Attachment) error {
	if equality.Semantic.DeepEqual(attachment.Status, s.status) || attachment.Status.Attached && time.Since(s.toldAt) < podInterval/2 {
		return nil
	}
	told := attachment.DeepCopy()
	told.Status, s.toldAt = *s.status.DeepCopy(), time.Now()
	return client.IgnoreNotFound(a.cached.Status().Patch(ctx, told, client.MergeFrom(attachment)))
}
