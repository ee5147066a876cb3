package protocol

import (
	"errors"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
)

func packets(lines ...string) string {
	var framed []byte
	for _, line := range lines {
		framed = appendLine(framed, line)
	}
	return string(framed) + flushPacket
}

var someID = strings.Repeat("a1", 20)

func TestReadPushRequest_stopsAtThePack(t *testing.T) {
	move := someID + " " + someID + " "
	from := strings.NewReader(packets("shallow "+someID, move+"refs/heads/a\x00 atomic push-options", move+"refs/tags/b") + packets("one", "two") + "PACK")
	request, err := ReadPushRequest(from)
	if err != nil || !request.Shallow || !request.Atomic || len(request.Commands) != 2 ||
		request.Commands[0].Ref != "refs/heads/a" || strings.Join(request.Options, " ") != "one two" || from.Len() != len("PACK") {
		t.Errorf("got %+v and %v, with %d bytes unread", request, err, from.Len())
	}
}

func FuzzReadPushRequest(f *testing.F) {
	f.Add(packets(someID + " " + someID + " refs/heads/a\x00push-options"))
	f.Add(packets("command=ls-refs") + "0001")
	f.Add("0003ffff")
	f.Fuzz(func(t *testing.T, input string) {
		_, err := ReadPushRequest(strings.NewReader(input))
		if refused, ok := errors.AsType[*gitshelf.Error](err); err != nil && (!ok || refused.Fix == "") {
			t.Errorf("%v is no refusal with a fix", err)
		}
		if _, ok := parseListRefs([]byte(input)); ok && !strings.Contains(input, "command=ls-refs") {
			t.Error("taken for ls-refs")
		}
	})
}
