package protocol

import (
	"strings"
	"testing"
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

func TestReadPushRequest_keepsOnlyTheOptionsThatDecide(t *testing.T) {
	request, err := ReadPushRequest(strings.NewReader(packets(someID+" "+someID+" refs/heads/a\x00push-options") + packets(make([]string, 1000)...)))
	if err != nil || len(request.Options) != maxOptions+1 || request.checkLimits(1) == nil {
		t.Errorf("got %d options and %v", len(request.Options), err)
	}
}
