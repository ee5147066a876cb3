package executor

import (
	"cmp"
	"context"
	"io"
	"iter"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	port "github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
)

// tick is how often a follower is shown a sandbox that has not changed.
const tick = 2 * time.Second

func (e *Executor) find(ctx context.Context, name string) (*v1alpha1.Sandbox, error) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, port.NoSuchSandbox(name)
	}
	s, err := e.sandboxes.get(ctx, name)
	if s == nil && err == nil {
		err = port.NoSuchSandbox(name)
	}
	return s, explain(err)
}

// Get implements the port.
func (e *Executor) Get(ctx context.Context, name string) (gitshelf.Sandbox, error) {
	s, err := e.find(ctx, name)
	if err != nil {
		return gitshelf.Sandbox{}, err
	}
	shown := e.describeFully(ctx, s)
	if s.Status.Saves && checkReady(s) == nil {
		ctx, cancel := context.WithTimeout(ctx, 5*tick)
		defer cancel()
		status, _ := port.Ask[sandbox.SaveStatus](ctx, e.helper(s), sandbox.SaveStatusCommand, nil, io.Discard) // then it is not known
		shown.SavedAt = cmp.Or(status.SavedAt, shown.SavedAt)
		if warning := port.SaveWarning(status); warning != "" {
			shown.Warnings = append(shown.Warnings, warning)
		}
	}
	return shown, nil
}

// describeFully also asks the pod whether its command has ended, which its status shows a second later.
func (e *Executor) describeFully(ctx context.Context, s *v1alpha1.Sandbox) gitshelf.Sandbox {
	shown := describe(s)
	if shown.ExitStatus == nil && len(s.Spec.Command) > 0 && checkReady(s) == nil {
		ctx, cancel := context.WithTimeout(ctx, 5*tick)
		defer cancel()
		shown.ExitStatus, _ = port.Ask[*int](ctx, e.helper(s), sandbox.ExitStatusCommand, nil, io.Discard) // then it is not known
	}
	return shown
}

// List implements the port.
func (e *Executor) List(ctx context.Context) ([]gitshelf.Sandbox, error) {
	sandboxes, err := e.sandboxes.list(ctx)
	shown := []gitshelf.Sandbox{}
	for _, s := range sandboxes {
		shown = append(shown, describe(&s))
	}
	return shown, explain(err)
}

// Watch implements the port.
func (e *Executor) Watch(ctx context.Context, name string) iter.Seq2[gitshelf.Sandbox, error] {
	return func(yield func(gitshelf.Sandbox, error) bool) {
		s, err := e.find(ctx, name)
		var last gitshelf.Sandbox
		if err == nil {
			_, err = e.follow(ctx, s, func(s *v1alpha1.Sandbox, gone bool) bool {
				now := describe(s)
				if gone {
					now.State, now.Reason = gitshelf.SandboxDeleted, ""
				} else if now = e.describeFully(ctx, s); now.ExitStatus == nil && now.State == last.State {
					now.ExitStatus = last.ExitStatus
				}
				changed := !reflect.DeepEqual(now, last)
				last = now
				return changed && !yield(now, nil) || gone
			})
		}
		if err != nil {
			yield(gitshelf.Sandbox{}, err)
		}
	}
}

// follow shows a sandbox as it is, as it changes and at each tick, until see has
// seen enough or the sandbox has gone. It returns the last that it showed.
func (e *Executor) follow(ctx context.Context, s *v1alpha1.Sandbox, see func(s *v1alpha1.Sandbox, gone bool) (enough bool)) (*v1alpha1.Sandbox, error) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	// A watch that ends or cannot start leaves the ticks, which read.
	var changes <-chan watch.Event
	watcher, err := e.sandboxes.request("GET").VersionedParams(&metav1.ListOptions{
		Watch: true, ResourceVersion: s.ResourceVersion, FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, s.Name).String(),
	}, e.parameters).Watch(ctx)
	if err == nil {
		defer watcher.Stop()
		changes = watcher.ResultChan()
	}
	for gone := false; !see(s, gone) && !gone; {
		select {
		case <-ctx.Done():
			return s, ctx.Err()
		case change, open := <-changes:
			if next, ok := change.Object.(*v1alpha1.Sandbox); !open || !ok {
				changes = nil
			} else {
				s, gone = next, change.Type == watch.Deleted
			}
		case <-ticker.C:
			if changes != nil {
				continue
			}
			next, err := e.sandboxes.get(ctx, s.Name)
			if err != nil {
				return s, explain(err)
			}
			gone = next == nil || next.UID != s.UID
			if !gone {
				s = next
			}
		}
	}
	return s, nil
}

// Logs covers the present start: the log goes with the pod.
func (e *Executor) Logs(ctx context.Context, name string, w io.Writer) error {
	s, err := e.find(ctx, name)
	if err != nil || checkReady(s) != nil {
		return err
	}
	options := &corev1.PodLogOptions{Container: agentContainer(s)}
	log, err := e.pods.request("GET").Name(s.Status.Pod).SubResource("log").VersionedParams(options, e.parameters).Stream(ctx)
	if err != nil {
		return explain(err)
	}
	defer func() { _ = log.Close() }()
	_, err = io.Copy(w, log)
	return explain(err)
}
