import json
import pickle
import subprocess
import sys

import pytest

import headroom_gpu as hr

GEMM = {"gpu": "T4", "op": "gemm", "shape": (4096, 4096, 4096), "dtype": "f16"}


def test_a_run_has_the_names_of_its_json():
    run = hr.explain(**GEMM, time="5.7ms")
    row = run.results[0]
    assert (row.seconds, row.flops, row.bound) == (pytest.approx(5.7e-3), 2 * 4096**3, "compute")
    assert row.fraction_of_limit == pytest.approx(
        row.flops / row.seconds / run.devices[0].peaks.tensor_fp16
    )
    assert (row.verified, row.samples, row.host_bound) == (None, [], False)
    assert isinstance(row.findings[0], hr.Finding) and row.findings[0].message
    assert run.to_dict() == json.loads(run.to_json())
    with pytest.raises(AttributeError, match="secnds"):
        row.secnds


def test_a_run_prints_as_the_command_does():
    command = [sys.executable, "-m", "headroom_gpu", "peak", "RTX 3090"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert str(hr.peak("RTX 3090")).split() == printed.split()


def test_a_notebook_gets_the_page_and_names_stay_text():
    run = hr.explain(text='name,bytes,us\n"<script>alert(1)</script>",1e9,5000\n', gpu="T4")
    assert "alert(1)" in run.to_html() and "<script>alert" not in run.to_html()
    frame = run._repr_html_()
    assert frame.startswith("<iframe") and frame.count("<") == 2


def test_a_run_can_be_saved_and_pickled(tmp_path):
    run = hr.explain(**GEMM, time=0.006)
    run.save(tmp_path / "run.json")
    assert hr.load(tmp_path / "run.json").rows() == run.rows()
    assert pickle.loads(pickle.dumps(run)).rows() == run.rows()
    with pytest.raises(hr.InputError, match="names no format"):
        run.save(tmp_path / "run.txt")


def test_a_gate_gives_its_failures():
    before, after = (hr.explain(**GEMM, time=seconds) for seconds in (0.005, 0.01))
    slower = hr.compare(before, after, fail_slower="5%")
    assert slower.results[0].comparison.change == pytest.approx(1) and slower.comparison.failures
    assert not hr.compare(after, before, fail_slower=0.05).comparison.failures


def test_errors_have_the_commands_words(tmp_path):
    with pytest.raises(hr.InputError, match="'no such card'"):
        hr.peak("no such card")
    with pytest.raises(hr.InputError, match="absent.json"):
        hr.load(tmp_path / "absent.json")
    with pytest.raises(hr.UnavailableError):
        hr.ceilings("cuda:999")


def test_ceilings_are_measured():
    assert hr.ceilings("cpu").devices[0].ceilings.dram_read > 0


def test_no_framework_is_imported():
    code = "import sys, headroom_gpu; sys.exit(bool({'torch', 'numpy'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
