package forgetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Pulls are the pull requests of one repository, behind the API of GitHub or GitLab.
// Its methods are what people and CI do there.
type Pulls struct {
	repo *Repo

	mu     sync.Mutex
	all    []*Pull
	checks []check
	lastID int64
	// intercept answers in the API's place.
	intercept func(http.ResponseWriter, *http.Request) bool
}

// Pull is a pull request as the forge holds it.
type Pull struct {
	Number                  int64
	Title, Body, Head, Base string
	Draft, FromFork         bool
	Closed, Merged          bool
	Notes                   []Note
}

// Note is a comment or a review.
type Note struct {
	ID           int64
	Author, Body string
	// Path and Line place it on the changes.
	Path string
	Line int
	// Thread is the ID of the note that it answers.
	Thread int64
	// Review is a state as GitHub names it, such as APPROVED, or "" for a comment.
	Review string
	// Hidden is for what the API shows and is not for everyone: on GitHub part of a
	// pending review, and on GitLab an internal note.
	Hidden bool
}

func (n Note) time() time.Time { return time.Date(2026, 1, 1, 0, 0, int(n.ID), 0, time.UTC) }

type check struct {
	id     int64
	name   string
	passed bool
}

// The ids of the repository and its fork, and the name of whoever has the forge's tokens.
const (
	repoID, forkID = 100, 200
	bot            = "acme-bot"
)

// object is a JSON document, whose keys are written as the vendor's description has them.
type object = map[string]any

// Add makes a pull request, and returns its number.
func (p *Pulls) Add(pull Pull) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.add(pull).Number
}

func (p *Pulls) add(pull Pull) *Pull {
	pull.Number = int64(len(p.all) + 1)
	p.all = append(p.all, &pull)
	return &pull
}

// Get returns a copy.
func (p *Pulls) Get(number int64) (found Pull) {
	p.Edit(number, func(pull *Pull) { found, found.Notes = *pull, slices.Clone(pull.Notes) })
	return found
}

// Edit changes a pull request.
func (p *Pulls) Edit(number int64, change func(*Pull)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(p.all[number-1])
}

// Say adds a note.
func (p *Pulls) Say(number int64, note Note) {
	p.Edit(number, func(pull *Pull) { p.say(pull, note) })
}

func (p *Pulls) say(pull *Pull, note Note) Note {
	p.lastID++
	note.ID = p.lastID
	pull.Notes = append(pull.Notes, note)
	return note
}

// Check reports a result for every commit. A later one of the same name replaces it.
func (p *Pulls) Check(name string, passed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastID++
	p.checks = append(p.checks, check{p.lastID, name, passed})
}

// Intercept has answer see each request first, and report whether it answered.
func (p *Pulls) Intercept(answer func(http.ResponseWriter, *http.Request) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = answer
}

// call is a request that was let in. Pull is the one that its path names.
type call struct {
	*http.Request
	w    http.ResponseWriter
	pull *Pull
	// fields has the strings of its body.
	fields map[string]string
}

func (p *Pulls) handle(pattern string, serve func(call)) {
	f := p.repo.forge
	f.api.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		token := f.standIn(bearer(r), p.repo)
		p.mu.Lock()
		defer p.mu.Unlock()
		c := call{Request: r, w: w, fields: map[string]string{}}
		var body map[string]json.RawMessage
		_ = json.NewDecoder(r.Body).Decode(&body) // a GET has none
		for key, raw := range body {
			text := string(raw)
			_ = json.Unmarshal(raw, &text) // a boolean stays as it was written
			c.fields[key] = text
		}
		number, unnumbered := strconv.Atoi(r.PathValue("number"))
		switch {
		case p.intercept != nil && p.intercept(w, r):
		case token != f.WriteToken && token != f.ReadToken:
			c.fail(http.StatusUnauthorized, "Bad credentials")
		case token == f.ReadToken && r.Method != http.MethodGet:
			c.fail(http.StatusForbidden, "Resource not accessible")
		case unnumbered != nil:
			serve(c)
		case number < 1 || number > len(p.all):
			c.fail(http.StatusNotFound, "Not Found")
		default:
			c.pull = p.all[number-1]
			serve(c)
		}
	})
}

func (c call) answer(document any) {
	c.w.Header().Set("Content-Type", "application/json")
	if c.Method == http.MethodPost {
		c.w.WriteHeader(http.StatusCreated)
	}
	_ = json.NewEncoder(c.w).Encode(document)
}

func (c call) fail(status int, message any) {
	c.w.WriteHeader(status)
	_ = json.NewEncoder(c.w).Encode(object{"message": message})
}

// pageSize is small, so that every list has pages.
const pageSize = 2

// page returns the part that was asked for, and links to the next.
func (c call) page(all []object) []object {
	query := c.URL.Query()
	number, _ := strconv.Atoi(query.Get("page"))
	number = max(number, 1)
	if number*pageSize < len(all) {
		query.Set("page", fmt.Sprint(number+1))
		c.w.Header().Set("Link", fmt.Sprintf(`<https://%s%s?%s>; rel="next"`, c.Host, c.URL.Path, query.Encode()))
	}
	return append([]object{}, all[min((number-1)*pageSize, len(all)):min(number*pageSize, len(all))]...)
}

func (p *Pulls) hasOpen(head, base string) bool {
	return slices.ContainsFunc(p.all, func(pull *Pull) bool { return !pull.FromFork && !pull.Closed && pull.Head == head && pull.Base == base })
}

func (p *Pulls) tip(branch string) string { return p.repo.Ref("refs/heads/" + branch) }

// serveBranch has wrap put the last commit's message where the forge has it.
func (p *Pulls) serveBranch(wrap func(commit object) object) func(call) {
	return func(c call) {
		if tip := p.tip(c.PathValue("branch")); tip == "" {
			c.fail(http.StatusNotFound, "Branch not found")
		} else {
			c.answer(object{"commit": wrap(object{"message": p.repo.Git("log", "-1", "--format=%B", tip)})})
		}
	}
}

// path is the repository's, such as acme/app.
func (p *Pulls) path() string {
	return strings.TrimSuffix(strings.TrimPrefix(p.repo.URL, p.repo.forge.URL+"/"), ".git")
}
