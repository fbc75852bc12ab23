# Shell functions for tests that have several processes running. They wait for conditions, never for a time.
# shellcheck shell=bash

# Whatever a failed test has left running is ended with its shell.
trap 'kill -KILL $(jobs -pr) $(jobs -ps) 2>/dev/null || true' EXIT

eventually() {
  local deadline=$((SECONDS + 60))
  until "$@"; do
    ((SECONDS < deadline)) || { echo "gave up waiting for: $*" >&2; exit 99; }
    sleep 0.02
  done
}

# The two sides of fake_app's step meet=N.
reached() { eventually test -e "at.$1"; }
release() { touch "go.$1"; }

# has_launches N PATTERN: the traces that match hold N launches so far.
has_launches() {
  # shellcheck disable=SC2086
  [[ $(warpwise report $2 --format json 2>/dev/null | grep -m1 -E '^ *"launches"') =~ \ $1, ]]
}

# Starts `warpwise collect` on the socket s, sets $collector, and leaves its messages in collect.log.
start_collector() {
  rm -f collect.log
  warpwise collect --socket s "$@" 2>collect.log &
  collector=$!
  eventually grep -qs 'collecting into' collect.log
}

stop_collector() { kill "$collector" && wait "$collector"; }

metrics_url() { sed -n 's/.*metrics are at //p' collect.log; }

# fetch http://127.0.0.1:PORT/PATH: prints the body.
fetch() {
  local rest=${1#http://127.0.0.1:}
  { printf 'GET /%s HTTP/1.0\r\n\r\n' "${rest#*/}" >&3 && sed '1,/^\r$/d' <&3; } 3<>"/dev/tcp/127.0.0.1/${rest%%/*}"
}

# Runs fake_app's steps in a process that joins that collector.
joined() { WARPWISE_COLLECTOR=s WARPWISE_OUTPUT=own.wwtrace LD_PRELOAD=$LIBRARY exec fake_app "$@"; }
