"""Continues a text with GPT-2. The first run downloads the model, which takes 350 MB."""

import argparse
import json
import time
from functools import partial
from pathlib import Path

import numpy as np

import arrlang

NAME = "distilbert/distilgpt2"
SOURCE = Path(__file__).with_name("GPT2.arr")


def as_model(tensors, config):
    """The record `Model`, as tuples. An array of records is a record of arrays."""
    tensors = {name.removeprefix("transformer."): value for name, value in tensors.items()}

    def stacked(part):
        return tuple(
            np.stack([tensors[f"h.{k}.{part}.{field}"] for k in range(config["n_layer"])])
            for field in ("weight", "bias")
        )

    parts = "ln_1", "attn.c_attn", "attn.c_proj", "ln_2", "mlp.c_fc", "mlp.c_proj"
    layers, last_norm = tuple(map(stacked, parts)), (tensors["ln_f.weight"], tensors["ln_f.bias"])
    return tensors["wte.weight"], tensors["wpe.weight"], layers, last_norm


def load(name):
    """The number of heads, the weights and the tokenizer, from a folder or the Hugging Face hub."""
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    def fetch(file):
        return str(Path(name, file)) if Path(name).is_dir() else hf_hub_download(name, file)

    config = json.loads(Path(fetch("config.json")).read_bytes())
    model = as_model(load_file(fetch("model.safetensors")), config)
    return config["n_head"], model, Tokenizer.from_file(fetch("tokenizer.json"))


def written(gpt2, heads, model, prompt, count, temperature=0.7, seed=0):
    """Yields `count` tokens after the prompt. Each call adds its rows to the cache, in place."""
    layers, width = model[2][0][0].shape
    cache = tuple(np.zeros((2, layers, len(prompt) + count, width), np.float32))
    start, tokens = 0, np.array(prompt)
    for chance in np.random.default_rng(seed).random(count):
        scores, _ = gpt2.feed(heads, model, start, tokens, cache, out=(None, cache))
        token = gpt2.pick(temperature, float(chance), scores)
        start, tokens = start + len(tokens), np.array([token])
        yield token


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The best thing about arrays is")
    parser.add_argument("--tokens", type=int, default=40, help="how many to add")
    parser.add_argument("--temperature", type=float, default=0.7)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", default=NAME, help="a GPT-2 on the hub, or a folder")
    options = parser.parse_args()
    if not options.prompt or options.tokens < 1 or not options.temperature > 0:
        parser.error("give a prompt, and a count and a temperature above 0")

    heads, model, tokenizer = load(options.model)
    prompt, room = tokenizer.encode(options.prompt).ids, len(model[1])
    if len(prompt) + options.tokens > room:
        parser.error(f"the model has room for {room} tokens, and the prompt takes {len(prompt)}")

    write = partial(written, arrlang.load(SOURCE), heads, model, prompt)
    list(write(2))  # compiles
    start = time.perf_counter()
    tokens = list(write(options.tokens, options.temperature, options.seed))
    seconds = time.perf_counter() - start
    print(tokenizer.decode(prompt + tokens))
    print(f"\n[{options.tokens / seconds:.0f} tokens a second]")


if __name__ == "__main__":
    main()
