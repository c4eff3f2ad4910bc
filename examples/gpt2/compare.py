"""Checks GPT2.arr's logits and gradients against PyTorch's, and times writing and training in each.

Each job runs in a process of its own, after the last one has ended, and reports its peak memory.
"""

import multiprocessing
import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from generate import NAME, SOURCE, as_model, load, written
from train import TRAINING, first_state

import arrlang

PROMPT, WRITTEN, WINDOW, ROUNDS, RATE, TOLERANCE = 16, 64, 128, 5, 1e-4, 1e-3
TEXT = "The river rose in the night, and by morning the miller had carried his 40 sacks upstairs. "


def in_torch():
    os.environ["OMP_PROC_BIND"] = "true"  # or two of OpenMP's threads may spin on one core
    threads = arrlang.get_threads()
    import torch
    from transformers import GPT2LMHeadModel

    torch.set_num_threads(threads)
    return torch, GPT2LMHeadModel.from_pretrained(NAME).eval()  # without dropout, as in Arr


def loss_in_torch(torch, model, tokens):
    logits = model(torch.tensor(tokens[None, :-1]), use_cache=False).logits[0]
    return logits, torch.nn.functional.cross_entropy(logits, torch.tensor(tokens[1:]))


def arrays(weights):
    return (
        [x for part in weights for x in arrays(part)] if isinstance(weights, tuple) else [weights]
    )


def check(tokens):
    """Each array's error is measured against its own largest element.

    PyTorch works in float64 here, since in float32 its own gradients are off by 0.003.
    """
    (heads, weights, _), (torch, model) = load(NAME), in_torch()
    logits, loss = loss_in_torch(torch, model.double(), tokens)
    loss.backward()
    slopes = {name: weight.grad.numpy() for name, weight in model.named_parameters()}
    theirs = arrays(as_model(slopes, model.config.to_dict()))
    ours = arrays(arrlang.load(TRAINING).gradient(heads, tokens, weights)[1])
    errors = [abs(a - b).max() / abs(b).max() for a, b in zip(ours, theirs, strict=True)]
    gap = abs(arrlang.load(SOURCE).logits(heads, weights, tokens[:-1]) - logits.detach().numpy())
    print(f"Logits differ by {gap.max():.1e} at most, and gradients by {max(errors):.1e}.")
    assert gap.max() < TOLERANCE and all(error < TOLERANCE for error in errors)


def writing_in_arr(tokens):
    (heads, model, _), gpt2 = load(NAME), arrlang.load(SOURCE)
    return lambda _: list(written(gpt2, heads, model, tokens[:PROMPT], WRITTEN))


def writing_in_torch(tokens):
    torch, model = in_torch()

    @torch.inference_mode()
    def write(_):
        new, cache = torch.tensor(tokens[None, :PROMPT]), None
        for _ in range(WRITTEN):
            output = model(new, past_key_values=cache, use_cache=True, logits_to_keep=1)
            new = torch.multinomial(torch.softmax(output.logits[:, -1] / 0.7, -1), 1)
            cache = output.past_key_values

    return write


def training_in_arr(tokens):
    (heads, model, _), step = load(NAME), arrlang.load(TRAINING).step
    state = first_state(model)
    return lambda t: step(heads, RATE, t, tokens, state, out=(None, state))


def training_in_torch(tokens):
    torch, model = in_torch()
    adam = torch.optim.Adam(model.parameters(), RATE, fused=True)

    def step(_):
        adam.zero_grad()
        loss_in_torch(torch, model, tokens)[1].backward()
        adam.step()

    return step


def measured(job, tokens):
    """The least seconds of some rounds after the first, and the process's peak in MB."""
    run, times = job(tokens), []
    for t in range(1, ROUNDS + 2):
        start = time.perf_counter()
        run(t)
        times.append(time.perf_counter() - start)
    return min(times[1:]), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def tokens_of_the_text():
    return np.array(load(NAME)[2].encode(TEXT * WINDOW).ids[: WINDOW + 1])


def alone(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main():
    tokens = alone(tokens_of_the_text)
    alone(check, tokens)
    for title, *jobs in (
        (f"{WRITTEN} tokens after {PROMPT}", writing_in_arr, writing_in_torch),
        (f"a step of Adam on {WINDOW} tokens", training_in_arr, training_in_torch),
    ):
        (ours, our_peak), (theirs, their_peak) = (alone(measured, job, tokens) for job in jobs)
        print(f"{title}: Arr {ours:.2f} s and {our_peak:.0f} MB", end="; ")
        print(f"PyTorch {theirs:.2f} s and {their_peak:.0f} MB; speed {theirs / ours:.2f}")


if __name__ == "__main__":
    main()
