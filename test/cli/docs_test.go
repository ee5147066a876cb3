package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// snippets PAGE LANGUAGE FILE writes a manual page's code blocks in one language to a file.
func snippets(ts *testscript.TestScript, args []string) {
	page, err := os.ReadFile(filepath.Join(moduleRoot, "docs", args[0]))
	ts.Check(err)
	var code strings.Builder
	for _, block := range regexp.MustCompile("(?s)```"+args[1]+"\n(.*?)```").FindAllSubmatch(page, -1) {
		code.Write(block[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), []byte(code.String()), 0o600))
}

// gobuild SOURCE PROGRAM builds a file against this module.
func gobuild(ts *testscript.TestScript, args []string) {
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", ts.MkAbs(args[1]), ts.MkAbs(args[0])).CombinedOutput(); err != nil {
		ts.Fatalf("go build: %v\n%s", err, output)
	}
}

// receiver FILE sets $RECEIVER to a server that appends each request's body to the file.
func receiver(ts *testscript.TestScript, args []string) {
	file, err := os.OpenFile(ts.MkAbs(args[0]), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	ts.Check(err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.Copy(file, r.Body); err != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	ts.Defer(func() {
		server.Close()
		ts.Check(file.Close())
	})
	ts.Setenv("RECEIVER", server.URL)
}
