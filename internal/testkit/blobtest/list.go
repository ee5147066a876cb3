package blobtest

import (
	"context"
	"errors"
	"maps"
	"time"
)

func (f fixture) list(ctx context.Context, prefix string) (map[string]int64, error) {
	sizes := map[string]int64{}
	for info, err := range f.store.List(ctx, prefix) {
		if err != nil {
			return nil, err
		}
		if _, twice := sizes[info.Key]; twice || time.Since(info.Modified).Abs() > time.Hour {
			f.Errorf("%+v is listed twice, or not as just put", info)
		}
		sizes[info.Key] = info.Size
	}
	return sizes, nil
}

func lists(f fixture) {
	all := map[string]int64{"top": 3, "a/one": 5, "a/b/two": 7, "ab/three": 8}
	for key := range all {
		f.ok(f.put(key, key))
	}
	f.ok(f.put("a/gone", ""))
	f.ok(f.store.Delete(f.Context(), "a/gone"))
	for prefix, want := range map[string]map[string]int64{
		"": all, "a/": {"a/one": 5, "a/b/two": 7}, "a/b/": {"a/b/two": 7}, "none/": nil, "top/": nil,
	} {
		if got, err := f.list(f.Context(), prefix); err != nil || !maps.Equal(got, want) {
			f.Errorf("under %q are %v (%v), want %v", prefix, got, err, want)
		}
	}
	// A caller may stop early, and may delete as it goes.
	for info, err := range f.store.List(f.Context(), "") {
		f.ok(errors.Join(err, f.store.Delete(f.Context(), info.Key)))
		delete(all, info.Key)
		if len(all) == 1 {
			break
		}
	}
	if got, err := f.list(f.Context(), ""); err != nil || !maps.Equal(got, all) {
		f.Errorf("%v are left (%v), want %v", got, err, all)
	}
}

func listRefusals(f fixture) {
	f.ok(f.put(key, "content"))
	for _, bad := range []string{"/", "projects", "../", "a//", "+staging/"} {
		if _, err := f.list(f.Context(), bad); err == nil {
			f.Errorf("prefix %q was taken", bad)
		}
	}
	ctx, cancel := context.WithCancel(f.Context())
	cancel()
	if _, err := f.list(ctx, ""); !errors.Is(err, context.Canceled) {
		f.Errorf("a cancelled listing gave %v, want context.Canceled", err)
	}
}
