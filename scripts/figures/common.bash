# shellcheck shell=bash
# Sourced by each part, which scripts/measure-figures runs in an empty folder with these variables:
# HEADROOM, the program; ROOT, the checkout; RESULTS, a folder for the runs; and REPLAY.
set -euo pipefail

# usage: figure LABEL VALUE
figure() { printf '%-52s %s\n' "$1" "$2"; }

skip() {
  echo "skipped: $1"
  exit 0
}

# usage: record NAME ARGUMENT...     Leaves the run in RESULTS/NAME.json, and its report beside it.
record() {
  [[ -n $REPLAY ]] || "$HEADROOM" "${@:2}" --json "$RESULTS/$1.json" >"$RESULTS/$1.txt"
}

# usage: figures JQ_PROGRAM NAME...
# The program gets the array of the recorded runs, and gives [label, value] pairs. It may use runs.jq.
figures() {
  local name label value files=()
  for name in "${@:2}"; do files+=("$RESULTS/$name.json"); done
  jq -rs -L "$ROOT/scripts/figures" "include \"runs\"; $1 | @tsv" "${files[@]}" |
    while IFS=$'\t' read -r label value; do figure "$label" "$value"; done
}

# usage: timed LABEL COMMAND...     The time and the peak memory of a command.
timed() {
  local seconds kibibytes
  [[ -z $REPLAY ]] || skip 'it leaves no runs to replay'
  env time -f '%e %M' -o timed.txt "${@:2}" >timed.out
  read -r seconds kibibytes <timed.txt
  figure "$1" "$seconds s, $((kibibytes * 1024 / 1000000)) MB"
}

# usage: count_regressions PREFIX_BEFORE PREFIX_AFTER COUNT
# Compares each of the runs BEFORE1... with each of AFTER1... that has another number.
count_regressions() {
  local before after found=0
  for ((before = 1; before <= $3; ++before)); do
    for ((after = 1; after <= $3; ++after)); do
      ((before != after)) || continue
      "$HEADROOM" compare "$RESULTS/$1$before.json" "$RESULTS/$2$after.json" --json pair.json >pair.txt
      ! grep -qE '"id": ?"regression"' pair.json || found=$((found + 1))
    done
  done
  echo "$found of $(($3 * ($3 - 1))) pairs"
}

# usage: slow_down NAME NEW_NAME FACTOR     Copies a run, with its first row's times multiplied.
slow_down() {
  jq -c --argjson by "$3" '.results[0] |= (.seconds *= $by | .samples |= map(. * $by))' \
    "$RESULTS/$1.json" >"$RESULTS/$2.json"
}
