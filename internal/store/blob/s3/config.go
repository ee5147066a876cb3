package s3

import (
	"cmp"
	"context"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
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

const (
	roleTimeout = 5 * time.Second
	keysFix     = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give this machine or pod a role"
)

// findCredentials takes static keys if there are any, and else the ambient
// role, whose keys renew themselves.
func findCredentials(ctx context.Context, transport http.RoundTripper) (*credentials.Credentials, error) {
	id, secret := os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY")
	switch {
	case id != "" && secret != "":
		// A Kubernetes Secret made with echo ends in a newline.
		return credentials.NewStaticV4(strings.TrimSpace(id), strings.TrimSpace(secret), strings.TrimSpace(os.Getenv("AWS_SESSION_TOKEN"))), nil
	case id != "" || secret != "":
		return nil, refusal.Failure("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set").
			Fix("set both, or neither to use the ambient role")
	}
	endpoint, enabled := roleEndpoint()
	if !enabled {
		return nil, refusal.Failure("there are no S3 credentials").Fix(keysFix)
	}
	role := credentials.New(&credentials.IAM{
		Client: &http.Client{Transport: transport, Timeout: roleTimeout}, Endpoint: endpoint, Region: region(),
	})
	if _, err := role.GetWithContext(&credentials.CredContext{Context: ctx}); err != nil {
		return nil, refusal.Failure("there are no S3 keys, and the ambient role gave none: %w", err).
			Fix("%s", keysFix)
	}
	return role, nil
}

// roleEndpoint overrides the address of the source that minio-go will pick: a
// web identity, a container's agent, or the instance's metadata service.
func roleEndpoint() (endpoint string, enabled bool) {
	switch {
	case os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "":
		return cmp.Or(os.Getenv("AWS_ENDPOINT_URL_STS"), os.Getenv("AWS_ENDPOINT_URL")), true
	case os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") != "" || os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI") != "":
		return "", true
	}
	return strings.TrimRight(os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"), "/"), !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true")
}
