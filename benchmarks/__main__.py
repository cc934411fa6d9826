"""Every benchmark in turn, each in a process of its own.

python -m benchmarks [NAME]...
"""

import subprocess
import sys

NAMES = [
    "jobs",
    "first_use",
    "propagation",
    "loops",
    "exact",
    "classic_groups",
    "utility_sampling",
    "latent_classes",
    "default_groups",
    "network_groups",
    "covariates",
    "coverage",
    "panels",
    "learning",
    "boosting",
    "kinds",
    "missing_ties",
    "store",
    "scale",
    "scoring",
    "serve",
    "suggestions",
    "weight_priors",
    "cooperation",
    "moves",
    "calibration",
    "files",
    "shapes",
    "width",
]

failed = [
    name
    for name in sys.argv[1:] or NAMES
    if subprocess.call([sys.executable, "-m", f"benchmarks.{name}"])
]
sys.exit(f"These did not finish: {', '.join(failed)}" if failed else 0)
