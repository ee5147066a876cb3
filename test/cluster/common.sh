# Settings and helpers for the scripts in this folder.
set -euo pipefail

HERE=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
ROOT=$(realpath "$HERE/../..")
# The state must lie outside /run, /var/lib and /var/log, which the nodes mount over.
KUBE_STATE=$(realpath -m "${KUBE_STATE:-${TMPDIR:-/tmp}/gitshelf-cluster}")
KUBE_TOOLS=$(realpath -m "${KUBE_TOOLS:-$ROOT/.tools/kube}")
export KUBE_STATE KUBE_TOOLS PATH=$KUBE_TOOLS/bin:$PATH:/usr/sbin:/sbin
S=$KUBE_STATE
IMAGE=localhost/gitshelf:test
NODES=(1 2)
# Node N is $LAN.(10+N) and its pods are in $NET.N.0/24. $LAN must lie outside $PODS, or kube-proxy
# would not masquerade a test's Service traffic, and replies from other nodes would be lost.
NET=10.213 LAN=10.213.255
CONTROL=$LAN.1 PODS=$NET.0.0/17 SERVICES=$NET.128.0/20 API_SERVICE=$NET.128.1

die() {
  printf '%s\n' "${0##*/}: $1" "${@:2}" >&2
  exit 1
}

# usage prints the comment that the script starts with.
usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2
  exit 2
}

need() {
  local program
  for program; do
    command -v "$program" >/dev/null || die "$program is not installed" "fix: $HERE/install"
  done
}

# await SECONDS COMMAND... repeats a command until it succeeds.
await() {
  local end=$((SECONDS + $1))
  until "${@:2}" &>/dev/null; do
    ((SECONDS < end)) || die "gave up waiting for: ${*:2}"
    sleep 0.3
  done
}

# daemon NAME COMMAND...
daemon() { "${@:2}" >"$S/log/$1.log" 2>&1 & }

# A new init still sees its parent's /proc, so this is its pid as the parent knows it.
# The start time tells it from a later process that reuses the pid.
record_pid() {
  local stat
  read -ra stat </proc/self/stat
  echo "${stat[0]} ${stat[21]}" >"$S/$1.pid"
}

live_pid() {
  local pid started stat
  { read -r pid started <"$S/$1.pid" && read -ra stat <"/proc/$pid/stat"; } 2>/dev/null &&
    [[ ${stat[21]} == "$started" && ${stat[2]} != Z ]] && echo "$pid"
}

make_cgroup() {
  mkdir "$1"
  local file # a new cpuset takes no process until it has CPUs and memory
  for file in cpuset.cpus cpuset.mems; do [[ ! -e $1/$file ]] || cat "$1/../$file" >"$1/$file"; done
}
