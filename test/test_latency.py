"""The benchmark's own parts: that it compares like with like, and reports what it measured."""

import numpy as np
import pytest
import torch
from scipy.spatial import KDTree

from latency import baselines, in_process, meters, paper_sizes, speedups
from latency.meters import Runs, StageMeter
from latency.report import END, START, Report
from latency.workload import FIRST_COMMAND, resampled
from par3d_model import Cloud


def test_a_nested_stage_is_not_charged_to_its_parent(monkeypatch):
    monkeypatch.setattr(meters, "now", iter([0, 1, 3, 7, 15]).__next__)
    meter = StageMeter("rest")
    with meter.stage("outer"), meter.stage("inner"):
        pass
    assert meter.seconds == {"rest": 1, "outer": 2 + 8, "inner": 4}


def test_a_peak_belongs_to_the_stage_that_made_it():
    idle, meter = meters.resting_memory(), StageMeter("rest", with_memory=True)
    with meter.stage("large"):
        np.ones(200_000_000, np.uint8)
    meters.resting_memory()
    with meter.stage("small"):
        pass
    assert meter.peaks["large"] - idle == pytest.approx(200e6, rel=0.1)
    assert meter.peaks["small"] - idle < 20e6


def test_the_pipeline_goes_through_every_stage(perceiver, sample):
    stages = in_process.by_stage(perceiver, resampled(sample, 100_000), 1, with_ros=False)
    assert stages.keys() > in_process._STAGES.keys()


def test_open3d_and_we_find_the_same_surface():
    pytest.importorskip("open3d")
    directions = np.random.default_rng(0).normal(size=(50_000, 3))
    ball = Cloud(0.1 * directions / np.linalg.norm(directions, axis=1, keepdims=True))
    centroids, _, normals = speedups.preprocess(ball, 0.005)
    theirs = baselines.preprocess(baselines.to_open3d(ball), 0.005)
    assert len(theirs.points) == pytest.approx(len(centroids), rel=0.03)
    nearest = KDTree(theirs.points).query(centroids)[1]
    assert (np.asarray(theirs.normals)[nearest] * normals).sum(axis=1).min() > 0.99


def test_generate_gives_our_replies(exact, sample):
    network, scene = exact.network, exact.observe(sample)
    instances, generating = scene.instances, baselines.Pipeline(network.device, "fp32").generating
    (ours,) = network.replies(scene.prefix, instances, [FIRST_COMMAND])
    tokens = network.scene_tokens(instances)
    theirs = generating.reply(tokens, FIRST_COMMAND, network.informer(instances))
    assert (theirs.text, theirs.confidence) == (ours.text, pytest.approx(ours.confidence, 1e-3))
    torch.testing.assert_close(theirs.states, ours.states, atol=2e-3, rtol=1e-3)


def test_the_gpu_part_runs_at_small_sizes(perceiver):
    config, device = paper_sizes.read_recipe("paper").model, perceiver.network.device
    sizes = {"hidden_size": 128, "intermediate_size": 64, "num_hidden_layers": 1}
    figures = paper_sizes.time_llm(config, sizes, device, 1)
    figures |= paper_sizes.time_encoder(perceiver.network.config, 400, device, 1)
    assert len(figures) == 7
    assert min(figures.values()) > 0


def test_the_report_replaces_only_its_own_part_of_a_page(tmp_path):
    report, page = Report(), tmp_path / "page.md"
    for size, seconds, peak in ((10, 0.1, 4e6), (100, 0.3, 8e6), (1000, 0.6, 56e6)):
        report.interfaces["A: b"][size] = report.stages["C"][size] = Runs([seconds] * 3, int(peak))
    report.races["language"] = speedups.Race(0.02, 0.1)
    figures = report.figures()
    assert (figures["time_scaling"], figures["memory_scaling"]) == (3, 7)
    assert (figures["language_speedup"], figures["interfaces"]["a_b"][100]["p95_ms"]) == (5, 300)
    page.write_text(f"before\n{START}\nold\n{END}\nafter\n")
    report.write_into(page)
    first = page.read_text()
    report.write_into(page)
    assert page.read_text() == first
    assert (first[:7], first[-7:], "old" in first) == ("before\n", "\nafter\n", False)
    assert "| A: b | 100 / 100, 4 MB | 300 / 300, 8 MB | 600 / 600, 56 MB |" in first
    assert (tmp_path / "latency.png").exists()
