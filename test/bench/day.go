package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5"
	"github.com/minio/minio-go/v7"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/s3test"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// stepsAtOnce is so low that no step waits for a core which other clients hold.
const stepsAtOnce = 2

// daySize is how many sandboxes work on how many shelves, and the lessons that each shelf starts with.
type daySize struct{ sandboxes, projects, lessons int }

// site is one server, or replicas behind a balancer.
type site struct {
	front   *testbed.Server
	servers []*testbed.Server
	// stored is the size of the database and the blob store. The servers are stopped.
	stored func() int64
}

func measureDay(t testing.TB, s scale) (tables []table) {
	storage := testbed.StartStorage(t)
	for _, size := range s.days {
		rows := table{{fmt.Sprintf("%d sandboxes on %d projects", size.sandboxes, size.projects), "One server", "Three replicas"}}
		alone, replicated := liveDay(t, size, oneServer(t)), liveDay(t, size, threeReplicas(t, storage.Fresh(t)))
		for i := range alone {
			rows = append(rows, []string{alone[i].name, alone[i].value, replicated[i].value})
		}
		tables = append(tables, rows)
	}
	return tables
}

func oneServer(t testing.TB) site {
	server := testbed.Start(t, testbed.Options{Measured: true})
	return site{front: server, servers: []*testbed.Server{server}, stored: func() int64 {
		return sizeOf(t, filepath.Join(server.DataDir, "journal.db")) + sizeOf(t, filepath.Join(server.DataDir, "blobs"))
	}}
}

func threeReplicas(t testing.TB, storage testbed.Storage) site {
	fleet := storage.StartReplicas(t, 3, testbed.Options{Measured: true})
	return site{front: fleet.Server, servers: fleet.Replicas, stored: func() (size int64) {
		database, err := pgx.Connect(t.Context(), storage.Database)
		check(t, err)
		defer func() { _ = database.Close(t.Context()) }()
		check(t, database.QueryRow(t.Context(), "SELECT pg_database_size(current_database())").Scan(&size))
		everything := minio.ListObjectsOptions{Prefix: filepath.Base(storage.Blobs) + "/", Recursive: true}
		for object := range storage.S3.Client.ListObjects(t.Context(), s3test.Bucket, everything) {
			check(t, object.Err)
			size += object.Size
		}
		return size
	}}
}

func (s site) each(do func(*testbed.Server)) {
	for _, server := range s.servers {
		do(server)
	}
}

func (s site) cpu(t testing.TB) (sum time.Duration) {
	s.each(func(server *testbed.Server) { sum += cpuOf(t, server.PID()) })
	return sum
}

func (s site) largest(of func(*testbed.Server) int64) (most int64) {
	s.each(func(server *testbed.Server) { most = max(most, of(server)) })
	return most
}

// figure is one line of a day's report.
type figure struct{ name, value string }

// liveDay leaves the site stopped.
func liveDay(t testing.TB, size daySize, s site) (figures []figure) {
	var shelves []string
	for n := range size.projects {
		shelves = append(shelves, fillDayShelf(t, s.front, n, size.lessons))
	}
	// The restart leaves the filling out of the peak memory.
	s.each((*testbed.Server).Stop)
	storedBefore := s.stored()
	s.each((*testbed.Server).Restart)

	cpuBefore := s.cpu(t)
	took := runSteps(t, schedule(t, size, s.front, shelves))
	cpu, memory := s.cpu(t)-cpuBefore, s.largest((*testbed.Server).PeakMemory)
	checkDay(t, size, s.front, shelves)
	s.each((*testbed.Server).Stop)
	stored := s.stored()
	copies := s.largest(func(server *testbed.Server) int64 { return sizeOf(t, filepath.Join(server.DataDir, "repos")) })

	for i, step := range daySteps {
		figures = append(figures, figure{step.name + ", p50 / p99", fmt.Sprintf("%d / %d ms", percentile(took[i], 50), percentile(took[i], 99))})
	}
	bytes := func(n int64) string { return humanize.Bytes(uint64(max(n, 0))) }
	return append(figures,
		figure{"Server CPU for a sandbox", fmt.Sprintf("%.3f s", cpu.Seconds()/float64(size.sandboxes))},
		figure{"Peak memory of a server", bytes(memory)},
		figure{"Database and blob store", bytes(stored)},
		figure{"… added by a sandbox", bytes((stored - storedBefore) / int64(size.sandboxes))},
		figure{"Bare copies on a server", bytes(copies)},
	)
}

// appointment is one step of one sandbox.
type appointment struct {
	at      float64
	sandbox *daySandbox
	step    int
}

// schedule spreads the sandboxes over a day. Each lives for up to a third of it, so others land on its shelf meanwhile.
func schedule(t testing.TB, size daySize, server *testbed.Server, shelves []string) (day []appointment) {
	random := rand.New(rand.NewPCG(1, 0))
	for n := range size.sandboxes {
		sandbox := &daySandbox{t: t, server: server, number: n, project: shelves[n%len(shelves)]}
		at := random.Float64()
		for step := range daySteps {
			day = append(day, appointment{at, sandbox, step})
			at += random.Float64() / 3 / float64(len(daySteps))
		}
	}
	slices.SortStableFunc(day, func(a, b appointment) int { return cmp.Compare(a.at, b.at) })
	return day
}

// runSteps keeps the appointments in order, without the pauses. It returns the times of each kind of step.
func runSteps(t testing.TB, day []appointment) [][]time.Duration {
	took := make([][]time.Duration, len(daySteps))
	var mu sync.Mutex
	var running sync.WaitGroup
	turns := make(chan struct{}, stepsAtOnce)
	for _, a := range day {
		if t.Failed() {
			break
		}
		turns <- struct{}{}
		a.sandbox.busy.Lock()
		running.Go(func() {
			defer func() { a.sandbox.busy.Unlock(); <-turns }()
			spent := daySteps[a.step].run(a.sandbox)
			mu.Lock()
			defer mu.Unlock()
			took[a.step] = append(took[a.step], spent)
		})
	}
	if running.Wait(); t.Failed() {
		t.Fatal("the day was cut short")
	}
	return took
}

// checkDay fails unless the server has every sandbox's lesson and save.
func checkDay(t testing.TB, size daySize, server *testbed.Server, shelves []string) {
	lessons, saves := -size.lessons*len(shelves), 0
	for _, shelf := range shelves {
		for _, push := range server.Events(shelf, gitshelf.EventPush) {
			for _, changed := range push.Paths {
				if isLesson, _ := filepath.Match("memory/lesson-*", changed.Path); isLesson {
					lessons++
				}
			}
		}
		saved, err := server.API.ListSaves(t.Context(), shelf, gitshelf.SaveFilter{})
		check(t, err)
		saves += len(saved)
	}
	if lessons != size.sandboxes || saves != size.sandboxes {
		t.Fatalf("%d sandboxes left %d lessons and %d saves", size.sandboxes, lessons, saves)
	}
}

// percentile is by nearest rank, in milliseconds.
func percentile(times []time.Duration, percent int) int64 {
	slices.Sort(times)
	return times[(len(times)*percent+99)/100-1].Round(time.Millisecond).Milliseconds()
}
