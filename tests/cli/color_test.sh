#!/bin/bash
# Colour is for terminals, unless NO_COLOR is set.
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"
command -v script >/dev/null || exit 77

# usage: on_terminal VARIABLE=VALUE...
on_terminal() {
  # shellcheck disable=SC2016
  env -u NO_COLOR TERM=xterm PROGRAM="$program" "$@" \
    script -qec '"$PROGRAM" peak "RTX 3090"' /dev/null >out 2>err </dev/null
  holds out 'RTX 3090'
}

on_terminal
holds out $'\e['
on_terminal NO_COLOR=
holds out $'\e['
on_terminal NO_COLOR=1
lacks out $'\e'
on_terminal TERM=dumb
lacks out $'\e'
exits 0 peak 'RTX 3090'
lacks out $'\e'
