"""The notices of a run of ties, as sentences."""

import json

from coterie.core.findings import Notice
from coterie.core.words import listed
from coterie.models.ties import answers


def sentence(notice: Notice) -> str:
    match notice:
        case answers.FewTies(ties):
            return f"With only {ties} ties to learn from, the probabilities are rough."
        case answers.LooksDirected(kinds):
            return (
                f"Some ties of the kind {listed(map(repr, kinds))} are listed both ways and others "
                "one way, but the run took them as mutual. If their direction counts, put "
                f"directed = {json.dumps(list(kinds), ensure_ascii=False)} in [ties]."
            )
        case answers.FeaturesLeftOut(reasons):
            named = listed(f"{name} ({why})" for name, why in reasons.items())
            return f"These features were not used: {named}."
    raise TypeError(notice)
