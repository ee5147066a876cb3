package s3

import (
	"testing"
	"time"
)

func TestStore_Unfinished_listsOnlyItsOwn(t *testing.T) {
	server := start(t)
	store, neighbour := open(t, Config{}), open(t, Config{})
	for _, s := range []*Store{store, neighbour} {
		if _, err := s.client.NewMultipartUpload(t.Context(), s.bucket, s.prefix+"a/killed", putOptions); err != nil {
			t.Fatal(err)
		}
	}
	uploads, err := store.Unfinished(t.Context())
	if err != nil || len(uploads) != 1 || uploads[0].Key != "a/killed" || time.Since(uploads[0].Began).Abs() > time.Hour {
		t.Fatalf("got %+v (%v), want the one upload", uploads, err)
	}
	for range 2 {
		if err := store.Abort(t.Context(), uploads[0]); err != nil {
			t.Fatal(err)
		}
	}
	if own, other := server.Unfinished(t, store.prefix+"a/killed"), server.Unfinished(t, neighbour.prefix+"a/killed"); own != 0 || other != 1 {
		t.Errorf("%d of its own uploads and %d of the neighbour's are left", own, other)
	}
}
