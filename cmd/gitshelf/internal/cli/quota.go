package cli

import (
	"context"
	"math"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

func quotaCommands() []*cobra.Command {
	return []*cobra.Command{onServer(&cobra.Command{
		Use:   "quota ORG/NAME [SIZE]",
		Short: "Show what a project stores, or set its quota",
		Long: `Show what a project stores, or set its quota.

SIZE limits the repository, its LFS objects and saved work. It may also be none,
or default for the server's --quota. Only an admin of the server can set it.`,
		Example: `  gitshelf project quota acme/app
  gitshelf project quota acme/app 5GiB
  gitshelf project quota acme/app default`,
	}, func(ctx context.Context, s session, args []string) error {
		project, err := s.projectWithQuota(ctx, args[0], args[1:])
		if err != nil {
			return err
		}
		usage, err := s.server.Usage(ctx, project.Name)
		if err != nil {
			return err
		}
		if usage.Quota > 0 && usage.Total() >= usage.Quota {
			s.notice("%s has no room left. Nothing is deleted, and pushes that add to it are refused.", project.Name)
		}
		return s.result(usage, usageRows(project, usage)...)
	})}
}

// projectWithQuota first sets the size, if there is one.
func (s session) projectWithQuota(ctx context.Context, name string, size []string) (gitshelf.Project, error) {
	if len(size) == 0 {
		return s.server.Project(ctx, name)
	}
	quota, err := parseQuota(size[0])
	if err != nil {
		return gitshelf.Project{}, err
	}
	return s.server.SetQuota(ctx, name, quota)
}

func parseQuota(size string) (gitshelf.Quota, error) {
	switch size {
	case "none":
		return gitshelf.QuotaNone, nil
	case "default":
		return gitshelf.QuotaDefault, nil
	}
	// Zero could mean nothing at all as well as no limit.
	bytes, err := humanize.ParseBytes(size)
	if err != nil || bytes == 0 || bytes > math.MaxInt64 {
		return 0, refusal.Invalid("%q is no quota", size).Fix("give a size above zero such as 5GiB, or none, or default")
	}
	return gitshelf.Quota(bytes), nil
}

func (s session) showWithUsage(ctx context.Context, project gitshelf.Project) error {
	usage, err := s.server.Usage(ctx, project.Name)
	if err != nil {
		return err
	}
	return s.result(struct {
		gitshelf.Project
		Usage gitshelf.Usage `json:"usage"`
	}{project, usage}, append(projectRows(project), usageRows(project, usage)...)...)
}

func usageRows(project gitshelf.Project, usage gitshelf.Usage) []row {
	limit := "none"
	if usage.Quota > 0 {
		limit = byteSize(usage.Quota) + ", of which " + byteSize(max(usage.Quota-usage.Total(), 0)) + " is free"
	}
	if project.Quota == gitshelf.QuotaDefault {
		limit += " (the server's default)"
	}
	return []row{{"repository", byteSize(usage.Repository)}, {"lfs", byteSize(usage.LFS)}, {"saved work", byteSize(usage.Saves)}, {"quota", limit}}
}

func byteSize(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
