# Reads the events of `go test -json`, and prints a pattern for -skip that matches
# what passed whole: tests, and subtests that are parallel and so depend on no sibling.

# names lists the tests of which some part had one of these actions, cut to a depth.
def names($actions; $depth):
  map(select(.Test and (.Action | IN($actions[]))).Test | split("/")[:$depth] | select(length == $depth)) | unique;

def whole($depth): names(["pass"]; $depth) - names(["skip", "fail"]; $depth);

def anyOf: "^(" + join("|") + ")$";

whole(1) as $tests
| whole(2) as $passed
| map(select(.Action == "pause").Test | select(test("^\\w+/\\w+$")) | split("/"))
| map(select(IN($passed[]) and (.[:1] | IN($tests[]) | not)))
| [$tests | flatten | anyOf] + (unique | group_by(.[0]) | map("^\(.[0][0])$/" + (map(.[1]) | anyOf)))
| join("|")
