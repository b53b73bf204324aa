"""Times PyTorch or NumPy on the permutations of a saved run, and prints Headroom's speed over theirs.

usage: permute_rivals.py RUN.json [COUNT]

On a GPU, each is timed as `headroom bench` does it: by events, after a read has evicted L2. The first
COUNT problems, by default all, also get `torch.compile`, which takes seconds for each.
"""

import json
import statistics
import sys
import time

SAMPLES = 9


def gpu_rivals(row, compiles):
    import torch

    types = {
        "u8": torch.uint8,
        "f16": torch.half,
        "bf16": torch.bfloat16,
        "f32": torch.float,
        "f64": torch.double,
    }
    x = torch.randint(0, 200, row["shape"], dtype=torch.uint8, device="cuda").to(
        types[row["dtype"]]
    )
    other_data = torch.ones(
        3 * torch.cuda.get_device_properties(0).L2_cache_size // 4, device="cuda"
    )

    def eager(tensor):
        return tensor.permute(row["order"]).contiguous()

    def seconds(function):
        function(x)
        samples = []
        for _ in range(SAMPLES):
            start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            torch.cuda._sleep(1_000_000)  # The host queues all the rest meanwhile.
            other_data.sum()
            start.record()
            function(x)
            stop.record()
            stop.synchronize()
            samples.append(start.elapsed_time(stop) / 1000)
        return statistics.median(samples)

    yield "PyTorch eager", seconds(eager)
    if compiles:
        torch.compiler.reset()
        yield "torch.compile", seconds(torch.compile(eager, dynamic=False))


def cpu_rivals(row, _compiles):
    import numpy

    types = {"u8": "u1", "f16": "u2", "bf16": "u2", "f32": "f4", "f64": "f8"}
    x = numpy.ones(row["shape"], types[row["dtype"]]).transpose(row["order"])
    y = numpy.ones(x.shape, x.dtype)  # Its pages are touched, as Headroom's output's are.
    samples = []
    for _ in range(3):
        start = time.perf_counter()
        numpy.copyto(y, x)
        samples.append(time.perf_counter() - start)
    yield "NumPy", statistics.median(samples)


def main():
    with open(sys.argv[1]) as file:
        run = json.load(file)
    rows = [row for row in run["results"] if row["impl"] == "headroom"]
    compiled = int(sys.argv[2]) if len(sys.argv) > 2 else len(rows)
    rivals = cpu_rivals if run["devices"][0]["kind"] == "cpu" else gpu_rivals
    speedups = {}
    for index, row in enumerate(rows):
        name = f"{row['dtype']} {'x'.join(map(str, row['shape']))}, order {','.join(map(str, row['order']))}"
        for rival, seconds in rivals(row, index < compiled):
            label = f"{row.get('set', 'all')}: against {rival}"
            speedups.setdefault(label, []).append((seconds / row["seconds"], name))
    for label, values in speedups.items():
        mean = statistics.geometric_mean(speedup for speedup, _ in values)
        print(
            f"{label:<52} {len(values)} problems, mean {mean:.2f}, worst {min(values)[0]:.2f} at {min(values)[1]}"
        )


if __name__ == "__main__":
    main()
