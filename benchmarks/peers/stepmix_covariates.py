"""StepMix's covariates or bootstrap test. Arguments: a .npz file, classes, starts, samples."""

import json
import sys
import time

import numpy as np
from stepmix.bootstrap import blrt
from stepmix.stepmix import StepMix

data = np.load(sys.argv[1])
classes, starts, samples = map(int, sys.argv[2:])
answers, covariates = data["answers"], data["covariates"]
common = {"measurement": "categorical", "n_init": starts, "random_state": 0, "progress_bar": 0}
began = time.perf_counter()
if samples:
    fewer, model = StepMix(classes - 1, **common), StepMix(classes, **common)
    p = blrt(fewer, model, answers, n_repetitions=samples)
    seconds, score = time.perf_counter() - began, model.score(answers)
else:
    newton = {"method": "newton-raphson", "lr": 1}
    model = StepMix(classes, structural="covariate", structural_params=newton, **common)
    model.fit(answers, covariates)
    p, seconds, score = None, time.perf_counter() - began, model.score(answers, covariates)
print(json.dumps({"seconds": seconds, "log_likelihood": score * len(answers), "p": p}))
