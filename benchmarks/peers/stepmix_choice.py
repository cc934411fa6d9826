"""StepMix's classes at the lowest BIC, from 1 to 6 with ten starts each. Argument: a CSV file."""

import json
import sys

import pandas as pd
from stepmix.stepmix import StepMix

answers = pd.read_csv(sys.argv[1], index_col="person")
options = {"measurement": "categorical", "n_init": 10, "random_state": 0, "progress_bar": 0}
fits = [StepMix(classes, **options).fit(answers) for classes in range(1, 7)]
best = min(fits, key=lambda fit: fit.bic(answers))
print(json.dumps({"labels": best.predict(answers).tolist()}))
