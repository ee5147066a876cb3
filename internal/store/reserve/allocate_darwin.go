package reserve

import "os"

func allocate(file *os.File, offset, length int64) error { return writeNoise(file, offset, length) }
