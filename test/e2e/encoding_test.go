package e2e

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/datadir"
	"github.com/gitshelf/gitshelf/internal/store/seal"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/internal/testkit/texttest"
)

const (
	inWindows1250 = "# To by\xb3 test\n"
	inShiftJIS    = "# \x83e\x83X\x83g\n"
)

// commandIn returns the command that ends the note on a file, for that encoding.
func commandIn(t *testing.T, notes []string, path, encoding string) string {
	t.Helper()
	at := slices.IndexFunc(notes, func(note string) bool { return strings.Contains(note, `"`+path+`" is not UTF-8`) })
	if at < 0 {
		t.Fatalf("no note on %s in %q", path, notes)
	}
	command := notes[at][strings.LastIndex(notes[at], ": ")+2:]
	return strings.Replace(strings.TrimSpace(command), "ENCODING", encoding, 1)
}

func TestEncoding_aDocumentIsListedAsNotUTF8UntilItIsConverted(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "iconv")
	const project, polish, japanese = "acme/app", "rules/it's polish.md", "memory/japanese.md"
	s, ctx := testbed.Start(t, testbed.Options{}), t.Context()
	s.Create(project, gitshelf.KindShelf)
	repo := s.Clone(project, testbed.AdminToken)
	repo.Write(polish, inWindows1250)
	repo.Write("memory/wide.md", texttest.UTF16("# Szeroki żagiel\r\n"))
	repo.Write("index/dump", "\x89PNG\x00")
	repo.Commit("Add documents")
	pushed := expect.Value(repo.Try("push"))(t)
	expect.Lacks(t, pushed, "wide.md", "dump")

	request := gitshelf.CommitRequest{
		Message: "Add", IdempotencyKey: "once",
		Files: []gitshelf.FileEdit{{Path: japanese, Content: []byte(inShiftJIS)}},
	}
	answer := expect.Value(s.API.Commit(ctx, project, request))(t)
	if again := expect.Value(s.API.Commit(ctx, project, request))(t); !slices.Equal(again.Notes, answer.Notes) {
		t.Errorf("a repeat has the notes %q, and the first answer %q", again.Notes, answer.Notes)
	}

	repo.Git("pull")
	expect.Contains(t, repo.Read("MANIFEST.md"),
		"| it's polish.md | Text file, not UTF-8. |", "| japanese.md | Text file, not UTF-8. |", "| Szeroki żagiel |")
	hits := expect.Value(s.API.Search(ctx, project, gitshelf.SearchQuery{Text: "polish"}))(t).Hits
	if len(hits) != 1 || len(hits[0].Snippet) != 1 || hits[0].Snippet[0].Text != "not UTF-8" {
		t.Errorf("a search gave %+v", hits)
	}
	brief := expect.Value(s.API.Brief(ctx, project, "work", gitshelf.BriefRequest{}))(t)
	expect.Contains(t, brief.Text, `- "`+polish+`" (not UTF-8)`)
	if len(brief.Omitted) != 1 || !brief.Omitted[0].NotUTF8 {
		t.Errorf("the brief omits %+v", brief.Omitted)
	}

	lines := strings.Split(pushed, "\n")
	repo.Shell("! { " + commandIn(t, lines, polish, "ENCODING") + "; }")
	if repo.Read(polish) != inWindows1250 || repo.Git("status", "--porcelain") != "" {
		t.Error("the command changed the checkout although it was given no encoding")
	}
	repo.Shell(commandIn(t, lines, polish, "WINDOWS-1250"))
	repo.Write(japanese, repo.Shell("cd memory", commandIn(t, answer.Notes, japanese, "SHIFT_JIS")))
	repo.Commit("Convert")
	expect.Lacks(t, expect.Value(repo.Try("push"))(t), "UTF-8")
	repo.Git("pull")
	expect.Contains(t, repo.Read("MANIFEST.md"), "| To był test |", "| テスト |")
}

// Windows PowerShell saves whatever > redirects as UTF-16.
func TestEncoding_tokensAndKeysMayBeInUTF16(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	save := func(name, text string) string {
		path := filepath.Join(data, name)
		expect.NoError(t, os.WriteFile(path, []byte(texttest.UTF16(strings.ReplaceAll(text, "\n", "\r\n"))), 0o600))
		return path
	}
	pemOf := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	certificate := save("cert.pem", pemOf("CERTIFICATE", lender.Certificate().Raw))
	private := expect.Value(x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey))(t)
	key := save("key.pem", pemOf("PRIVATE KEY", private))
	token := save(datadir.AdminTokenFile, testbed.AdminToken+"\n")
	save("master.key", seal.NewKeyText()+"\n")
	public := expect.Value(ssh.NewPublicKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public()))(t)
	publicKey := save("id.pub", string(ssh.MarshalAuthorizedKey(public)))

	s := testbed.Start(t, testbed.Options{
		DataDir: data, Env: []string{"GITSHELF_ADMIN_TOKEN="},
		Flags: []string{"--tls-cert", certificate, "--tls-key", key, "--ca-file", certificate},
	})
	user := testbed.NewRepo(t)
	user.Env = append(user.Env, "GITSHELF_URL="+s.URL, "GITSHELF_CA_FILE="+certificate, "GITSHELF_TOKEN_FILE="+token)
	output := user.Shell(
		"gitshelf project create acme/app",
		"gitshelf clone acme/app app",
		"git -C app pull",
		"gitshelf person add ann@example.com",
		"gitshelf key add --person ann@example.com "+publicKey,
	)
	expect.Contains(t, output, ssh.FingerprintSHA256(public))
}
