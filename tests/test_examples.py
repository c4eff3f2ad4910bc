"""The examples run, and give the right answers. Nothing here downloads a model."""

import re
import runpy
import subprocess
import sys

import numpy as np
import pytest
from manual import ROOT, read
from PIL import Image
from sampling import full

import arrlang

EXAMPLES = ROOT / "examples"
GENERATE = runpy.run_path(EXAMPLES / "gpt2/generate.py")
WIDTH, WORDS, CONFIG = 24, 50, {"n_layer": 2, "n_head": 3}


def run(script, *arguments):
    command = [sys.executable, "-X", "utf8", EXAMPLES / script, *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_example_is_listed():
    listed = set(re.findall(r"^\| \[(.*?)\]", read("examples/README.md"), re.MULTILINE))
    sources = [*EXAMPLES.rglob("*.arr"), *EXAMPLES.rglob("*.hs")]
    assert listed == {path.relative_to(EXAMPLES).parts[0] for path in sources}


def test_the_demo():
    assert "loss: 1 kernel, no intermediate array" in run("demo.py")


def test_the_ray_tracer_draws_the_picture_that_is_kept(tmp_path):
    run("spheres/spheres.py", tmp_path / "new.png")
    files = tmp_path / "new.png", EXAMPLES / "spheres/spheres.png"
    new, kept = (np.asarray(Image.open(file), int) for file in files)
    assert np.mean(abs(new - kept) > 2) < 0.001


def test_life():
    board = np.zeros((44, 78), int)
    board[21:24, 44:47] = [[0, 1, 1], [1, 1, 0], [0, 1, 0]]
    for _ in range(300):
        edged = np.pad(board, 1)
        near = sum(edged[i : i + 44, j : j + 78] for i in range(3) for j in range(3)) - board
        board = ((near == 3) | ((near == 2) & (board == 1))).astype(int)
    *lines, _ = run("life/life.py").splitlines()
    drawn = [[cell in halves for cell in line] for line in lines for halves in ("▀█", "▄█")]
    np.testing.assert_array_equal(drawn, board)


@full
def test_the_network_learns_to_tell_patterns_apart():
    """Ten noisy patterns stand in for the digits, so this needs no scikit-learn."""
    digits, random = arrlang.load(EXAMPLES / "digits/digits.arr"), np.random.default_rng(0)
    labels = random.integers(0, 10, 400)
    images = (random.random((10, 64))[labels] + random.normal(0, 0.2, (400, 64))).astype("f4")
    net = digits.train(300, images[:300], labels[:300])
    assert digits.accuracy(net, images[300:], labels[300:]) > 0.95


def test_the_digits():
    pytest.importorskip("sklearn")
    assert float(re.search(r"held-out accuracy: (.*)%", run("digits/digits.py"))[1]) > 95


def test_the_throw_hits_its_target():
    velocity, _ = arrlang.load(EXAMPLES / "throw.arr").aim((7, 2.5), (1, 1))
    place, velocity = np.array([0, 2.0]), np.array(velocity)
    for _ in range(2000):
        velocity += 0.001 * ([0, -9.81] - 0.02 * np.hypot(*velocity) * velocity)
        place += 0.001 * velocity
    np.testing.assert_allclose(place, [7, 2.5])


@pytest.fixture(scope="module")
def tensors():
    """Random weights, named as in a checkpoint."""
    d, random = WIDTH, np.random.default_rng(2)
    parts = {"ln_1": [d], "attn.c_attn": [d, 3 * d], "attn.c_proj": [d, d]}
    parts |= {"ln_2": [d], "mlp.c_fc": [d, 4 * d], "mlp.c_proj": [4 * d, d]}
    shapes = {f"h.{k}.{part}": shape for k in range(2) for part, shape in parts.items()}
    shapes |= {"wte": [WORDS, d], "wpe": [400, d], "ln_f": [d]}
    return {
        f"{name}.{field}": random.normal(0, 0.4, size).astype(np.float32)
        for name, shape in shapes.items()
        for field, size in (("weight", shape), ("bias", shape[-1]))
    }


@pytest.fixture(scope="module")
def gpt2():
    return arrlang.load(GENERATE["SOURCE"])


def logits_in_numpy(tensors, tokens):
    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    def linear(x, name):
        return x @ tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    n = len(tokens)
    x = tensors["wte.weight"][tokens].astype(float) + tensors["wpe.weight"][:n]
    for h in "h.0", "h.1":
        mixed = linear(norm(x, f"{h}.ln_1"), f"{h}.attn.c_attn")
        q, k, v = mixed.reshape(n, 3, CONFIG["n_head"], -1).transpose(1, 2, 0, 3)
        weights = np.tril(np.exp(q @ k.mT / np.sqrt(q.shape[-1])))
        x = x + linear(np.hstack(weights / weights.sum(2, keepdims=True) @ v), f"{h}.attn.c_proj")
        y = linear(norm(x, f"{h}.ln_2"), f"{h}.mlp.c_fc")
        y = y / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (y + 0.044715 * y**3)))
        x = x + linear(y, f"{h}.mlp.c_proj")
    return norm(x, "ln_f") @ tensors["wte.weight"].T


def test_gpt2_gives_numpys_logits(gpt2, tensors):
    model = GENERATE["as_model"](tensors, CONFIG)
    for count in 1, 13, 400:
        tokens = np.arange(count) * 7 % WORDS
        expected = logits_in_numpy(tensors, tokens)
        np.testing.assert_allclose(
            gpt2.logits(CONFIG["n_head"], model, tokens), expected, atol=1e-3
        )
    with pytest.raises(arrlang.RunError, match="index 400 is out of range"):
        gpt2.logits(CONFIG["n_head"], model, np.zeros(401, int))


@full
def test_gpt2_draws_each_token_by_its_probability(gpt2, tensors):
    tokens = [3, 1, 4]
    for chance in np.random.default_rng(5).random(8):
        shares = np.exp(logits_in_numpy(tensors, tokens)[-1] / 0.8).cumsum()
        tokens.append(shares.searchsorted(chance * shares[-1]))
    model = GENERATE["as_model"](tensors, CONFIG)
    assert [*GENERATE["written"](gpt2, CONFIG["n_head"], model, tokens[:3], 8, 0.8, 5)] == tokens[
        3:
    ]


@full
def test_gpt2_learns_a_text_in_place(tensors):
    def each(function, weights):
        is_nest = type(weights) is tuple
        return tuple(each(function, x) for x in weights) if is_nest else function(weights)

    step, model = (
        arrlang.load(EXAMPLES / "gpt2/Train.arr").step,
        GENERATE["as_model"](tensors, CONFIG),
    )
    state = each(np.copy, model), each(np.zeros_like, model), each(np.zeros_like, model)
    text = np.arange(20) * 7 % WORDS
    losses = [
        step(CONFIG["n_head"], 0.01, t, text, state, out=(None, state))[0] for t in range(1, 40)
    ]
    scores = logits_in_numpy(tensors, text[:-1])
    expected = np.mean(np.log(np.exp(scores).sum(1)) - scores[range(19), text[1:]])
    assert losses[0] == pytest.approx(expected, rel=1e-4) and losses[-1] < losses[0] / 10
