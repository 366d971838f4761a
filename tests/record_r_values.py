"""Records what the R packages answer for the cases of the parity tests.

    python -m tests.record_r_values

It needs rpy2 and all the packages, and rewrites tests/data/r_values.json.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import rankmodels as rm
from r_compat import session
from r_compat.check import check_with
from rankmodels import storage

PATH = Path(__file__).with_name("data") / "r_values.json"


def cases(ranks):
    """Fits by name. ``ranks`` is a seeded sample, kept with the values."""
    data = rm.Rankings.from_ranks(pd.DataFrame(ranks, columns=list("abcde")))
    top = rm.Rankings.concat([data.truncate(2), data.select_rows(slice(20))])
    subsets = rm.Rankings.concat([data.select_items("abc"), data.select_items("bcde")])
    judges = pd.DataFrame({"age": np.arange(len(data)) % 7})
    items = pd.DataFrame({"size": [3, 1, 4, 1, 5]}, list("abcde"))
    logit = rm.RankOrderedLogit("item + size:age", item_attributes=items, judge_attributes=judges)
    both = rm.MultiRankings({"all": data, "some": data.select_items("bde")})
    models = [rm.ISR(insertion=way) for way in ("forward", "backward", "binary")]
    models += [rm.NoisyQuicksort(), rm.PlackettLuce(), rm.Uniform()]
    models += [rm.Mallows(distance=name) for name in rm.distances.BY_NAME]
    models += [rm.GeneralizedMallows(distance=name) for name in ("kendall", "cayley", "hamming")]
    models += [rm.Mixture(rm.ISR(), 2), rm.Mixture(rm.Mallows(), 2)]
    return {
        **{model.name: (model, data) for model in models},
        "ISR, top-k": (rm.ISR(), top),
        "Plackett-Luce, top-k": (rm.PlackettLuce(), top),
        "Plackett-Luce, subsets": (rm.PlackettLuce(), subsets),
        "covariates": (logit, data.truncate(3)),
        "2 ISR, two questions": (rm.Mixture(rm.Independent(rm.ISR()), 2), both),
    }


def main():
    # No centre here is its own inverse, so confusing ranks with orderings shows.
    sources = [rm.Mallows(list("dbeac"), 0.8), rm.Mallows(list("cadeb"), 1.0)]
    ranks = rm.Mixture(sources, proportions=[0.8, 0.2]).sample(80, rng=1).to_ranks()[list("abcde")]
    recorded, fitted = {}, {}
    for name, (model, data) in cases(ranks.to_numpy()).items():

        def call(package, request, name=name):
            reply = session.call(package, request, 300)
            numbers = {key: values.tolist() for key, values in reply.numbers.items()}
            recorded.setdefault(name, {})[package] = {"version": reply.version, "numbers": numbers}
            return reply

        result = rm.fit(model, data)
        fitted[name], table = storage._encode(result.distribution), check_with(call, result, None)
        assert (table["quantity"] != "not checked").all(), table.to_string()
    PATH.write_text(
        json.dumps({"ranks": ranks.to_numpy().tolist(), "fitted": fitted, "replies": recorded})
        + "\n"
    )


if __name__ == "__main__":
    main()
