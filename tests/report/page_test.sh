#!/bin/bash
# Opens reports in headless Chromium: wide and at phone width, light and dark.
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/cli/harness.sh
source "$here/../cli/harness.sh"
command -v chromium >/dev/null || exit 77

# usage: browse REPORT WIDTH light|dark     Leaves what page_checks.js found in the file out.
browse() {
  local scheme=1
  [[ $3 == light ]] || scheme=0
  { cat "$1" && echo '<script>' && cat "$here/page_checks.js" && echo '</script>'; } >checked.html
  # A window cannot be as narrow as a phone, but a frame can.
  cat >frame.html <<EOF
<meta charset="utf-8"><pre></pre>
<script>onmessage = (event) => { document.querySelector("pre").textContent = event.data; };</script>
<iframe src="checked.html" width="$2" height="800"></iframe>
EOF
  # The sandbox does not start as root, as in a container. No name resolves, so it is offline.
  timeout 120 chromium --headless --no-sandbox --disable-gpu --user-data-dir="$PWD/profile" \
    --host-resolver-rules='MAP * ~NOTFOUND' --blink-settings=preferredColorScheme=$scheme \
    --virtual-time-budget=10000 --dump-dom "file://$PWD/frame.html" >out 2>err || fail 'Chromium failed'
  holds out 'faults: none'
  holds out "$3 at $2"
}

# A run with data for every chart, whose names try to be markup.
name='</script><img src=x onerror="window.injected=1">&amp;'
jq --arg name "$name" --slurpfile sweep "$here/../recorded/h100_gemm_near_4096.json" '
  .results = (.results | map(select(.op != "gemm"))) + $sweep[0].results
  | .devices[0].name = $name | .devices[0].host = $name | .notes = [$name]
  | (.results[] | select(.impl == "cublas")) |= (.impl = $name | .kernel += $name)
' "$here/../recorded/h100_survey.json" >run.json
exits 0 explain run.json --html run.html
for view in '1280 light' '360 dark'; do
  # shellcheck disable=SC2086
  browse run.html $view
  for title in Roofline 'Sweep: gemm' 'Gap: ' 'Bandwidth by working set' 'The clock over time'; do
    holds out "$title"
  done
  holds out '&lt;/script&gt;&lt;img src=x onerror="window.injected=1"&gt;&amp;amp;'
done

jq '.results[0] |= (.seconds *= 2 | .samples |= map(. * 2))' run.json >slower.json
exits 0 compare run.json slower.json --html pair.html
browse pair.html 360 light
holds out 'After against before'
exits 0 compare run.json run.json slower.json --html fleet.html
holds fleet.html 'Devices against their peers'

exits 0 peak 'RTX 3090' --html peak.html
browse peak.html 360 light
holds out Roofline

# Kernels that race over a sweep, from source that tries to be markup.
jq --arg name "$name" '
  .command = "kernel" | .findings = []
  | .sources = [{path: $name, lines: {"1": "__global__ void k() {", "2": ($name * 8), "3": "}"}}]
  | .results = [(1, 2, 4, 8) as $n | ("a", $name) as $kernel | {
      device: 0, op: "custom", impl: $kernel, set: "n=\($n)", variables: {n: $n}, timing: "cold",
      launch_line: "\($kernel)<<<4096 * n, 256>>>()", seconds: (1e-4 * $n), flops: (1e7 * $n),
      bytes: (1e8 * $n), launch: {grid: [4096 * $n, 1, 1], block: [256, 1, 1], registers: 32},
      compiled: {architecture: "sm_90", registers: 32},
      counts: {warp_instructions: 1e6, fp32_flops: (1e7 * $n)},
      lines: [{source: 0, line: 2, counts: {warp_instructions: 1e6, fp32_flops: (1e7 * $n)}}]}]
' "$here/../recorded/h100_fma.json" >kernels.json
exits 0 explain kernels.json --html kernels.html
for view in '1280 dark' '360 light'; do
  # shellcheck disable=SC2086
  browse kernels.html $view
  for text in 'Sweep: Kernels' Roofline '__global__ void k() {' 'onerror="window.injected=1"'; do
    holds out "$text"
  done
done
