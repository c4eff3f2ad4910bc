"""Fine-tunes GPT-2 on a text file with Adam, and continues a prompt before and after."""

import argparse
import time
from pathlib import Path

import numpy as np
from generate import NAME, SOURCE, load, written

import arrlang

TRAINING = Path(__file__).with_name("Train.arr")


def each(function, weights):
    """The same nest of tuples, with a function of each array."""
    return (
        tuple(each(function, x) for x in weights) if type(weights) is tuple else function(weights)
    )


def first_state(model):
    return model, each(np.zeros_like, model), each(np.zeros_like, model)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", nargs="?", type=Path, default=SOURCE, help="a file in UTF-8")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--window", type=int, default=128, help="the tokens of one step")
    parser.add_argument("--rate", type=float, default=1e-4)
    parser.add_argument("--model", default=NAME, help="a GPT-2 on the hub, or a folder")
    options = parser.parse_args()

    heads, model, tokenizer = load(options.model)
    tokens = np.array(tokenizer.encode(options.text.read_text("utf-8-sig")).ids)
    window = min(options.window, len(tokens) - 1, len(model[1]))
    if window < 1:
        parser.error("the text and the window need at least two tokens")
    gpt2, step, prompt = arrlang.load(SOURCE), arrlang.load(TRAINING).step, tokens[:8].tolist()
    print(tokenizer.decode([*prompt, *written(gpt2, heads, model, prompt, 40)]), end="\n\n")

    state, starts = first_state(model), np.random.default_rng(0)
    for t in range(1, options.steps + 1):
        first, began = starts.integers(len(tokens) - window), time.perf_counter()
        text = tokens[first : first + window + 1]
        loss, _ = step(heads, options.rate, t, text, state, out=(None, state))
        print(f"step {t}: loss {loss:.3f}, {time.perf_counter() - began:.2f} s")
    print("\n" + tokenizer.decode([*prompt, *written(gpt2, heads, model, prompt, 40)]))


if __name__ == "__main__":
    main()
