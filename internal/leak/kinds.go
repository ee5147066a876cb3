package leak

import (
	"regexp"
	"strings"
)

// kind is one form of credential.
type kind struct {
	name string
	// marks are literals of three bytes or more, one of which each credential has.
	marks []string
	// lead is how many bytes of the credential come before its mark.
	lead int
	// inWord lets the mark stand in the middle of a word.
	inWord bool
	// pattern matches from the start. Its first group is the random part.
	pattern *regexp.Regexp
	// judge returns the secret, or nil for an example. By default the random
	// part must look it.
	judge func(match) []byte
}

type match struct {
	before []byte
	groups [][]byte
}

func anchored(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)`) }

// prefixed is a kind whose marks, which spaces separate, are followed by rest.
func prefixed(name, marks, rest string, judge func(match) []byte) kind {
	either := strings.ReplaceAll(regexp.QuoteMeta(marks), " ", "|")
	return kind{name: name, marks: strings.Fields(marks), pattern: anchored(`(?:` + either + `)` + rest), judge: judge}
}

// labelled is a kind that only the name before it gives away.
func labelled(name, labels, value string) kind {
	k := prefixed(name, labels, `[\\"'`+"`"+`*]{0,3}[ \t]{0,20}[=:>| ][ \t]{0,20}[\\"'`+"`"+`]{0,2}`+value, mixedCase)
	k.inWord = true
	return k
}

var kinds = []kind{
	{name: "a private key", marks: []string{"BEGIN "}, lead: len("-----"), inWord: true, pattern: armouredKey, judge: wholeKey},

	prefixed("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", `(?:\d+_)?([A-Za-z0-9]{36,})`, mixedCase),
	prefixed("a GitHub token", "github_pat_", `(\w{82,})`, mixedCase),
	prefixed("a GitLab token", "glpat- gldt- glrt- glcbt- glft- glimt- glagent- glsoat- glffct-", `([\w-]{20,})`, mixedCase),
	prefixed("a GitLab token", "glptt- gloas-", `([0-9a-f]{40,})`, nil),

	prefixed("an AWS access key", "AKIA ASIA", `([A-Z2-7]{16})\b`, unsignedKeyID),
	labelled("an AWS secret key", "secret_access_key SECRET_ACCESS_KEY SecretAccessKey secretAccessKey", `([A-Za-z0-9+/]{40})(?:[^A-Za-z0-9+/]|$)`),
	prefixed("an AWS Bedrock key", "ABSKQmVkcm9ja0FQSUtleS", `([A-Za-z0-9+/]{80,})`, mixedCase),
	prefixed("a Google API key", "AIza", `([\w-]{35})(?:[^\w-]|$)`, mixedCase),
	prefixed("a Google OAuth secret", "GOCSPX-", `([\w-]{28,})`, mixedCase),
	prefixed("a Google access token", "ya29.", `(?:c\.)?([\w-]{100,})`, mixedCase),
	labelled("an Azure storage key", "AccountKey", `([A-Za-z0-9+/]{86})==`),
	labelled("an Azure access key", "SharedAccessKey", `([A-Za-z0-9+/]{43})=`),
	{name: "an Azure client secret", marks: []string{"7Q~", "8Q~"}, lead: 3, pattern: anchored(`([\w~.-]{3}\dQ~[\w~.-]{31,34})(?:[^\w~-]|$)`), judge: mixedCase},

	prefixed("a Slack token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-", `(?:[0-9A-Z]{1,14}-){1,4}([A-Za-z0-9]{24,})`, nil),
	prefixed("a Slack webhook URL", "hooks.slack.com/services/", `T[A-Z0-9]{8,12}/B[A-Z0-9]{8,12}/([A-Za-z0-9]{23,})`, mixedCase),

	prefixed("an Anthropic key", "sk-ant-", `[a-z]{3,5}\d\d-([\w-]{80,})`, mixedCase),
	prefixed("an OpenAI key", "sk-proj- sk-svcacct- sk-admin-", `([\w-]{48,})`, mixedCase),
	prefixed("an OpenAI key", "sk-", `([A-Za-z0-9]{20}T3BlbkFJ[A-Za-z0-9]{20})`, mixedCase),
	prefixed("an OpenRouter key", "sk-or-v1-", `([0-9a-f]{64})`, nil),
	prefixed("a Hugging Face token", "hf_", `([A-Za-z]{34})\b`, mixedCase),
	prefixed("a Groq key", "gsk_", `([A-Za-z0-9]{52})\b`, mixedCase),
	prefixed("an xAI key", "xai-", `([A-Za-z0-9]{80})\b`, mixedCase),
	prefixed("a Perplexity key", "pplx-", `([A-Za-z0-9]{48})\b`, nil),

	prefixed("a gitshelf token", "gsp_ gss_", `([0-9a-f]{64})`, nil),
	prefixed("a gitshelf token", "gsl_", `eyJ[\w-]{10,200}\.[\w-]+\.([\w-]{43})`, mixedCase),
	prefixed("a gitshelf admin token", "gitshelf_admin_", `([A-Z2-7]{26})`, nil),
	// The mark is how {"alg":"EdDSA" starts in base64.
	prefixed("a gitshelf demand token", "eyJhbGciOiJFZERTQS", `[\w-]{0,200}\.([\w-]+)\.([\w-]{86})`, demandToken),
	prefixed("a webhook signing secret", "whsec_", `([A-Za-z0-9+/]{32,})`, nil),
}

// A key's lines may be indented, quoted, commented out, or joined by spaces or
// by an escaped newline.
const (
	keyGap     = `(?:\\+[nrt]|[^\w.])+`
	keyHeaders = `(?:` + keyGap + `[A-Z][\w-]+: [^\n\\]{0,120}){0,4}`
	keyLine    = keyGap + `(?:[A-Za-z0-9+/=]|\\/){40,}`
	keyEnd     = `(?:` + keyGap + `[A-Za-z0-9+/=\\]+){0,2}?(?:` + keyGap + `)?-----END `
)

var armouredKey = anchored(`-----BEGIN (?:[A-Z0-9]+ ){0,2}PRIVATE KEY(?: BLOCK)?-----` + keyHeaders + `((?:` + keyLine + `)+)(` + keyEnd + `)?`)
