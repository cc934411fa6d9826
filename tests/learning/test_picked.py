import numpy as np
import polars as pl

import coterie


def excess_risk(seed):
    """Among the unlabelled, with a record of how verdicts were picked and without."""
    rng = np.random.default_rng(seed)
    fraud = rng.random(3000) < 0.1
    ids, sign = np.arange(3000).astype(str), rng.normal(size=3000) + 0.7 * fraud
    people = pl.DataFrame({"person": ids, "sign": sign})
    sampled, riskiest = np.arange(3000) < 200, sign > np.quantile(sign, 0.9)
    labels = pl.DataFrame({"person": ids, "value": np.where(fraud, "fraud", "honest")})
    labels = labels.with_columns(
        variable=pl.lit("type"), picked=pl.Series([None if one else "risk" for one in sampled])
    ).filter(sampled | riskiest)
    return [
        coterie.infer("types", people=people, beliefs=rows).ranking("fraud")["probability"].mean()
        - fraud[~sampled & ~riskiest].mean()
        for rows in (labels, labels.drop("picked"))
    ]


def test_verdicts_on_the_riskiest_do_not_make_everyone_else_look_riskier():
    allowed, ignored = np.mean([excess_risk(seed) for seed in range(30)], axis=0)
    assert abs(allowed) < 0.008 < ignored
