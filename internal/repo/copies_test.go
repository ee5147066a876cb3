package repo

import "testing"

func TestRollUpCount(t *testing.T) {
	for _, c := range []struct {
		sizes []int64
		want  int
	}{
		{nil, 0},
		{[]int64{1, 2, 6, 100}, 0},
		{[]int64{1, 1, 1, 100}, 3},
		{[]int64{1, 1, 1, 5, 100}, 4},
		{[]int64{1, 10, 100, 101}, 4},
	} {
		if got := rollUpCount(c.sizes); got != c.want {
			t.Errorf("rollUpCount(%v) = %d, want %d", c.sizes, got, c.want)
		}
	}
}

func TestClaimFolder_trustsOnlyWhatReachedTheDisk(t *testing.T) {
	for name, c := range map[string]struct {
		boots         []string
		stopCleanlyAt int
		kept          bool
	}{
		"a crash":                        {[]string{"one", "one"}, -1, true},
		"a power cut":                    {[]string{"one", "two"}, -1, false},
		"a clean stop and a reboot":      {[]string{"one", "two"}, 0, true},
		"a power cut after a clean stop": {[]string{"one", "one", "two"}, 0, false},
		"a crash with no boot id":        {[]string{"", ""}, -1, false},
	} {
		dir := t.TempDir()
		generations := map[string]bool{}
		for i, boot := range c.boots {
			generation, err := claimFolder(dir, boot)
			if err == nil && i == c.stopCleanlyAt {
				err = markClean(dir)
			}
			if err != nil {
				t.Fatal(err)
			}
			generations[generation] = true
		}
		if kept := len(generations) == 1; kept != c.kept {
			t.Errorf("after %s: want kept %v, and got %v", name, c.kept, kept)
		}
	}
}
