// Package quota measures what projects store against what they may.
package quota

import (
	"context"

	"github.com/dustin/go-humanize"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/reserve"
)

// Meter reads usage from the journal, so every replica has the same answer.
type Meter struct {
	Journal journal.Upkeep
	// Default is the limit of a project without its own. Zero is none.
	Default int64
	// Reserve refuses every project on a full disk. It may be nil.
	Reserve *reserve.Reserve
	// Shrink, unless nil, stores a repository anew if that takes fewer bytes than it does now, and reports whether it may have.
	Shrink func(ctx context.Context, projectUID string, bytes int64) bool
}

// Limit is the project's limit in force, or zero.
func (m Meter) Limit(project gitshelf.Project) int64 {
	if project.Quota == gitshelf.QuotaDefault {
		return m.Default
	}
	return max(int64(project.Quota), 0)
}

// Usage returns what the project stores, and its limit.
func (m Meter) Usage(ctx context.Context, project gitshelf.Project) (gitshelf.Usage, error) {
	stored, err := m.Journal.Usage(ctx, project.UID)
	return gitshelf.Usage{Repository: stored.Repository, LFS: stored.LFS, Saves: stored.Saves, Quota: m.Limit(project)}, err
}

// Admit refuses more bytes than the project or the disk has room for.
func (m Meter) Admit(ctx context.Context, project gitshelf.Project, more int64) error {
	if more <= 0 {
		return nil
	}
	if err := m.Reserve.Admit(); err != nil || m.Limit(project) == 0 {
		return err
	}
	usage, err := m.Usage(ctx, project)
	room := usage.Quota - usage.Total()
	if mayFit := more < room+usage.Repository; err == nil && more > room && mayFit && m.Shrink != nil && m.Shrink(ctx, project.UID, usage.Repository) {
		usage, err = m.Usage(ctx, project)
	}
	if err != nil || more <= usage.Quota-usage.Total() {
		return err
	}
	return Refuse(project.Name, usage, more)
}

// Refuse names a quota with room to spare, since a push's packs follow its LFS objects.
func Refuse(project string, usage gitshelf.Usage, more int64) error {
	needed := usage.Total() + more
	return refusal.New(gitshelf.ErrTooLarge, "%s stores %s (repository %s, LFS %s, saved work %s), and %s more would pass its quota of %s",
		project, size(usage.Total()), size(usage.Repository), size(usage.LFS), size(usage.Saves), size(more), size(usage.Quota)).
		Fix("deleting files frees nothing, since history keeps them; ask an admin of the server to run: gitshelf project quota %s %dMiB",
			project, (needed+needed/4)>>20+2)
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
