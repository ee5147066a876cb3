package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
)

const (
	// lastFetchLag keeps the fetches of an idle cluster from being API writes.
	lastFetchLag = time.Hour
	// maxErrorBytes keeps a Repo small when every node has an error.
	maxErrorBytes = 2 << 10
)

func (a *Agent) entryIn(repo *v1alpha1.Repo) *v1alpha1.RepoNode {
	for i, entry := range repo.Status.Nodes {
		if entry.Name == a.Node {
			return &repo.Status.Nodes[i]
		}
	}
	return nil
}

// report writes this node's entry, if it has news.
func (a *Agent) report(ctx context.Context, repo *v1alpha1.Repo, t *tracked) error {
	var held cache.Status
	if t.key != "" {
		var err error
		if held, err = a.cache.Status(t.key); err != nil && !errors.Is(err, gitshelf.ErrNotFound) {
			return err
		}
	}
	entry, known := t.entry(a.Node, held)
	if a.Metrics.unkept(t.name); held.Present && t.stopKeeping != nil {
		a.Metrics.kept(t.name, held.FetchedAt, held.FetchError != "")
	}
	switch stored, isProber := a.entryIn(repo), a.isProber(repo); {
	case !known && (isProber || stored == nil && !held.Present):
		return nil
	case stored == nil && !isProber && !entry.Present && entry.LastError == "":
		return nil
	// What was written counts too, as the cache of Repos may not show it yet.
	case stored != nil && !isNews(entry, *stored, isProber) && (t.written == nil || !isNews(entry, *t.written, isProber)):
		return nil
	}
	// An apply under the node's own name can touch no other node's entry.
	patch, err := json.Marshal(struct {
		metav1.TypeMeta
		Metadata metav1.ObjectMeta   `json:"metadata"`
		Status   v1alpha1.RepoStatus `json:"status"`
	}{
		metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Repo"},
		metav1.ObjectMeta{Name: repo.Name, Namespace: repo.Namespace},
		v1alpha1.RepoStatus{Nodes: []v1alpha1.RepoNode{entry}},
	})
	if err == nil {
		err = a.cached.Status().Patch(ctx, repo.DeepCopy(), client.RawPatch(types.ApplyPatchType, patch), fieldOwner(a.Node), client.ForceOwnership)
	}
	if err == nil {
		t.written = &entry
	}
	return client.IgnoreNotFound(err)
}

// fieldOwner fits any node's name into the 128 characters that it may have.
func fieldOwner(node string) client.FieldOwner {
	return client.FieldOwner(fmt.Sprintf("gitshelf-cache/%.90s/%08x", node, crc32.ChecksumIEEE([]byte(node))))
}

// entry is not known until the first probe or fetch has ended.
func (t *tracked) entry(node string, held cache.Status) (_ v1alpha1.RepoNode, known bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	entry := v1alpha1.RepoNode{
		Name: node, Probed: t.reached || held.Present, Present: held.Present, Synced: held.Present && held.FetchError == "",
		Generation: t.generation, ProbeRequest: t.answered, LastError: cmp.Or(t.failure, t.attachFailure),
	}
	switch {
	// While it is kept, fetches go on that this package does not start.
	case held.Present && held.FetchError != "" && t.stopKeeping != nil:
		entry.LastError = held.FetchError
	case entry.Synced && t.failure != "" && held.Entry == t.source.Entry && held.FetchedAt.After(t.checkedAt):
		t.note("")
		t.attachFailure = ""
		entry.Probed, entry.LastError = true, ""
	}
	entry.LastError = clip.Bytes(entry.LastError, maxErrorBytes)
	if !held.FetchedAt.IsZero() {
		entry.LastFetch = new(metav1.NewTime(held.FetchedAt))
	}
	return entry, t.tried
}

// isNews leaves out, for a node that is no prober, what changes on all nodes at once: every node receives each write.
func isNews(entry, stored v1alpha1.RepoNode, isProber bool) bool {
	if !isProber {
		entry.ProbeRequest, entry.Probed = stored.ProbeRequest, stored.Probed
		if entry.LastError == "" {
			entry.Generation = stored.Generation
		}
	}
	if isProber && entry.LastFetch != nil && (stored.LastFetch == nil || entry.LastFetch.Sub(stored.LastFetch.Time) > lastFetchLag) {
		return true
	}
	entry.LastFetch, stored.LastFetch = nil, nil
	// git's words for one failure vary, as with the milliseconds that it waited.
	entry.LastError, stored.LastError = withoutMeasures(entry.LastError), withoutMeasures(stored.LastError)
	return entry != stored
}

var measure = regexp.MustCompile(`\d+ ms|\d{4,}`)

func withoutMeasures(text string) string { return measure.ReplaceAllString(text, "") }
