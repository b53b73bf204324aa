#!/bin/bash
# The survey, ceilings and bench, run for real on the CPU. Nothing here depends on its speed.
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"
export CUDA_VISIBLE_DEVICES=

echo mine >headroom-report.html
exits 0 --json survey.json --csv survey.csv
holds headroom-report.html mine
holds headroom-report.new.html "How close kernels get"
holds out "Using the CPU: "
holds out "Of limit"
lacks out $'\e'
lacks err "[1/"
(($(wc -l <out) <= 50 && $(wc -L <out) <= 100)) || fail "the survey is more than a screen"
satisfies survey.json '.schema == 1 and .devices[0].kind == "cpu" and .interrupted == false'
satisfies survey.json '.devices[0].ceilings | [.fp32, .fp64, .dram_read, .dram_write, .dram_copy] | all(. > 0)'
satisfies survey.json '[.results[] | select(.impl == "headroom") | .op] | unique == ["fma", "gemv", "transpose"]'
satisfies survey.json '.results | all(.verified or .impl == "read" or .impl == "copy")'
# Where other work disturbed the ceilings, only a yardstick gives a limit.
satisfies survey.json '.devices[0].busy or (.results | all(.fraction_of_limit > 0))'
satisfies survey.json '.results | all(.samples | length >= 3)'
satisfies survey.json '[.. | nulls] == []'
(($(wc -l <survey.csv) == 1 + $(jq '.results | length' survey.json))) || fail "the CSV lacks rows"

# The page may be the only record of the survey.
refuses 2 "holds a run of 'survey'" peak T4 --html headroom-report.new.html
exits 0 explain survey.json --html headroom-report.new.html

# The survey has cached the ceilings, unless other work disturbed it.
if jq -e '.notes | any(contains("not cached")) | not' survey.json >/dev/null; then
  exits 0 ceilings --csv -
  holds out ",ceiling,dram_read,"
  exits 0 ceilings --json -
  satisfies out ".devices[0].ceilings == $(jq -c '.devices[0].ceilings' survey.json)"
  holds err "--refresh"
  exits 0 ceilings --refresh --json -
  satisfies out ".devices[0].ceilings != $(jq -c '.devices[0].ceilings' survey.json)"
fi

exits 0 --json - bench gemv --shape 33x17,5x1001 --size 64 --layout n,t --dtype f64 --impl headroom
satisfies out '[.results[].impl] == ([range(6) | "headroom", "read"])'
satisfies out '.results[0] | .shape == [33, 17] and .flops == 1122 and .bytes == 4888 and .timing == "cold"'

exits 0 bench transpose --shape 301x7 --dtype u8 --timing hot --json run.json
holds out "hot timing"
satisfies run.json '.results[0] | .verified and .bytes == 4214'

exits 0 bench transpose --shape 17x19 --batch 100 --timing hot --json run.json
satisfies run.json '.results[0] | .verified and .batch == 100 and .bytes == 258400'
exits 0 bench permute --shape 8x10x12x6 --order 0,2,1,3 --dtype bf16 --timing hot --json run.json
satisfies run.json '[.results[].impl] == ["headroom", "copy"]'
satisfies run.json '.results[0] | .verified and .op == "permute" and .order == [0, 2, 1, 3]'
exits 2 bench permute --shape 8x10x12 --order 0,2,1,3

exits 0 bench fma --threads 4096 --chains 1,4 --steps 1:16:x4 --json run.json
holds out "GFLOP/s min"
satisfies run.json '[.results[] | select(.impl == "headroom")] | length == 6'
satisfies run.json '.devices[0].busy or (.results | all(.bound))'

exits 2 bench gemv --size 8 --json /dev/full --csv spared.csv
holds spared.csv "8x8"

# Pinning OpenMP's threads, or asking for too many, changes nothing about the device.
OMP_PROC_BIND=true OMP_NUM_THREADS=999 exits 0 bench gemv --size 8 --json run.json
satisfies run.json ".devices[0].spec == $(jq -c '.devices[0].spec' survey.json)"

# A size that does not fit spares the rows around it.
exits 2 bench gemv --size 8,100000000,16 --impl headroom --json run.json
holds err "100000000x100000000"
satisfies run.json '[.results[].shape[0]] | unique == [8, 16]'

# A long sweep saves as it goes, and a signal ends it with all its finished rows. It spares the
# whole run before it.
cp run.json whole.json
"$program" bench gemv --size 8:80000:8 --impl headroom --budget 50ms --json run.json >out 2>err &
sweep=$!
while [[ ! -e run.partial.json ]] && kill -0 "$sweep"; do sleep 0.2; done
saved=$(jq '.results | length' run.partial.json)
kill -INT "$sweep"
status=0
wait "$sweep" || status=$?
((status == 130)) || fail "an interrupted sweep exited $status"
holds out "Interrupted"
satisfies run.partial.json ".interrupted and $saved > 0 and (.results | length >= $saved)"
cmp -s run.json whole.json || fail "a partial run replaced a whole one"

on_terminal() { TERM=xterm script -qec "'$program' bench gemv --size 8" /dev/null </dev/null >out; }
NO_COLOR='' on_terminal
holds out "[1/1] gemv f32 n 8x8"
holds out $'\e[1m'
NO_COLOR=1 on_terminal
lacks out $'\e[1m'
