package s3

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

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
