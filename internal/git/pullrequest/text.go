package pullrequest

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/internal/base/quote"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/secretscan"
)

const (
	// GitLab and Gitea take 255 characters in a title, with a draft's prefix.
	maxTitleRunes = 240
	// GitHub takes 65,536 characters in a body, with all that is added here.
	maxBodyRunes = 60_000
)

// Author is whom a text is written for, since the forge shows only the organisation's credential.
type Author struct {
	Person string
	// Demand is empty in a sandbox of no project.
	Demand string
	// Agent is set for a request from inside the sandbox.
	Agent bool
}

// byline goes first. Nothing in the text can hide it there, and many bots obey only a comment's first words.
func (a Author) byline() string {
	line := "> Sent for " + codeSpan(a.Person)
	if a.Agent {
		line = "> Written by an agent for " + codeSpan(a.Person)
	}
	if a.Demand != "" {
		line += ", in demand " + codeSpan(a.Demand)
	}
	return line + "."
}

func codeSpan(name string) string { return "`" + strings.ReplaceAll(oneLine(name), "`", "'") + "`" }

// say returns a comment's text. It names the comment that it answers, unless that is zero.
func (a Author) say(body string, answered gitshelf.PullRequestComment) string {
	line := a.byline()
	if answered.ID != "" {
		line += fmt.Sprintf(" In reply to %s: %s", codeSpan(answered.Author), answered.URL)
	}
	return defuse(line + "\n\n" + body)
}

// The lines around our part of a description. The rest is people's, and stays.
const (
	markerStart = "<!-- gitshelf:"
	beginMarker = markerStart + "begin -->"
	endMarker   = markerStart + "end -->"
)

// describe returns a description with body in the place of what was written here before.
func (a Author) describe(existing, body string) string {
	ours := beginMarker + "\n" + a.say(body, gitshelf.PullRequestComment{}) + "\n\n" + endMarker
	if begin := strings.LastIndex(existing, beginMarker); begin >= 0 {
		if _, after, ended := strings.Cut(existing[begin:], endMarker); ended {
			return existing[:begin] + ours + after
		}
	}
	if isBlank(existing) {
		return ours
	}
	return existing + "\n\n" + ours
}

// gap shows as nothing, and no parser takes it for white space.
const gap = "\u200b"

var (
	// slashWord is a command of GitLab's or a bot's, unless a second slash makes it a path.
	slashWord = regexp.MustCompile(`(^|[^\w/:.~<-])/([A-Za-z][\w-]*/?)`)
	// mention is how GitHub's apps are given orders, as in "@dependabot merge". Some find it within a word.
	mention = regexp.MustCompile(`@([A-Za-z])`)
	// botLine is for the bots that listen for their name, or for "!merge", at the start of a line.
	botLine = regexp.MustCompile(`(?im)^[\s\p{Z}]*(![a-z]|(bors|atlantis|digger|terrateam)\b)`)
)

// defuse breaks up whatever a forge or a bot would run with the credential's rights. Code
// blocks are no exception, since bots match the raw text.
func defuse(text string) string {
	// This goes first, as GitLab drops a carriage return from the middle of a command.
	text = quote.Printable(strings.ToValidUTF8(text, "\ufffd"))
	text = slashWord.ReplaceAllStringFunc(text, func(found string) string {
		if strings.HasSuffix(found, "/") {
			return found
		}
		return strings.Replace(found, "/", "/"+gap, 1)
	})
	text = mention.ReplaceAllString(text, "@"+gap+"${1}")
	text = botLine.ReplaceAllStringFunc(text, func(found string) string {
		_, size := utf8.DecodeLastRuneInString(found)
		return found[:len(found)-size] + gap + found[len(found)-size:]
	})
	return strings.TrimSpace(strings.ReplaceAll(text, markerStart, "<!-- "+gap+"gitshelf:"))
}

func oneLine(text string) string { return strings.Join(strings.Fields(quote.Printable(text)), " ") }

func isBlank(text string) bool { return oneLine(text) == "" }

func subject(message string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return clip.Runes(oneLine(first), maxTitleRunes)
}

// checkTitle returns it on one line. No forge runs a title, and it may become a commit's subject, so it is not defused.
func checkTitle(title string) (string, error) {
	title = oneLine(title)
	if utf8.RuneCountInString(title) > maxTitleRunes {
		return "", refusal.Invalid("the title has over %d characters", maxTitleRunes).Fix("shorten it, and say the rest in the body")
	}
	return title, secretscan.Check("the title", title)
}

func checkBody(what, body string) error {
	if utf8.RuneCountInString(body) > maxBodyRunes {
		return refusal.New(gitshelf.ErrTooLarge, "%s has over %d characters", what, maxBodyRunes).Fix("shorten it, and commit long material to the branch")
	}
	return secretscan.Check(what, quote.Printable(body))
}
