"""The default model's fused graph and its second thread change the time, and never a vector."""

import os
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from retriever.errors import ModelError
from retriever.models.default_files import PUBLISHED_GRAPH, fused_model, model_file
from retriever.models.runtimes import OnnxRuntime, cores
from retriever.models.sessions import LONE_CALLS_BEFORE_HELP, Sessions

TEXTS = ["Who repaired the engine?", "", "Größe 尺寸 KX-4417 " * 200]
CAN_BE_HELPED = sys.platform == "linux" and cores() > 1


def token_ids(seed, length):
    return np.array([[101, *random.Random(seed).choices(range(1000, 30_000), k=length - 2), 102]])


def cosine(one, other):
    return one @ other / np.linalg.norm(one) / np.linalg.norm(other)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A model_folder, and an empty cache."""
    for name in ("tokenizer.json", PUBLISHED_GRAPH):
        (tmp_path / "model" / name).parent.mkdir(exist_ok=True)
        shutil.copy(model_file(name, None), tmp_path / "model" / name)
    monkeypatch.setenv("RETRIEVER_CACHE", str(tmp_path / "cache"))
    return tmp_path / "model"


def test_the_fused_graph_gives_the_vectors_of_the_published_one():
    published, fused = onnxruntime.InferenceSession(model_file(PUBLISHED_GRAPH, None)), Sessions(fused_model(None))
    cosines = []
    for seed, length in enumerate((2, 3, 7, 12, 22, 31, 64, 129, 256)):
        ids = token_ids(seed, length)
        [[states]] = published.run(None, {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0})
        cosines.append(cosine(states.mean(axis=0), fused.run({"input_ids": ids})[0]))
    # A last digit can tip a value into the next of 256 steps. That is less than int8 itself differs from float32.
    assert min(cosines) > 0.992
    assert np.median(cosines) > 0.999


def test_a_vector_is_the_same_alone_helped_and_among_other_calls():
    runtime = OnnxRuntime(None)
    first = runtime.encode(TEXTS)
    runtime.encode(["warm"] * LONE_CALLS_BEFORE_HELP)
    with ThreadPoolExecutor(4) as pool:
        later = [runtime.encode(TEXTS), *pool.map(runtime.encode, [TEXTS] * 8)]
    assert all((vectors == first).all() for vectors in later)


def run_script(script):
    opening = f"""
import os, signal, sys, psutil
from retriever.models.runtimes import OnnxRuntime
runtime = OnnxRuntime(None)
runtime.encode(["first"])
threads = lambda: {{thread.id for thread in psutil.Process().threads()}}
before = threads()
runtime.encode(["warm"] * {LONE_CALLS_BEFORE_HELP})
helpers = threads() - before
assert len(helpers) == {int(CAN_BE_HELPED)}
"""
    subprocess.run([sys.executable, "-c", opening + script], check=True, timeout=60)


def test_only_the_helper_thread_is_kept_off_a_core():
    run_script(f"""
for helper in helpers:
    assert [len(os.sched_getaffinity(one)) for one in (0, helper)] == [{cores()}, {cores() - 1}]
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
assert runtime.encode(["confined to one core"]).shape == (1, 384)
""")


def test_a_forked_process_embeds_and_exits():
    run_script(f"""
expected = runtime.encode(["fern"])
child = os.fork()
signal.alarm(20)
assert (runtime.encode(["fern"] * {LONE_CALLS_BEFORE_HELP + 1}) == expected).all()
if child:
    assert os.waitpid(child, 0)[1] == 0
""")


def test_the_graph_is_fused_once_and_again_for_another_file(folder):
    first = fused_model(folder)
    made = first.stat().st_mtime_ns
    assert (fused_model(folder), first.stat().st_mtime_ns) == (first, made)
    os.utime(folder / PUBLISHED_GRAPH, (1, 1))
    assert fused_model(folder) != first


def test_a_model_folder_needs_no_cache_to_write_to(folder):
    cached = OnnxRuntime(folder).encode(TEXTS)
    cache = Path(os.environ["RETRIEVER_CACHE"])
    shutil.rmtree(cache)
    cache.touch()  # not even root can make a folder in it
    assert (OnnxRuntime(folder).encode(TEXTS) == cached).all()


def test_an_emptied_cache_fails_no_call(folder):
    runtime = OnnxRuntime(folder)
    shutil.rmtree(os.environ["RETRIEVER_CACHE"])
    assert len(runtime.encode(["warm"] * (LONE_CALLS_BEFORE_HELP + 1))) == LONE_CALLS_BEFORE_HELP + 1


@pytest.mark.parametrize("kept_bytes", [0, 100_000])
def test_a_damaged_model_file_is_named(folder, kept_bytes):
    os.truncate(folder / PUBLISHED_GRAPH, kept_bytes)
    with pytest.raises(ModelError, match="model_quantized.onnx is damaged"):
        OnnxRuntime(folder)
