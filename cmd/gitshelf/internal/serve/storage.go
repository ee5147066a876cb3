package serve

import "github.com/spf13/pflag"

func (s *settings) storageFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.server.Database, "database", "", "keep the journal in PostgreSQL at this `URL`, with the password in PGPASSWORD; needs --blobs and GITSHELF_MASTER_KEY (default: in the data folder)")
	flags.StringVar(&s.server.Blobs, "blobs", "",
		"keep large packs and LFS objects at `s3://BUCKET/PREFIX`, reached through the AWS_* variables (default: in the data folder)")
	flags.BoolVar(&s.server.PresignDownloads, "presign-downloads", false, "send LFS downloads straight to S3, which clients must be able to reach")
	flags.Var(size(&s.server.CopyBytes), "copy-budget", "disk that bare copies may take before idle ones are evicted")
	flags.Var(size(&s.server.Quota), "quota", "what a project may store, unless it has a quota of its own")
	flags.Lookup("quota").DefValue = "no limit"
	flags.Var(duration(&s.server.SweepEvery), "sweep-every", "time between sweeps of unused blobs and expired deleted projects")
}
