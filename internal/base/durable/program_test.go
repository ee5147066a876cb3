package durable_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf/internal/base/durable"
)

func TestWriteFile_aProgramRunsAtOnceWhileOthersFork(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	for writer := range 16 {
		writers.Go(func() {
			for round := range 25 {
				path := filepath.Join(dir, fmt.Sprint(writer, "-", round))
				err := durable.WriteFile(path, []byte("#!/bin/sh\n"), 0o700)
				if err == nil {
					err = exec.Command(path).Run()
				}
				if err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	writers.Wait()
}
