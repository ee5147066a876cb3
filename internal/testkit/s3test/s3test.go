// Package s3test runs a real S3 server, MinIO, on loopback for a test.
package s3test

import (
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/gitshelf/gitshelf/internal/testkit/testrun"
)

const (
	// AccessKey opens every bucket, with [Server.SecretKey].
	AccessKey = "s3test"
	// Bucket exists from the start.
	Bucket = "shelves"
	// Domain is the parent of the server's virtual hosts.
	Domain = "s3.test"

	region = "us-east-1"
)

// Server is a MinIO process that stops with the test.
type Server struct {
	// Address is 127.0.0.1:PORT.
	Address, SecretKey string
	Client             *minio.Client

	t             testing.TB
	program, home string
	process       *exec.Cmd
	ended         chan struct{}
}

// Start skips the test if minio is not on PATH, or fails it in the full run.
func Start(t testing.TB) *Server {
	t.Helper()
	program, err := exec.LookPath("minio")
	testrun.Need(t, "minio", err == nil)
	s := &Server{Address: freeAddress(t), SecretKey: rand.Text(), t: t, program: program, home: t.TempDir()}
	transport := &http.Transport{}
	t.Cleanup(transport.CloseIdleConnections)
	s.Client, err = minio.New(s.Address, &minio.Options{
		Creds: credentials.NewStaticV4(AccessKey, s.SecretKey, ""), Region: region, Transport: transport, MaxRetries: 1,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Kill)
	s.Restart()
	return s
}

// Restart kills the server if it runs, and starts it on the same port and data.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	for running := s.run(); !s.hasBucket(running); time.Sleep(20 * time.Millisecond) {
		if running.Err() != nil {
			log, _ := os.ReadFile(filepath.Join(s.home, "log"))
			s.t.Fatalf("minio did not start:\n%s", log)
		}
	}
}

func (s *Server) hasBucket(ctx context.Context) bool {
	err := s.Client.MakeBucket(ctx, Bucket, minio.MakeBucketOptions{})
	return err == nil || minio.ToErrorResponse(err).Code == "BucketAlreadyOwnedByYou"
}

// Kill ends the server with SIGKILL, if it runs.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		<-s.ended
		s.process = nil
	}
}

func freeAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	return listener.Addr().String()
}

// run returns a context that ends when the process does, or has had long enough
// to start.
func (s *Server) run() context.Context {
	t, home := s.t, s.home
	log, err := os.Create(filepath.Join(home, "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	process := exec.Command(s.program, "server", "--quiet", "--address", s.Address, "--console-address", freeAddress(t), filepath.Join(home, "data"))
	process.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "MINIO_ROOT_USER=" + AccessKey, "MINIO_ROOT_PASSWORD=" + s.SecretKey,
		"MINIO_DOMAIN=" + Domain, "MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
		// This allows a folder on the root disk, and shrinks MinIO's buffers.
		"MINIO_CI_CD=on",
	}
	process.Stdout, process.Stderr = log, log
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	running, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	ended := make(chan struct{})
	go func() { _ = process.Wait(); stop(); close(ended) }()
	s.process, s.ended = process, ended
	return running
}

// Env points a process at this server with static keys, and at nothing else.
func (s *Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=http://" + s.Address, "AWS_REGION=" + region,
		"AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + s.SecretKey, "AWS_EC2_METADATA_DISABLED=true",
	}
}

// Setenv makes [Server.Env] this process's only AWS variables, until the test ends.
func (s *Server) Setenv(t testing.TB) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	for _, variable := range s.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

// Keys lists the objects in [Bucket] under a prefix.
func (s *Server) Keys(t testing.TB, prefix string) (keys []string) {
	t.Helper()
	for object := range s.Client.ListObjects(context.Background(), Bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if object.Err != nil {
			t.Fatal(object.Err)
		}
		keys = append(keys, object.Key)
	}
	return keys
}

// Unfinished counts the multipart uploads of a key that were neither completed
// nor aborted.
func (s *Server) Unfinished(t testing.TB, key string) (count int) {
	t.Helper()
	for upload := range s.Client.ListIncompleteUploads(context.Background(), Bucket, key, true) {
		if upload.Err != nil {
			t.Fatal(upload.Err)
		}
		count++
	}
	return count
}
