# What the parts share for reading runs.

def digits($n): pow(10; $n) as $scale | . * $scale | round / $scale | tostring;
def percent($n): "\(100 * . | digits($n))%";
def geometric_mean: map(log) | add / length | exp;
def span($n): "\(min | digits($n)) to \(max | digits($n))";
def median: sort | .[length / 2 | floor];

# A run's problems. Each is Headroom's row, with its speed over the yardstick's and the vendor's.
# Those in which the GPU waited for the host are left out.
def races:
  [ .results | group_by([.set, .op, .dtype, .layout, .shape, .order, .batch, .timing])[]
    | (map({(.impl): .}) | add) as $row
    | select(all($row[]; .host_bound | not))
    | $row.headroom // empty
    | def speed_over($other): if $other then $other.seconds / .seconds else null end;
      ($row.cublas // $row.openblas) as $vendor
    | . + { of_yardstick: speed_over($row.read // $row.copy), of_vendor: speed_over($vendor),
            vendor: $vendor,
            name: ([.dtype, .layout // empty, (.batch // empty | "\(.) of"), (.shape | map(tostring) | join("x"))] | join(" ")) } ];

# Of an array of races: the mean and the worst of one of those speeds.
def mean_and_worst(speed):
  map(select(speed)) | if length == 0 then "none" else
    "mean \(map(speed) | geometric_mean | digits(3)), worst \(min_by(speed) | "\(speed | digits(3)) at \(.name)")"
  end;

# Of the races of a GEMV or transpose suite: the lines of its table.
def suite_table($yardstick):
  ( (map(select(.set == "standard")) | group_by(.dtype)[] | ["standard \(.[0].dtype)", .]),
    (group_by(.set)[] | ["\(.[0].set), all", .]) )
  | ["\(.[0]): of the \($yardstick)", (.[1] | mean_and_worst(.of_yardstick))],
    ["\(.[0]): against cuBLAS", (.[1] | mean_and_worst(.of_vendor))];

# Of an array of GEMM races.
def gemm_line: "\(map(.flops / .seconds / 1e12) | span(0)) TFLOP/s; \(mean_and_worst(.of_vendor))";
def worst_error: map(select(.vendor.error > 0) | .error / .vendor.error) | "\(max | digits(2))x";
