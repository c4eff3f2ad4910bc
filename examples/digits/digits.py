"""Trains a network on four fifths of scikit-learn's digits, and tests it on the rest.

The data is the test set of "Optical Recognition of Handwritten Digits", by E. Alpaydin (1998),
from the UCI Machine Learning Repository.
"""

from pathlib import Path

import numpy as np

import arrlang

try:
    from sklearn.datasets import load_digits
except ModuleNotFoundError:
    raise SystemExit("This example needs scikit-learn's data: pip install scikit-learn") from None

STEPS = 2000

pixels, labels = load_digits(return_X_y=True)
images = (pixels / 16).astype(np.float32)
held_out, seen = np.split(np.random.default_rng(0).permutation(len(images)), [len(images) // 5])

digits = arrlang.load(Path(__file__).with_name("digits.arr"))
net = digits.train(STEPS, images[seen], labels[seen])
print(f"{STEPS} steps of Adam on {len(seen)} images, with {len(held_out)} held out")
print(f"held-out accuracy: {digits.accuracy(net, images[held_out], labels[held_out]):.1%}")
