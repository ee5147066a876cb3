package cli

import (
	"os"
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
