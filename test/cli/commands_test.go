package cli

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

var commands = map[string]func(ts *testscript.TestScript, negated bool, args []string){
	"serve":       positive(serve),
	"stopserver":  positive(stopServer),
	"capture":     positive(capture),
	"await":       positive(await),
	"commit":      positive(commit),
	"tags":        positive(tags),
	"mode":        positive(mode),
	"certificate": positive(certificate),
	"need":        positive(need),
	"snippets":    positive(snippets),
	"gobuild":     positive(gobuild),
	"receiver":    positive(receiver),
}

func positive(run func(ts *testscript.TestScript, args []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		run(ts, args)
	}
}

// need PROGRAM skips the script when the program is missing, or fails it in the full run.
func need(ts *testscript.TestScript, args []string) {
	testbed.Need(ts.Value(testKey{}).(testing.TB), args[0])
}

// testKey finds a script's own test among its values.
type testKey struct{}

// stoppers holds the way to stop each script's latest server.
var stoppers sync.Map

// serve [FLAG]... starts a server on the folder $DATA, and sets $URL and $ADDRESS.
func serve(ts *testscript.TestScript, args []string) {
	data := ts.Getenv("DATA")
	cmd := exec.Command(filepath.Join(ts.Getenv("BIN"), "gitshelf"), append([]string{"serve", "--data", data, "--listen", "127.0.0.1:0"}, args...)...)
	cmd.Dir = ts.MkAbs(".")
	for _, name := range []string{"PATH", "HOME", "TMPDIR", "GORACE", "GITSHELF_ADMIN_TOKEN"} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	var log bytes.Buffer
	cmd.Stderr = &log
	ts.Check(cmd.Start())
	stop := sync.OnceValue(func() error {
		if err := errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil {
			return fmt.Errorf("gitshelf serve: %w\n%s", err, &log)
		}
		return nil
	})
	stoppers.Store(ts, stop)
	ts.Defer(func() { ts.Check(stop()) })

	url := awaitMatch(ts, filepath.Join(data, "server.url"), `http\S+`)
	_, address, _ := strings.Cut(url, "://")
	ts.Setenv("URL", url)
	ts.Setenv("ADDRESS", address)
}

func stopServer(ts *testscript.TestScript, _ []string) {
	stop, _ := stoppers.Load(ts)
	ts.Check(stop.(func() error)())
}

// capture NAME FILE PATTERN sets a variable to the pattern's first group.
func capture(ts *testscript.TestScript, args []string) {
	match := regexp.MustCompile("(?m)" + args[2]).FindStringSubmatch(ts.ReadFile(args[1]))
	if match == nil {
		ts.Fatalf("no match for %#q in %s", args[2], args[1])
	}
	ts.Setenv(args[0], match[1])
}

// await FILE PATTERN waits for a background process to write a match.
func await(ts *testscript.TestScript, args []string) { awaitMatch(ts, ts.MkAbs(args[0]), args[1]) }

func awaitMatch(ts *testscript.TestScript, path, pattern string) string {
	expression := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		content, _ := os.ReadFile(path)
		if match := expression.Find(content); match != nil {
			return string(match)
		}
	}
	ts.Fatalf("%s never matched %#q", path, pattern)
	return ""
}

// commit DIR PATH LINE writes a file and commits everything, as whoever the checkout says.
func commit(ts *testscript.TestScript, args []string) {
	path := ts.MkAbs(filepath.Join(args[0], args[1]))
	ts.Check(os.MkdirAll(filepath.Dir(path), 0o700))
	ts.Check(os.WriteFile(path, []byte(args[2]+"\n"), 0o600))
	ts.Check(ts.Exec("git", "-C", args[0], "add", "--all"))
	ts.Check(ts.Exec("git", "-C", args[0], "commit", "--quiet", "--message", "Write "+args[1]))
}

// tags DIR COUNT puts that many tags on HEAD.
func tags(ts *testscript.TestScript, args []string) {
	count, err := strconv.Atoi(args[1])
	ts.Check(err)
	var updates strings.Builder
	for i := range count {
		fmt.Fprintf(&updates, "create refs/tags/t%d HEAD\n", i)
	}
	cmd := exec.Command("git", "-C", ts.MkAbs(args[0]), "update-ref", "--stdin")
	cmd.Env, cmd.Stdin = []string{"GIT_CONFIG_GLOBAL=" + ts.Getenv("GIT_CONFIG_GLOBAL")}, strings.NewReader(updates.String())
	ts.Check(cmd.Run())
}

// mode FILE OCTAL checks a file's permissions.
func mode(ts *testscript.TestScript, args []string) {
	info, err := os.Stat(ts.MkAbs(args[0]))
	ts.Check(err)
	if got := fmt.Sprintf("%o", info.Mode().Perm()); got != args[1] {
		ts.Fatalf("%s has mode %s, want %s", args[0], got, args[1])
	}
}

// certificate CERT KEY writes a self-signed pair for 127.0.0.1.
func certificate(ts *testscript.TestScript, args []string) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
}
