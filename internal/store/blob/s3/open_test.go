package s3

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/gitshelf/gitshelf/internal/testkit/s3test"
)

func expectRefusal(t *testing.T, config Config, want string, secrets ...string) {
	t.Helper()
	_, err := Open(t.Context(), config)
	if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "\nfix: ") {
		t.Fatalf("got %v, want %q and a fix", err, want)
	}
	for _, secret := range secrets {
		if strings.Contains(err.Error(), secret) {
			t.Errorf("the error shows a secret: %v", err)
		}
	}
}

func TestOpen_refusals(t *testing.T) {
	server := start(t)
	good := Config{URL: "s3://" + s3test.Bucket}
	for name, test := range map[string]struct {
		config          Config
		variable, value string
		want            string
	}{
		"missing bucket":    {config: Config{URL: "s3://absent/x"}, want: "aws s3 mb s3://absent"},
		"no scheme":         {config: Config{URL: "shelves/x"}, want: "s3://BUCKET/PREFIX"},
		"keys in the URL":   {config: Config{URL: "s3://id:hunter2@shelves/x"}, want: "s3://BUCKET/PREFIX"},
		"climbing prefix":   {config: Config{URL: "s3://shelves/../x"}, want: "s3://BUCKET/PREFIX"},
		"unknown style":     {config: Config{URL: good.URL + "?secret=hunter2"}, want: "virtual-host"},
		"wrong secret":      {good, "AWS_SECRET_ACCESS_KEY", "hunter2", "check AWS_ACCESS_KEY_ID"},
		"wrong id":          {good, "AWS_ACCESS_KEY_ID", "nobody", "check AWS_ACCESS_KEY_ID"},
		"wrong session":     {good, "AWS_SESSION_TOKEN", "hunter2", "check AWS_ACCESS_KEY_ID"},
		"half of the keys":  {good, "AWS_SECRET_ACCESS_KEY", "", "set both"},
		"keys in endpoint":  {good, "AWS_ENDPOINT_URL", "http://id:hunter2@" + server.Address, "AWS_ENDPOINT_URL is not"},
		"endpoint, no http": {good, "AWS_ENDPOINT_URL_S3", server.Address, "AWS_ENDPOINT_URL_S3 is not"},
	} {
		t.Run(name, func(t *testing.T) {
			if test.variable != "" {
				t.Setenv(test.variable, test.value)
			}
			expectRefusal(t, test.config, test.want, "hunter2", server.SecretKey)
		})
	}
}

func TestOpen_privateAuthority(t *testing.T) {
	front := httptest.NewTLSServer(proxyTo(start(t)))
	useEndpoint(t, front)
	expectRefusal(t, Config{URL: "s3://" + s3test.Bucket}, "GITSHELF_CA_FILE")

	roots := x509.NewCertPool()
	roots.AddCert(front.Certificate())
	store := open(t, Config{RootCAs: roots})
	put(t, store, "over TLS")
	expect(t, store, "over TLS")
}

func TestOpen_withoutRegion(t *testing.T) {
	start(t)
	t.Setenv("AWS_REGION", "")
	store := open(t, Config{})
	put(t, store, "found")
	expect(t, store, "found")
}

// temporaryKeys has the store issue keys with a session token, as a role's are.
func temporaryKeys(t *testing.T, server *s3test.Server, policy string) credentials.Value {
	role, err := credentials.NewSTSAssumeRole("http://"+server.Address,
		credentials.STSAssumeRoleOptions{AccessKey: s3test.AccessKey, SecretKey: server.SecretKey, Policy: policy})
	if err != nil {
		t.Fatal(err)
	}
	keys, err := role.GetWithContext(nil)
	if err != nil {
		t.Fatal(err)
	}
	return keys
}

func TestOpen_takesThePermissionsThatItNames(t *testing.T) {
	server := start(t)
	allow := func(actions string) {
		keys := temporaryKeys(t, server, `{"Version": "2012-10-17", "Statement": [
			{"Effect": "Allow", "Action": ["s3:ListBucket"], "Resource": ["arn:aws:s3:::shelves"]},
			{"Effect": "Allow", "Action": [`+actions+`], "Resource": ["arn:aws:s3:::shelves/tests/*"]}]}`)
		t.Setenv("AWS_ACCESS_KEY_ID", keys.AccessKeyID)
		t.Setenv("AWS_SECRET_ACCESS_KEY", keys.SecretAccessKey)
		t.Setenv("AWS_SESSION_TOKEN", keys.SessionToken)
	}
	allow(`"s3:GetObject"`)
	expectRefusal(t, Config{URL: "s3://shelves/tests"}, "s3:AbortMultipartUpload on shelves/tests/*")

	allow(`"s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"`)
	store, content := open(t, Config{}), noise(smallestPart+1)
	put(t, store, content)
	expect(t, store, content)
}

// roleSource plays a container's agent, an instance's metadata service and STS.
func roleSource(t *testing.T, keys credentials.Value) string {
	expiry := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	source := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case credentials.TokenPath, credentials.DefaultIAMSecurityCredsPath:
			fmt.Fprint(w, "role")
		case "/container", credentials.DefaultIAMSecurityCredsPath + "role":
			fmt.Fprintf(w, `{"Code": "Success", "AccessKeyId": %q, "SecretAccessKey": %q, "Token": %q, "Expiration": %q}`,
				keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken, expiry)
		case "/":
			fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/">
				<AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>
				<SessionToken>%s</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleWithWebIdentityResult>
				</AssumeRoleWithWebIdentityResponse>`, keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken, expiry)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(source.Close)
	return source.URL
}

func TestOpen_ambientRole(t *testing.T) {
	source := roleSource(t, temporaryKeys(t, start(t), ""))
	// Every source is on loopback before the keys go, so that no mistake can
	// reach a real metadata service.
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", source)
	t.Setenv("AWS_ENDPOINT_URL_STS", source)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	identity := filepath.Join(t.TempDir(), "identity")
	if err := os.WriteFile(identity, []byte("a pod's token"), 0o600); err != nil {
		t.Fatal(err)
	}
	for variable, value := range map[string]string{
		"AWS_CONTAINER_CREDENTIALS_FULL_URI": source + "/container",
		"AWS_WEB_IDENTITY_TOKEN_FILE":        identity,
		"AWS_EC2_METADATA_DISABLED":          "false",
	} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, value)
			store := open(t, Config{})
			put(t, store, "by role")
			expect(t, store, "by role")
		})
	}
	expectRefusal(t, Config{URL: "s3://shelves"}, "there are no S3 credentials")
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", source+"/absent")
	expectRefusal(t, Config{URL: "s3://shelves"}, "the ambient role gave none")
}
