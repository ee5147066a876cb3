package secretscan

import (
	"regexp"
	"strings"
	"sync"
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
	pattern func() *regexp.Regexp
	// judge returns the secret, or nil for an example. By default the random
	// part must look it.
	judge func(match) []byte
}

type match struct {
	before []byte
	groups [][]byte
}

// anchored compiles on first use, since most commands never meet a mark.
func anchored(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)`) })
}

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

// wordEnd follows a value of a fixed length. Unlike \b, it allows for Markdown's _emphasis_.
const wordEnd = `_{0,3}(?:\W|$)`

// dashedEnd is wordEnd for an alphabet with the dash.
const dashedEnd = `_{0,3}(?:[^\w-]|$)`

var kinds = []kind{
	{name: "a private key", marks: []string{"BEGIN "}, lead: len("-----"), inWord: true, pattern: armouredKey, judge: wholeKey},

	prefixed("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", `(?:\d+_)?([A-Za-z0-9]{36,})`, mixedCase),
	prefixed("a GitHub token", "github_pat_", `(\w{82,})`, mixedCase),
	prefixed("a GitLab token", "glpat- gldt- glrt- glcbt- glft- glimt- glagent- glsoat- glffct- GR1348941",
		`([\w-]{20,})`, mixedCase),
	prefixed("a GitLab token", "glptt- gloas-", `([0-9a-f]{40,})`, nil),

	prefixed("an AWS access key", "AKIA ASIA ABIA ACCA", `([A-Z2-7]{16})`+wordEnd, unsignedKeyID),
	labelled("an AWS secret key", "secret_access_key SECRET_ACCESS_KEY SecretAccessKey secretAccessKey", `([A-Za-z0-9+/]{40})(?:[^A-Za-z0-9+/]|$)`),
	prefixed("an AWS Bedrock key", "ABSKQmVkcm9ja0FQSUtleS", `([A-Za-z0-9+/]{80,})`, mixedCase),
	prefixed("an AWS Bedrock key", "bedrock-api-key-", `([A-Za-z0-9+/]{100,})`, mixedCase),
	prefixed("a Google API key", "AIza", `([\w-]{35})`+dashedEnd, mixedCase),
	prefixed("a Google OAuth secret", "GOCSPX-", `([\w-]{28,})`, mixedCase),
	prefixed("a Google access token", "ya29.", `(?:c\.)?([\w-]{100,})`, mixedCase),
	labelled("an Azure storage key", "AccountKey", `([A-Za-z0-9+/]{86})==`),
	labelled("an Azure access key", "SharedAccessKey", `([A-Za-z0-9+/]{43})=`),
	{
		name: "an Azure client secret", marks: []string{"7Q~", "8Q~"}, lead: 3,
		pattern: anchored(`([\w~.-]{3}\dQ~[\w~.-]{31,34})_{0,3}(?:[^\w~-]|$)`), judge: mixedCase,
	},

	prefixed("a Slack token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-", `(?:[0-9A-Z]{1,14}-){1,4}([A-Za-z0-9]{24,})`, nil),
	prefixed("a Slack webhook URL", "hooks.slack.com/services/", `T[A-Z0-9]{8,12}/B[A-Z0-9]{8,12}/([A-Za-z0-9]{23,})`, mixedCase),
	prefixed("a Slack webhook URL", "hooks.slack.com/workflows/ hooks.slack.com/triggers/",
		`(?:[A-Z0-9]{8,20}/){2,3}([A-Za-z0-9]{23,})`, nil),

	prefixed("an Anthropic key", "sk-ant-", `[a-z]{3,5}\d\d-([\w-]{80,})`, mixedCase),
	prefixed("an OpenAI key", "sk-proj- sk-svcacct- sk-admin-", `([\w-]{48,})`, mixedCase),
	prefixed("an OpenAI key", "sk-", `([A-Za-z0-9]{20}T3BlbkFJ[A-Za-z0-9]{20})`, mixedCase),
	prefixed("an OpenRouter key", "sk-or-v1-", `([0-9a-f]{64})`, nil),
	prefixed("a Hugging Face token", "hf_ api_org_", `([A-Za-z]{34})`+wordEnd, mixedCase),
	prefixed("a Groq key", "gsk_", `([A-Za-z0-9]{52})`+wordEnd, mixedCase),
	prefixed("an xAI key", "xai-", `([A-Za-z0-9]{80})`+wordEnd, mixedCase),
	prefixed("a Perplexity key", "pplx-", `([A-Za-z0-9]{48})`+wordEnd, nil),
	prefixed("a Replicate token", "r8_", `([A-Za-z0-9]{37})`+wordEnd, mixedCase),
	prefixed("a LangSmith key", "lsv2_pt_ lsv2_sk_", `([0-9a-f]{32})_[0-9a-f]{10}`, nil),

	prefixed("an npm token", "npm_", `([A-Za-z0-9]{36,})`, mixedCase),
	// The mark ends as a macaroon starts in base64.
	prefixed("a PyPI token", "pypi-AgE", `([\w-]{60,})`, mixedCase),
	prefixed("a RubyGems key", "rubygems_", `([0-9a-f]{48})`, nil),
	prefixed("a Docker token", "dckr_pat_ dckr_oat_", `([\w-]{27,})`, mixedCase),
	prefixed("an Artifactory token", "AKCp", `([A-Za-z0-9]{69})`+wordEnd, mixedCase),
	// The mark is "reftkn" in base64.
	prefixed("an Artifactory token", "cmVmdGtu", `([A-Za-z0-9]{56})`+wordEnd, mixedCase),

	prefixed("a Vault token", "hvs. hvb.", `([\w-]{90,}|[A-Za-z0-9]{24})`+dashedEnd, scrambledValue),
	prefixed("a 1Password token", "ops_eyJ", `([\w+/-]{250,})`, mixedCase),
	prefixed("a Doppler token", "dp.pt. dp.st. dp.sa. dp.ct.", `(?:[a-z0-9_-]{2,35}\.)?([A-Za-z0-9]{40,})`, mixedCase),
	prefixed("an age key", "AGE-SECRET-KEY-1", `([A-Z0-9]{58})`, nil),

	{
		name: "a Terraform token", marks: []string{".atlasv1."}, inWord: true,
		pattern: anchored(`\.atlasv1\.([\w-]{60,})`), judge: mixedCase,
	},
	prefixed("a Pulumi token", "pul-", `([0-9a-f]{40})`+wordEnd, nil),
	prefixed("a DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", `([0-9a-f]{64})`, nil),
	prefixed("a Fly.io token", "fo1_", `([\w-]{43})`+dashedEnd, mixedCase),
	prefixed("a Fly.io token", "fm2_ fm1a_ fm1r_", `([A-Za-z0-9+/]{100,})`, mixedCase),
	prefixed("a Heroku key", "HRKU-", `([\w-]{60,})`, mixedCase),
	prefixed("a Tailscale key", "tskey-", `[a-z]{3,8}-[A-Za-z0-9]{8,20}-([A-Za-z0-9]{24,})`, mixedCase),
	prefixed("a Databricks token", "dapi", `([0-9a-f]{32})`+wordEnd, nil),
	prefixed("a PlanetScale credential", "pscale_tkn_ pscale_pw_ pscale_oauth_", `([\w-]{32,})`, mixedCase),
	prefixed("a Supabase token", "sbp_", `([0-9a-f]{40})`+wordEnd, nil),

	prefixed("a Linear key", "lin_api_", `([A-Za-z0-9]{40,})`, mixedCase),
	prefixed("a Notion token", "ntn_", `\d{11}([A-Za-z0-9]{35})`, mixedCase),
	prefixed("an Atlassian token", "ATATT3", `([\w=-]{180,})`, mixedCase),
	prefixed("a Sourcegraph token", "sgp_", `(?:[0-9a-f]{16}_|local_)?([0-9a-f]{40})`, nil),
	prefixed("a Postman key", "PMAK-", `[0-9a-f]{24}-([0-9a-f]{34})`, nil),
	prefixed("a Sentry token", "sntryu_", `([0-9a-f]{64})`, nil),
	prefixed("a Sentry token", "sntrys_eyJ", `[A-Za-z0-9+/=]{20,}_([A-Za-z0-9+/]{43})`, mixedCase),
	prefixed("a Grafana token", "glsa_", `([A-Za-z0-9]{32})_[0-9a-f]{8}`, mixedCase),
	prefixed("a Grafana token", "glc_eyJ", `([A-Za-z0-9+/]{60,})`, mixedCase),

	prefixed("a Stripe key", "sk_live_ rk_live_", `([A-Za-z0-9]{24,})`, mixedCase),
	prefixed("a SendGrid key", "SG.", `[\w-]{22}\.([\w-]{43})`+dashedEnd, mixedCase),
	prefixed("a Shopify token", "shpat_ shpca_ shppa_ shpss_", `([0-9a-f]{32})`, nil),

	prefixed("a gitshelf token", "gsp_ gss_", `([0-9a-f]{64})`, nil),
	prefixed("a gitshelf token", "gsl_", `eyJ[\w-]{10,200}\.[\w-]+\.([\w-]{43})`, mixedCase),
	prefixed("a gitshelf admin token", "gitshelf_admin_", `([A-Z2-7]{26})`, nil),
	// The mark is how {"alg":"EdDSA" starts in base64.
	prefixed(DemandToken, "eyJhbGciOiJFZERTQS", `[\w-]{0,200}\.([\w-]+)\.([\w-]{86})`, demandToken),
	// A pod's own token stands for one. These marks are for RS256 and ES256.
	prefixed(DemandToken, "eyJhbGciOiJSUzI1Ni eyJhbGciOiJFUzI1Ni", `[\w-]{0,200}\.([\w-]+)\.([\w-]{86,})`, demandToken),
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
