//go:build !linux

package driver

import "errors"

func bind(_, _ string) error        { return errors.ErrUnsupported }
func mountMemory(_, _ string) error { return errors.ErrUnsupported }
func detach(string) error           { return errors.ErrUnsupported }
