"""Fit latent classes with StepMix. Arguments: a .npy file, classes, starts, iterations a start."""

import json
import sys
import time

import numpy as np
from stepmix.stepmix import StepMix

answers = np.load(sys.argv[1])
classes, starts, iterations = map(int, sys.argv[2:])
model = StepMix(
    classes,
    measurement="categorical",
    n_init=starts,
    max_iter=iterations,
    random_state=0,
    progress_bar=0,
)
began = time.perf_counter()
model.fit(answers)
seconds = time.perf_counter() - began
print(json.dumps({"seconds": seconds, "log_likelihood": model.score(answers) * len(answers)}))
