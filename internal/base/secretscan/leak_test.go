package secretscan

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/secrettest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func findAll(text string) []Finding { return slices.Collect(Find([]byte(text))) }

func jwt(claims, signature string) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"EdDSA","typ":"JWT"}`)) + "." + encode([]byte(claims)) + "." + signature
}

// tokens has each kind but private keys.
func tokens(seed uint64) map[string][]string {
	of := func(alphabet string) func(int) string {
		return func(length int) string { return secrettest.Random(seed, alphabet, length) }
	}
	base62, hex, base32 := of(secrettest.Base62), of(secrettest.Hex), of(secrettest.Base32)
	url, std := of(secrettest.Base62+"-_"), of(secrettest.Base62+"+/")
	return map[string][]string{
		"a GitHub token": {
			"ghp_" + base62(36), "gho_" + base62(36), "ghu_" + base62(36), "ghs_" + base62(36), "ghr_" + base62(76),
			"github_pat_" + base62(22) + "_" + base62(59),
		},
		"a GitLab token":         {"glpat-" + url(20), "glrt-t1_" + url(30), "glptt-" + hex(40), "GR1348941" + url(20)},
		"an AWS access key":      {"AKIA" + base32(16), "ASIA" + base32(16)},
		"an AWS secret key":      {"aws_secret_access_key = " + std(40), "AWS_SECRET_ACCESS_KEY=" + std(40), `"SecretAccessKey": "` + std(40) + `"`},
		"an AWS Bedrock key":     {"ABSKQmVkcm9ja0FQSUtleS" + std(100), "bedrock-api-key-" + std(400)},
		"a Google API key":       {"AIza" + url(35)},
		"a Google OAuth secret":  {"GOCSPX-" + url(28)},
		"a Google access token":  {"ya29." + url(160)},
		"an Azure storage key":   {"AccountName=a;AccountKey=" + std(86) + "=="},
		"an Azure access key":    {"SharedAccessKey=" + std(43) + "="},
		"an Azure client secret": {base62(3) + "8Q~" + url(34)},
		"a Slack token":          {"xoxb-20481632641-2048163264128-" + base62(24), "xoxp-2048163264-2048163264-2048163264-" + hex(32), "xapp-1-A0B1C2D3E4F-2048163264128-" + hex(64)},
		"a Slack webhook URL": {
			"https://hooks.slack.com/services/T0A1B2C3D/B0A1B2C3D4E/" + base62(24),
			"https://hooks.slack.com/triggers/T0A1B2C3D/2048163264128/" + hex(32),
		},
		"an Anthropic key":         {"sk-ant-api03-" + url(93) + "AA", "sk-ant-admin01-" + url(93) + "AA"},
		"an OpenAI key":            {"sk-proj-" + url(74) + "T3BlbkFJ" + url(74), "sk-" + base62(20) + "T3BlbkFJ" + base62(20)},
		"an OpenRouter key":        {"sk-or-v1-" + hex(64)},
		"a Hugging Face token":     {"hf_" + of(secrettest.Letters)(34)},
		"a Groq key":               {"gsk_" + base62(52)},
		"an xAI key":               {"xai-" + base62(80)},
		"a Perplexity key":         {"pplx-" + base62(48)},
		"a Replicate token":        {"r8_" + base62(37)},
		"a LangSmith key":          {"lsv2_pt_" + hex(32) + "_" + hex(10)},
		"an npm token":             {"npm_" + base62(36)},
		"a PyPI token":             {"pypi-" + "AgEI" + url(170)},
		"a RubyGems key":           {"rubygems_" + hex(48)},
		"a Docker token":           {"dckr_pat_" + url(27)},
		"an Artifactory token":     {"AKCp" + base62(69), "cmVmdGtu" + base62(56)},
		"a Vault token":            {"hvs." + url(95), "hvb." + url(140)},
		"a 1Password token":        {"ops_eyJ" + base62(600)},
		"a Doppler token":          {"dp.pt." + base62(43), "dp.st.prd." + base62(43)},
		"an age key":               {"AGE-SECRET-KEY-1" + base32(58)},
		"a Terraform token":        {base62(14) + ".atlasv1." + base62(67)},
		"a Pulumi token":           {"pul-" + hex(40)},
		"a DigitalOcean token":     {"dop_v1_" + hex(64)},
		"a Fly.io token":           {"fo1_" + url(43), "fm2_" + std(400)},
		"a Heroku key":             {"HRKU-AA" + url(58)},
		"a Tailscale key":          {"tskey-auth-k" + base62(6) + "CNTRL-" + base62(32)},
		"a Databricks token":       {"dapi" + hex(32), "dapi" + hex(32) + "-2"},
		"a PlanetScale credential": {"pscale_pw_" + url(43)},
		"a Supabase token":         {"sbp_" + hex(40)},
		"a Linear key":             {"lin_api_" + base62(40)},
		"a Notion token":           {"ntn_20481632641" + base62(35)},
		"an Atlassian token":       {"ATATT3" + url(177) + "=0A1B2C3D"},
		"a Sourcegraph token":      {"sgp_" + hex(40), "sgp_local_" + hex(40)},
		"a Postman key":            {"PMAK-" + hex(24) + "-" + hex(34)},
		"a Sentry token":           {"sntryu_" + hex(64), "sntrys_eyJ" + base62(120) + "=_" + std(43)},
		"a Grafana token":          {"glsa_" + base62(32) + "_" + hex(8), "glc_eyJ" + base62(140)},
		"a Stripe key":             {"sk_live_" + base62(24), "rk_live_" + base62(99)},
		"a SendGrid key":           {"SG." + url(22) + "." + url(43)},
		"a Shopify token":          {"shpat_" + hex(32)},
		"a gitshelf token":         {"gsp_" + hex(64), "gss_" + hex(64), "gsl_" + jwt(`{"key":"k"}`, url(43))},
		"a gitshelf admin token":   {"gitshelf_admin_" + base32(26)},
		"a gitshelf demand token":  {jwt(`{"aud":["gitshelf:demand"]}`, url(86)), "eyJhbGciOiJSUzI1NiIsImtpZCI6ImEifQ." + base64.RawURLEncoding.EncodeToString([]byte(`{"aud":["gitshelf"],"kubernetes.io":{}}`)) + "." + url(342)},
		"a webhook signing secret": {"whsec_" + std(43) + "="},
	}
}

func TestFind_tokensWhereverTheyStand(t *testing.T) {
	samples := tokens(1)
	for _, k := range kinds[1:] {
		if len(samples[k.name]) == 0 {
			t.Errorf("no sample of %s", k.name)
		}
	}
	for name, values := range samples {
		for _, value := range values {
			for _, place := range []string{"@", "Use @.", "`@`", "TOKEN=@\r\n", `{"a":"x\n@\n"}`, "https://x:@/path", "?t%3D@&u", "\x00\xff@\x00"} {
				if place == "https://x:@/path" {
					value += "@host"
				}
				found := findAll("one\ntwo\n" + strings.Replace(place, "@", value, 1))
				if len(found) != 1 || found[0].Kind != name || found[0].Line != 3 {
					t.Errorf("%s as %q: found %+v", value, place, found)
				}
			}
		}
	}
}

func TestFind_rarelyTakesATokenForAnExample(t *testing.T) {
	var missed, total int
	for seed := range uint64(300) {
		for _, values := range tokens(seed) {
			for _, value := range values {
				if total++; !Holds([]byte(value)) {
					missed++
				}
			}
		}
	}
	if t.Logf("missed %d of %d", missed, total); missed*10_000 > total {
		t.Fail()
	}
}

func privateKeys() map[string]string {
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	edwards := ed25519.NewKeyFromSeed([]byte(secrettest.Random(1, secrettest.Base62, ed25519.SeedSize)))
	long := x509.MarshalPKCS1PrivateKey(must(rsa.GenerateKey(rand.Reader, 2048)))
	var pgp bytes.Buffer
	armoured := must(armor.Encode(&pgp, openpgp.PrivateKeyType, map[string]string{"Comment": "Made for a test"}))
	entity := must(openpgp.NewEntity("Test", "", "test@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA}))
	must(0, errors.Join(entity.SerializePrivate(armoured, nil), armoured.Close()))
	return map[string]string{
		"PKCS #1":   encode("RSA PRIVATE KEY", long),
		"cut off":   encode("RSA PRIVATE KEY", long)[:800],
		"encrypted": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: long[7:], Headers: map[string]string{"Proc-Type": "4,ENCRYPTED", "DEK-Info": "AES-128-CBC,0A1B"}})),
		"Ed25519":   encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(edwards))),
		"EC":        encode("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))),
		"OpenSSH":   string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(edwards, "")))),
		"PGP":       pgp.String(),
	}
}

func TestFind_privateKeysHoweverWritten(t *testing.T) {
	quote := func(text string) string { return string(must(json.Marshal(text))) }
	for name, key := range privateKeys() {
		newlineAs := func(text string) string { return strings.ReplaceAll(key, "\n", text) }
		forms := []string{
			key, newlineAs("\r\n"), newlineAs("\n    "), newlineAs("\n> "), newlineAs("\n// "), newlineAs("\\n\" +\n\t\""),
			quote(key), quote(quote(key)), strings.ReplaceAll(quote(key), "/", `\/`),
		}
		if !strings.Contains(key, ": ") {
			forms = append(forms, newlineAs(" "))
		}
		for _, form := range forms {
			if found := findAll("# Keys\n" + form); len(found) != 1 || found[0].Kind != "a private key" || found[0].Line != 2 {
				t.Errorf("%s: found %+v in\n%s", name, found, form)
			}
		}
	}
}

func TestFind_passesProseAndExamples(t *testing.T) {
	key := strings.SplitAfter(privateKeys()["PKCS #1"], "\n")
	begin, end := key[0], key[len(key)-2]
	random := secrettest.Random(1, secrettest.Base62, 86)
	for _, text := range []string{
		"", "gh", "8Q~", "BEGIN ",
		"Tokens start with ghp_, github_pat_, gsp_, AKIA, sk-ant- or whsec_. Rotate the private key yearly.",
		"AKIAIOSFODNN7" + "EXAMPLE", "aws_secret_access_key = wJalrXUtnFEMI/K7MDENG/bPxRfiCY" + "EXAMPLEKEY",
		"ghp_" + strings.Repeat("x", 36), "ghp_" + strings.Repeat("aB3", 12), "ghp_" + random[:8] + "...", "ghp_" + random[:4] + strings.Repeat("*", 32),
		"ghp_" + "1234567890abcdefghijklmnopqrstuvwxYZ", "gsp_" + strings.Repeat("0", 64),
		"glpat-" + "put-the-token-of-the-bot-here", "glpat-" + "Your_Token_Goes_Right_Here",
		"https://hooks.slack.com/services/T00000000/B00000000/" + strings.Repeat("X", 24),
		"AWS_SECRET_ACCESS_KEY=${{ secrets.AWS_SECRET_ACCESS_KEY }}",
		"https://bucket.example/a?X-Amz-Credential=AKIA" + secrettest.Random(1, secrettest.Base32, 16) + "%2F2026",
		"the middle of base64: " + random + "AIza" + random[:35],
		jwt(`{"aud":"another service"}`, random),
		"The file starts with " + begin + "and holds the commit " + secrettest.Random(1, secrettest.Hex, 40) + ", until " + end,
		begin + "...\n" + end, begin + "<your key>\n" + end, begin + key[1] + "...\n" + end, begin + key[1] + end,
		begin + strings.Repeat(strings.Repeat("X", 64)+"\n", 20) + end,
		strings.ReplaceAll(strings.Join(key, ""), "RSA PRIVATE KEY", "CERTIFICATE"),
		strings.ReplaceAll(strings.Join(key, ""), "PRIVATE", "PUBLIC"),
	} {
		if found := findAll(text); found != nil {
			t.Errorf("found %s in %q", found[0].Kind, text)
		}
	}
}

func TestFind_digestFollowsTheValue(t *testing.T) {
	one, other := secrettest.GitHubToken(1), secrettest.GitHubToken(2)
	found := findAll(one + "\n" + other + " and `" + one + "`\n")
	if len(found) != 3 || found[0].Digest != found[2].Digest || found[0].Digest == found[1].Digest || found[2].Line != 2 {
		t.Errorf("found %+v", found)
	}
}

func TestCheck(t *testing.T) {
	token := secrettest.GitHubToken(1)
	err := Check("the note", "Use this:\n"+token)
	if !errors.Is(err, gitshelf.ErrRefused) || !strings.Contains(err.Error(), "line 2 of the note holds a GitHub token") || strings.Contains(err.Error(), token[4:]) {
		t.Errorf("got %v", err)
	}
	if err := Check("the note", "Use the token in GITHUB_TOKEN"); err != nil {
		t.Error(err)
	}
}
