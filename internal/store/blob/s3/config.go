package s3

import (
	"cmp"
	"context"
	"crypto/x509"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/blob"
)

// Config is what the AWS_* variables leave unsaid.
type Config struct {
	// URL is s3://BUCKET or s3://BUCKET/PREFIX. Requests name the bucket in the
	// host or the path as suits the endpoint, unless the URL ends in ?style=path
	// or ?style=virtual-host.
	URL string
	// RootCAs are the system's when nil.
	RootCAs *x509.CertPool
	// SpoolDir holds the parts of uploads on their way.
	SpoolDir string
	// NoProbe keeps Open from trying the store, for keys that may only read.
	NoProbe bool

	// dial lets a test reach virtual hosts without DNS.
	dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// bucketAndPrefix returns a prefix that is empty or ends in a slash.
func (c Config) bucketAndPrefix() (bucket, prefix string, err error) {
	address, _, _ := strings.Cut(c.URL, "?")
	rest, isS3 := strings.CutPrefix(address, "s3://")
	bucket, prefix, _ = strings.Cut(strings.TrimRight(rest, "/"), "/")
	if !isS3 || strings.Contains(bucket, ":") || s3utils.CheckValidBucketName(bucket) != nil || prefix != "" && blob.CheckKey(prefix) != nil {
		// It is not quoted, since it may hold a password.
		return "", "", refusal.Failure("the blob store is not of the form s3://BUCKET/PREFIX").
			Fix("give one such as s3://my-bucket/gitshelf, of letters, digits, '.', '_', '-' and slashes; " +
				"the host goes in AWS_ENDPOINT_URL, and the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	if prefix != "" {
		prefix += "/"
	}
	return bucket, prefix, nil
}

func (c Config) lookup() (minio.BucketLookupType, error) {
	switch _, query, _ := strings.Cut(c.URL, "?"); query {
	case "":
		return minio.BucketLookupAuto, nil
	case "style=path":
		return minio.BucketLookupPath, nil
	case "style=virtual-host":
		return minio.BucketLookupDNS, nil
	}
	return 0, refusal.Failure("the blob store's URL has an unknown query").
		Fix("end it in ?style=path or ?style=virtual-host, or leave the query out")
}

func region() string { return cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")) }

func endpointURL() (*url.URL, error) {
	for _, name := range []string{"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"} {
		text := strings.TrimRight(os.Getenv(name), "/")
		if text == "" {
			continue
		}
		u, err := url.Parse(text)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.Path != "" || strings.ContainsAny(text, "?#") {
			return nil, refusal.Failure("%s is not a plain http or https URL", name).
				Fix("give one such as https://s3.example.com:9000, with no user, password, path or query")
		}
		return u, nil
	}
	// minio-go turns this into the host of the bucket's region.
	return &url.URL{Scheme: "https", Host: "s3.amazonaws.com"}, nil
}
