"""Fit latent classes with StepMix. Arguments: a .npy file of answers, classes, starts."""

import json
import sys
import time

import numpy as np
from stepmix.stepmix import StepMix

answers, classes, starts = np.load(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
model = StepMix(classes, measurement="categorical", n_init=starts, random_state=0, progress_bar=0)
began = time.perf_counter()
model.fit(answers)
seconds = time.perf_counter() - began
print(json.dumps({"seconds": seconds, "log_likelihood": model.score(answers) * len(answers)}))
