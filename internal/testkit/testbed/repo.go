package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/shell"
)

// Person is the author of a Repo's commits until a test sets another.
var Person = gitshelf.Person{Name: "Test Author", Email: "author@example.com"}

// Repo is a checkout with a home folder of its own, so that it reads none of
// the machine's git settings.
type Repo struct {
	Dir, Home string
	// Env is the whole environment of its commands.
	Env []string
	t   testing.TB
}

// NewRepo returns an empty folder for a repository, with no credentials.
func NewRepo(t testing.TB) *Repo {
	t.Helper()
	home := t.TempDir()
	r := &Repo{t: t, Home: home, Dir: filepath.Join(home, "work"), Env: []string{
		"PATH=" + Bin(t) + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + home,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + filepath.Join(home, ".gitconfig"),
		"GIT_TERMINAL_PROMPT=0", "GIT_EDITOR=true", "LC_ALL=C",
	}}
	r.Write("../.gitconfig", "[user]\n\tname = "+Person.Name+"\n\temail = "+Person.Email+
		"\n[init]\n\tdefaultBranch = main\n[pull]\n\trebase = true\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n")
	if err := os.Mkdir(r.Dir, 0o700); err != nil {
		t.Fatal(err)
	}
	return r
}

// Repo returns an empty folder whose git has token for this server, through
// the sandbox's credential helper.
func (s *Server) Repo(token string) *Repo {
	s.t.Helper()
	r := NewRepo(s.t)
	r.SetToken(token)
	r.Git("config", "--global", "credential.helper",
		"!gitshelf-sandbox credential --url "+s.URL+" --token-file "+shell.Quote(filepath.Join(r.Home, "token")))
	return r
}

// CloneURL is where git finds a project.
func (s *Server) CloneURL(project string) string { return s.URL + "/" + project + ".git" }

// Clone clones a project with token.
func (s *Server) Clone(project, token string, flags ...string) *Repo {
	s.t.Helper()
	r := s.Repo(token)
	r.Git(slices.Concat([]string{"clone", "--quiet"}, flags, []string{s.CloneURL(project), "."})...)
	return r
}

// Init returns a new repository whose origin is the project.
func (s *Server) Init(project, token string) *Repo {
	s.t.Helper()
	r := s.Repo(token)
	r.Git("init", "--quiet")
	r.Git("remote", "add", "origin", s.CloneURL(project))
	return r
}

// SetToken replaces the token file.
func (r *Repo) SetToken(token string) { r.Write("../token", token+"\n") }

// Command returns a command that runs in the checkout, and finds the built programs.
func (r *Repo) Command(program string, args ...string) *exec.Cmd {
	if strings.HasPrefix(program, "gitshelf") {
		program = filepath.Join(Bin(r.t), program)
	}
	command := exec.Command(program, args...)
	command.Dir, command.Env = r.Dir, r.Env
	return command
}

// Try runs git and returns all that it printed.
func (r *Repo) Try(args ...string) (string, error) {
	output, err := r.Command("git", args...).CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

// Git runs git, which must succeed.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	output, err := r.Try(args...)
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return output
}

// Refused runs git, which must fail and print want.
func (r *Repo) Refused(want string, args ...string) string {
	r.t.Helper()
	output, err := r.Try(args...)
	if err == nil || !strings.Contains(output, want) {
		r.t.Fatalf("git %s gave error %v, and should have failed with %q:\n%s", strings.Join(args, " "), err, want, output)
	}
	return output
}

// Write writes a file and the folders above it.
func (r *Repo) Write(path, content string) {
	r.t.Helper()
	path = filepath.Join(r.Dir, path)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		r.t.Fatal(err)
	}
	// It may become a hook, which could not run while a child forked now held it open.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		r.t.Fatal(err)
	}
}

// Read reads a file.
func (r *Repo) Read(path string) string {
	r.t.Helper()
	content, err := os.ReadFile(filepath.Join(r.Dir, path))
	if err != nil {
		r.t.Fatal(err)
	}
	return string(content)
}

// Commit commits everything and returns the commit's id.
func (r *Repo) Commit(message string) string {
	r.t.Helper()
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message", message)
	return r.Git("rev-parse", "HEAD")
}

// Save writes one file and commits it.
func (r *Repo) Save(path, content string) string {
	r.t.Helper()
	r.Write(path, content)
	return r.Commit("Write a file")
}

// FixCommands returns the commands that a refusal in git's output names.
func FixCommands(output string) []string {
	var commands []string
	for line := range strings.Lines(output) {
		if command, ok := strings.CutPrefix(line, "remote:   "); ok {
			commands = append(commands, strings.TrimSpace(command))
		}
	}
	return commands
}

// IndentedCommands returns the commands in the fix of an attention item.
func IndentedCommands(fix string) (commands []string) {
	for line := range strings.Lines(fix) {
		if strings.HasPrefix(line, "  ") {
			commands = append(commands, strings.TrimSpace(line))
		}
	}
	return commands
}

// Shell runs commands in bash, as they would be pasted. All must succeed.
func (r *Repo) Shell(commands ...string) string {
	r.t.Helper()
	if len(commands) == 0 {
		r.t.Fatal("there are no commands to run")
	}
	script := strings.Join(commands, "\n")
	output, err := r.Command(Need(r.t, "bash"), "-ec", script).CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s\nfailed with %v:\n%s", script, err, output)
	}
	return string(output)
}
