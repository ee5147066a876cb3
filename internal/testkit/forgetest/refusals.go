package forgetest

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/durable"
)

// Limit is how a forge answers HTTPS requests over a rate limit. With no Status
// they are served, and only carry the Header.
type Limit struct {
	Status  int
	Header  http.Header
	Message string
}

// GitHubPrimaryLimit and GitHubSecondaryLimit follow its page "Rate limits for the REST API".
func GitHubPrimaryLimit(reset time.Time) Limit {
	header := http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {strconv.FormatInt(reset.Unix(), 10)}}
	return Limit{http.StatusForbidden, header, "API rate limit exceeded"}
}

// GitHubSecondaryLimit names no time if seconds is 0.
func GitHubSecondaryLimit(seconds int) Limit {
	return Limit{http.StatusTooManyRequests, retryAfter(seconds), "You have exceeded a secondary rate limit"}
}

// AzureDelay follows Azure DevOps' page "Rate and usage limits": it slows a client down before it blocks it.
func AzureDelay(seconds int) Limit {
	header := retryAfter(seconds)
	header.Set("X-RateLimit-Remaining", "0")
	header.Set("X-RateLimit-Reset", strconv.FormatInt(time.Now().Add(5*time.Minute).Unix(), 10))
	return Limit{Header: header}
}

func retryAfter(seconds int) http.Header {
	if seconds == 0 {
		return http.Header{}
	}
	return http.Header{"Retry-After": {strconv.Itoa(seconds)}}
}

// Rule declines, whole, each HTTPS push whose new commits touch a path.
type Rule struct {
	path string
	// reason is the report's, for each ref, and text is what git shows after "remote:".
	reason, text string
}

const byRule = "push declined due to repository rule violations"

// UnblockURL is the one in the answer of PushProtection.
const UnblockURL = "https://github.example/acme/app/security/secret-scanning/unblock-secret/2mQ8bXkTz4VwLr7NcYpHd3JfGsA"

// PushProtection is GitHub's answer to a secret in a file, as its users report it.
func PushProtection(path string) Rule {
	return Rule{path, byRule, `error: GH013: Repository rule violations found for refs/heads/main.

- GITHUB PUSH PROTECTION
  —————————————————————————————————————————
    Resolve the following violations before pushing again

    - Push cannot contain secrets


     (?) Learn how to resolve a blocked push
     https://docs.github.com/code-security/secret-scanning/working-with-secret-scanning-and-push-protection/working-with-push-protection-from-the-command-line#resolving-a-blocked-push


      —— DeepSeek API Key ——————————————————————————————————
       locations:
         - commit: ` + strings.Repeat("5c", 20) + `
           path: ` + path + `:6

       (?) To push, remove secret from commit(s) or follow this URL to allow the secret.
       ` + UnblockURL + "\n\n"}
}

const gh001 = "GH001: Large files detected. You may want to try Git Large File Storage - https://git-lfs.github.com.\n"

// largeWarnings are for files that GitHub would take.
var largeWarnings = strings.Repeat("warning: File data/part.csv is 61.47 MB; this is larger than GitHub's recommended maximum file size of 50.00 MB\n", 4)

// FileTooLarge is GitHub's answer to a file over 100 MiB.
func FileTooLarge(path string) Rule {
	return Rule{path, "pre-receive hook declined", largeWarnings + "error: Trace: " + strings.Repeat("e4", 32) +
		"\nerror: See https://gh.io/lfs for more information.\nerror: File " + path +
		" is 183.19 MB; this exceeds GitHub's file size limit of 100.00 MB\nerror: " + gh001}
}

// NoWorkflowPermission is GitHub's answer to an app that may not write workflows.
func NoWorkflowPermission(path string) Rule {
	return Rule{path, "refusing to allow a GitHub App to create or update workflow `" + path + "` without `workflows` permission", ""}
}

// Ruleset is GitHub's answer to a push that breaks a rule of the repository's.
func Ruleset(path string) Rule {
	return Rule{path, byRule, largeWarnings + "warning: " + gh001 +
		"error: GH013: Repository rule violations found for refs/heads/main.\n\n- Changes must be made through a pull request.\n\n"}
}

// HookFailure is a refusal that says nothing of its cause.
func HookFailure(path string) Rule { return Rule{path, "pre-receive hook declined", ""} }

// Enforce replaces the repository's rule. The zero Rule declines nothing.
func (r *Repo) Enforce(rule Rule) {
	r.forge.t.Helper()
	const hook = `#!/bin/sh
path=$(git config forge.declined) && test -n "$path" || exit 0
while read -r old new ref; do
  test -z "$(git rev-list --full-history --ignore-missing "$new" --not --all -- "$path")" || exit 1
done
`
	r.locked(func() { r.settings.rule = rule })
	r.Git("config", "forge.declined", rule.path)
	must(r.forge.t, os.MkdirAll(filepath.Join(r.Dir, "hooks"), 0o700))
	if file := filepath.Join(r.Dir, "hooks", "pre-receive"); rule.path != "" {
		must(r.forge.t, durable.WriteFile(file, []byte(hook), 0o700))
	}
}

var declinedRef = regexp.MustCompile(`ng (\S+) pre-receive hook declined`)

// reword puts the rule's words in git's answer, since a hook cannot choose the report's.
func (rule Rule) reword(answer []byte) []byte {
	declined := declinedRef.FindAllSubmatch(answer, -1)
	if rule.path == "" || declined == nil {
		return answer
	}
	packet := func(text string) string { return fmt.Sprintf("%04x%s", len(text)+4, text) }
	var worded bytes.Buffer
	for line := range strings.Lines(rule.text) {
		worded.WriteString(packet("\x02" + line))
	}
	report := packet("unpack ok\n")
	for _, ref := range declined {
		report += packet(fmt.Sprintf("ng %s %s\n", ref[1], rule.reason))
	}
	worded.WriteString(packet("\x01"+report+"0000") + "0000")
	return worded.Bytes()
}
