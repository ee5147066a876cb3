package s3

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/gitshelf/gitshelf/internal/blob"
)

// Config is what the AWS_* variables leave unsaid.
type Config struct {
	// URL is s3://BUCKET or s3://BUCKET/PREFIX.
	URL string
	// Style is how a request names the bucket: "path", "virtual-host", or
	// "auto" (also ""), which picks by the endpoint.
	Style string
	// RootCAs are the system's when nil.
	RootCAs *x509.CertPool
	// SpoolDir holds the parts of uploads on their way.
	SpoolDir string

	// dial lets a test reach virtual hosts without DNS.
	dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Check reports the faults that show without asking the store.
func (c Config) Check() error {
	_, _, urlErr := c.bucketAndPrefix()
	_, styleErr := c.lookup()
	_, endpointErr := endpointURL()
	return errors.Join(urlErr, styleErr, endpointErr)
}

// bucketAndPrefix returns a prefix that is empty or ends in a slash.
func (c Config) bucketAndPrefix() (bucket, prefix string, err error) {
	rest, isS3 := strings.CutPrefix(c.URL, "s3://")
	bucket, prefix, _ = strings.Cut(strings.TrimRight(rest, "/"), "/")
	if !isS3 || strings.Contains(bucket, ":") || s3utils.CheckValidBucketName(bucket) != nil || prefix != "" && blob.CheckKey(prefix) != nil {
		// It is not quoted, since it may hold a password.
		return "", "", errors.New("the blob store is not of the form s3://BUCKET/PREFIX\n" +
			"fix: give one such as s3://my-bucket/gitshelf, of letters, digits, '.', '_', '-' and slashes; " +
			"the host goes in AWS_ENDPOINT_URL, and the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	if prefix != "" {
		prefix += "/"
	}
	return bucket, prefix, nil
}

func (c Config) lookup() (minio.BucketLookupType, error) {
	switch c.Style {
	case "", "auto":
		return minio.BucketLookupAuto, nil
	case "path":
		return minio.BucketLookupPath, nil
	case "virtual-host":
		return minio.BucketLookupDNS, nil
	}
	return 0, fmt.Errorf("%q is no S3 addressing style\nfix: use auto, path or virtual-host", c.Style)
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
			return nil, fmt.Errorf("%s is not a plain http or https URL\n"+
				"fix: give one such as https://s3.example.com:9000, with no user, password, path or query", name)
		}
		return u, nil
	}
	// minio-go turns this into the host of the bucket's region.
	return &url.URL{Scheme: "https", Host: "s3.amazonaws.com"}, nil
}
