package socket

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

const (
	maxFiles = 4
	// maxMessageBytes is more than the arguments and variables that a process can have.
	maxMessageBytes = 16 << 20
)

// Send writes the one message that goes this way over a Unix socket: a value as
// JSON, and up to four open files.
func Send[Value any](conn *os.File, value Value, files ...*os.File) error {
	var rights []byte
	if len(files) > 0 {
		var fds []int
		for _, file := range files {
			fds = append(fds, int(file.Fd()))
		}
		rights = unix.UnixRights(fds...)
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	// The files travel with a first byte of their own.
	var sendErr error
	err = raw.Write(func(fd uintptr) bool {
		sendErr = unix.Sendmsg(int(fd), []byte{0}, rights, nil, 0)
		return !errors.Is(sendErr, unix.EAGAIN)
	})
	if err := cmp.Or(err, sendErr); err != nil {
		return err
	}
	text, err := json.Marshal(value)
	if err == nil {
		_, err = conn.Write(text)
	}
	return err
}

// Receive reads what Send wrote. The caller closes the files, also after an error.
func Receive[Value any](conn *os.File) (value Value, files []*os.File, err error) {
	if files, err = receiveFiles(conn); err != nil {
		return value, files, err
	}
	err = json.NewDecoder(io.LimitReader(conn, maxMessageBytes)).Decode(&value)
	return value, files, err
}

func receiveFiles(conn *os.File) (files []*os.File, _ error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	const descriptorBytes = 4
	rights := make([]byte, unix.CmsgSpace(maxFiles*descriptorBytes))
	var length int
	var receiveErr error
	err = raw.Read(func(fd uintptr) bool {
		_, length, _, _, receiveErr = unix.Recvmsg(int(fd), make([]byte, 1), rights, receiveCloseOnExec)
		return !errors.Is(receiveErr, unix.EAGAIN)
	})
	if err := cmp.Or(err, receiveErr); err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(rights[:length])
	for _, message := range messages {
		fds, _ := unix.ParseUnixRights(&message) // Any other kind of message holds no file.
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	return files, err
}
