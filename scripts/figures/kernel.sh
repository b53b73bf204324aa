#!/bin/bash
# gpu: first findings, promised gains and the time to a verdict, for the kernels of tests/cases
# shellcheck source=scripts/figures/common.bash
source "$ROOT/scripts/figures/common.bash"

# CASES may name another folder of kernels, with an expected.csv.
cases=${CASES:-$ROOT/tests/cases}
record ceilings ceilings --device cuda
right=0 names=() slowest=0
while IFS=, read -r file wanted _; do
  name=case-${file%.cu}
  began=${EPOCHREALTIME/./}
  record "$name" kernel "$cases/$file"
  took=$((${EPOCHREALTIME/./} - began))
  slowest=$((took > slowest ? took : slowest))
  names+=("$name")
  found=$(jq -r '.results[0].findings[0].id' "$RESULTS/$name.json")
  if [[ $found == "$wanted" ]]; then right=$((right + 1)); else figure "$file" "$found, not $wanted"; fi
done < <(tail -n +2 "$cases/expected.csv")
figure 'Right first finding' "$right of ${#names[@]}"
[[ -n $REPLAY ]] || figure 'File to verdict, at most' "$((slowest / 1000)) ms"

# A second launch line is the first with its fault mended.
# shellcheck disable=SC2016
figures '.[] | .sources[0].path as $path | .results | select(length == 2 and .[0].set == .[1].set)
  | [ "\($path | split("/")[-1]): \(.[0].findings[0].id)",
      "promised \(.[0].findings[0].max_speedup // 1 | digits(2))x, gained \(.[0].seconds / .[1].seconds | digits(2))x" ]' \
  "${names[@]}"
