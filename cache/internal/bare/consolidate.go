package bare

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/durable"
)

const (
	// maxPacks is how many packs are left as they are. Each fetch adds one.
	maxPacks = 16
	// Grace is how long a pack stays once another holds all its objects. A
	// borrower's git may have listed it a moment ago, and not opened it yet.
	Grace = time.Hour
)

// pack is named without its extension.
type pack struct {
	name string
	size int64
}

// retired holds the packs that were merged into another, and when.
type retired map[string]time.Time

// Consolidate merges the small packs into one that holds every object of
// theirs, reachable or not. It may run beside a fetch.
func (r Repo) Consolidate(ctx context.Context, now time.Time) error {
	ledger := r.Staging + ".json"
	old := retired{}
	if text, err := os.ReadFile(ledger); err == nil {
		_ = json.Unmarshal(text, &old) // those that are forgotten are merged again
	}
	before := maps.Clone(old)
	if err := r.removeRetired(old, now); err != nil {
		return err
	}
	packs, err := r.packs(old)
	if err != nil {
		return err
	}
	if small := choose(packs); len(small) > 0 {
		merged, err := r.merge(ctx, small)
		if err != nil {
			return err
		}
		for _, p := range small {
			old[p.name] = now
		}
		delete(old, merged) // a pack is named by its content, so it may be one of them
	}
	if maps.Equal(before, old) {
		return nil
	}
	text, err := json.Marshal(old)
	if err != nil {
		return err
	}
	return durable.WriteFile(ledger, text, 0o600)
}

// choose picks the smallest packs, up to one that is twice the size of all
// before it, so that a large pack is seldom rewritten.
func choose(packs []pack) []pack {
	if len(packs) <= maxPacks {
		return nil
	}
	slices.SortFunc(packs, func(a, b pack) int { return cmp.Compare(a.size, b.size) })
	var total int64
	for i, p := range packs {
		if len(packs)-i <= maxPacks/2 && p.size > 2*total {
			return packs[:i]
		}
		total += p.size
	}
	return packs
}

func (r Repo) packPath(name string) string { return r.Path("objects", "pack", name) }

func (r Repo) packs(except retired) (packs []pack, err error) {
	entries, err := os.ReadDir(r.packPath(""))
	for _, entry := range entries {
		name, isIndex := strings.CutSuffix(entry.Name(), ".idx")
		if _, gone := except[name]; gone || !isIndex || !strings.HasPrefix(name, "pack-") {
			continue
		}
		if info, err := os.Stat(r.packPath(name + ".pack")); err == nil {
			packs = append(packs, pack{name, info.Size()})
		}
	}
	return packs, err
}

func (r Repo) removeRetired(old retired, now time.Time) error {
	for name, since := range old {
		if now.Sub(since) < Grace {
			continue
		}
		if err := removeAll(r.packPath(name+".idx"), r.packPath(name+".pack"), r.packPath(name+".rev")); err != nil {
			return err
		}
		delete(old, name)
	}
	return nil
}

// merge packs the objects by their ids, so no ref has a say in what is kept.
func (r Repo) merge(ctx context.Context, packs []pack) (name string, err error) {
	if err := errors.Join(os.RemoveAll(r.Staging), os.MkdirAll(filepath.Join(r.Staging, "pack"), fs.ModePerm)); err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(r.Staging) }()
	var ids strings.Builder
	for _, p := range packs {
		if err := r.listObjects(ctx, p, &ids); err != nil {
			return "", err
		}
	}
	// A fetch clears the temporary files of the real object folder.
	write := r.git("pack-objects", "--quiet", "--delta-base-offset", filepath.Join(r.Staging, "pack", "pack"))
	write.Env = []string{"GIT_OBJECT_DIRECTORY=" + r.Staging, `GIT_ALTERNATE_OBJECT_DIRECTORIES=objects`}
	write.Dir, write.Stdin = r.Path(), strings.NewReader(ids.String())
	hash, err := write.Text(ctx)
	if err != nil {
		return "", err
	}
	name = "pack-" + hash
	for _, file := range []string{name + ".pack", name + ".idx"} {
		if err := durable.Publish(filepath.Join(r.Staging, "pack", file), r.packPath(file)); err != nil {
			return "", err
		}
	}
	return name, nil
}

func (r Repo) listObjects(ctx context.Context, p pack, ids *strings.Builder) error {
	index, err := os.Open(r.packPath(p.name + ".idx"))
	if err != nil {
		return err
	}
	defer func() { _ = index.Close() }()
	show := r.git("show-index")
	show.Stdin = index
	listing, err := show.Text(ctx)
	for line := range strings.Lines(listing) {
		fields := strings.Fields(line)
		if len(fields) < 2 {
			return fmt.Errorf("git show-index printed %q", line)
		}
		ids.WriteString(fields[1] + "\n")
	}
	return err
}
