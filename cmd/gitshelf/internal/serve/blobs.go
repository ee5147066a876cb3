package serve

import "github.com/spf13/pflag"

func (s *settings) blobFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.server.Blobs, "blobs", "",
		"keep large packs and LFS objects at `s3://BUCKET/PREFIX`, reached through the AWS_* variables (default: in the data folder)")
	flags.BoolVar(&s.server.PresignDownloads, "presign-downloads", false, "send LFS downloads straight to S3, which clients must be able to reach")
}
