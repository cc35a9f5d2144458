"""A row as a plain NumPy script: numpy_script.py ROW INPUT.npy... -- OUTPUT.npy..."""

import sys

import numpy as np

import formulas

if __name__ == "__main__":
    split = sys.argv.index("--")
    results = getattr(formulas, sys.argv[1])(np, *map(np.load, sys.argv[2:split]))
    for path, result in zip(sys.argv[split + 1 :], results, strict=True):
        np.save(path, result)
