package backup

import (
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
)

func TestRestore_keepsUsageAndQuotaAndVerifies(t *testing.T) {
	s := withBlobs(t)
	must(s.API.SetQuota(t.Context(), app, 1<<20))
	before := must(s.API.Usage(t.Context(), app))
	equal(t, "the LFS usage", before.LFS, 5000)
	s.loseAndRestore(s.backUp(), gitserver.RestoreOptions{})
	equal(t, "the usage", must(s.API.Usage(t.Context(), app)), before)
	equal(t, "the sweep", must(s.API.Sweep(t.Context(), gitshelf.SweepRequest{}, nil)), gitshelf.SweepReport{Projects: []string{}})
	checked := must(s.API.Verify(t.Context(), gitshelf.VerifyRequest{}, nil))
	equal(t, "the findings", checked.Findings, []gitshelf.Finding{})
	equal(t, "the objects checked", checked.LFS, gitshelf.BlobCount{Count: 1, Bytes: 5000})
}
