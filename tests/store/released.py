"""Small studies of each kind of run, the questions put to them, and how they are kept on disk.

A release writes its fixtures by running this file: `python tests/store/released.py FOLDER`.
"""

import base64
import json
import lzma
import sys
import tempfile
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

import coterie
from coterie.store import schema
from coterie.store.statements import quoted
from coterie.store.values import plain

OWN_LABEL = "KeptAccount"


def _ids(numbers):
    return [f"p{number:03}" for number in numbers]


def _ties(rng, truth, count, alike):
    source, target = rng.integers(len(truth), size=(2, 40 * count))
    chance = np.where(truth[source] == truth[target], alike, 1 - alike)
    kept = np.flatnonzero((rng.random(len(chance)) < chance) & (source != target))[:count]
    ties = pl.DataFrame({"source": _ids(source[kept]), "target": _ids(target[kept])})
    return ties.unique(maintain_order=True)


def _survey(rng, truth):
    def answers(agree):
        return np.where(rng.random(len(truth)) < agree, truth % 2, 1 - truth % 2)

    return pl.DataFrame(
        {
            "person": _ids(range(len(truth))),
            "colour": np.array(["red", "blue"])[answers(0.85)],
            "pet": np.array(["cat", "dog"])[answers(0.8)],
            "drink": np.array(["tea", "coffee", "water"])[
                np.where(rng.random(len(truth)) < 0.3, 2, answers(0.9))
            ],
            "height": np.round(165 + 9 * truth + rng.normal(0, 5, len(truth)), 1),
        }
    )


def _tags(rng, truth):
    holders = np.flatnonzero(rng.random(len(truth)) < 0.2 + 0.5 * (truth % 2))
    return pl.DataFrame({"person": _ids(holders), "feature": "cyclist"})


def _choices(rng, truth, options, each):
    liking = rng.dirichlet(np.full(options, 0.3), truth.max() + 1) + 0.1 / options
    person = np.repeat(np.arange(len(truth)), each)
    option = [rng.choice(options, p=row / row.sum()) for row in liking[truth[person]]]
    reward = rng.random(len(person)) < 0.3 + 0.4 * ((truth[person] + option) % 2)
    named = [f"o{number}" for number in option]
    return pl.DataFrame({"person": _ids(person), "option": named, "reward": reward.astype(int)})


def _learned(rng):
    truth = rng.choice(3, 150, p=[0.5, 0.3, 0.2])
    paid = _ties(rng, truth, 300, 0.2).with_columns(kind=pl.lit("paid"))
    paid = paid.with_columns(weight=np.round(rng.lognormal(3, 0.7, len(paid)), 2))
    friends = _ties(rng, truth, 400, 0.9).with_columns(kind=pl.lit("friend"))
    known = {"person": _ids(range(60)), "variable": "type", "value": [f"t{t}" for t in truth[:60]]}
    return {
        "people": _survey(rng, truth),
        "features": _tags(rng, truth),
        "ties": pl.concat([friends, paid], how="diagonal"),
        "beliefs": pl.DataFrame(known),
    }


def _classes(rng):
    truth = rng.choice(2, 150, p=[0.6, 0.4])
    return {"people": _survey(rng, truth), "features": _tags(rng, truth)}


def _tied(rng):
    truth = rng.choice(2, 80, p=[0.6, 0.4])
    return {"people": _survey(rng, truth), "ties": _ties(rng, truth, 300, 0.9)}


def _tastes(rng):
    truth = rng.choice(2, 40, p=[0.6, 0.4])
    return {"people": _survey(rng, truth), "choices": _choices(rng, truth, 5, 8)}


def _catalogue(rng):
    return {"choices": _choices(rng, rng.choice(3, 260), 90, 12)}


def _games(_):
    agents = {"self-absorbed:0.2-0.8": 12, "objective": 4}
    arms = [
        coterie.simulate(agents, rounds=15, sessions=2, seed=seed, treatment=name).games
        for seed, name in enumerate(["low", "high"])
    ]
    return {"games": pl.concat(arms)}


_GRAPH = {
    "label": OWN_LABEL,
    "key": "number",
    "type": "status",
    "features": ["colour", "height"],
    "ties": [{"type": "PAID", "weight": "amount"}, "KNOWS"],
    "prefix": "risk",
}

_BRIEF = {"method": "sampling", "max": 2, "chains": 2, "tolerance": 0.05}

STUDIES = {
    "learned": (_learned, "types", {"types": {"directed": ["paid"]}}),
    "in-place": (_learned, "types", {"graph": _GRAPH, "types": {"directed": ["PAID"]}}),
    "em": (_classes, "groups", {"groups": {"method": "em", "max": 3}}),
    "variational": (_tastes, "groups", {"groups": {"method": "variational", "taste": "shares"}}),
    "utility": (_tastes, "groups", {"groups": {"method": "em", "taste": "utility", "max": 2}}),
    "sampled-shares": (_tastes, "groups", {"groups": {"taste": "shares", **_BRIEF}}),
    "sampled-ties": (_tied, "groups", {"groups": _BRIEF}),
    "fitted-ties": (_tied, "groups", {"groups": {"method": "variational"}}),
    "catalogue": (_catalogue, "groups", {"groups": {"max": 6}}),
    "cooperation": (_games, "cooperation", {"cooperation": {"by": "treatment"}}),
}


def _rows_of(name, sections):
    tables = [section.rows for section in sections if section.rows is not None]
    return {f"{name} {place}": rows for place, rows in enumerate(tables)}


def _about_types(study):
    result = study.result("types")
    given = ["p001:type=t2", "p070:type=t1"]
    people = _ids(range(100, 108))
    return {
        "types": study.export("types"),
        "learned": study.export("learned"),
        "ranking": study.export("ranking", type="t1"),
        "suggest": study.suggest(5),
        "explain": result.contributions("p100"),
        "given": pl.DataFrame({person: result.marginal(person, given) for person in people}),
    }


def _about_groups(study):
    result, data = study.result("groups"), study.dataset()
    found = {name: study.export(name) for name in ("memberships", "group-count", "profiles")}
    found["together"] = study.export("together", pairs=[("p001", "p002"), ("p003", "p004")])
    found["explain"] = result.explanation("p005")
    newcomer, facts = {}, []
    if "fitGroups" in result.run:
        found["fit"] = study.export("fit")
    if len(data.features):
        newcomer["people"] = pl.DataFrame({"person": ["new"], "colour": "red", "height": 170.0})
        facts.append("p005:pet=dog")
    if len(data.ties):
        newcomer["ties"] = pl.DataFrame({"source": "new", "target": ["p001", "p002"]})
        facts.append(f"{data.ids[data.ties.filter(source=5)['target'].min()]}:group=G2")
    if len(data.choices):
        rows = pl.DataFrame(
            {"person": "p005", "option": data.choices["option"].unique().sort()[:3]}
        )
        newcomer["choices"] = rows.with_columns(person=pl.lit("new"))
        facts.append(f"p005:liked={rows['option'][0]}")
        found["tastes"] = study.export("tastes")
        found |= {what: study.predict(what, rows) for what in ("choices", "rewards")}
    found["place"] = study.place(**newcomer)
    return found | _rows_of("given", study.show("p005", given=facts))


def _about_cooperation(study):
    found = {name: study.export(name) for name in ("cooperation", "contrasts", "rivals")}
    return found | {"path": study.result("cooperation").belief_path(study.dataset().ids[0])}


def answers(study, model):
    """What a stored run says, without being run again."""
    asking = {"types": _about_types, "groups": _about_groups, "cooperation": _about_cooperation}
    return asking[model](study)


def reused(study):
    """The stored learned model, applied again after one more label."""
    study.label("p120", "t0")
    study.infer("types", reuse=True)
    return study.export("types")


def write_files(files, folder):
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")


def _encoded(value):
    if isinstance(value, datetime):
        return {"moment": value.isoformat()}
    return {"bytes": base64.b64encode(value).decode()}


def _decoded(value):
    if value.keys() == {"moment"}:
        return datetime.fromisoformat(value["moment"])
    return base64.b64decode(value["bytes"]) if value.keys() == {"bytes"} else value


def restore(study, path):
    """Put a kept study into the database under this study's name, and give all that was kept."""
    text = lzma.decompress(path.read_bytes()).decode().replace(OWN_LABEL, own_label(study))
    kept = json.loads(text, object_hook=_decoded)
    database = study._store().database
    schema.ensure(database)
    places, nodes, links = {}, {}, {}
    for old, labels, properties in kept["nodes"]:
        marks = {key: study.name for key in properties if key == "study" or key.endswith("Study")}
        nodes.setdefault(":".join(map(quoted, sorted(labels))), []).append(
            [old, properties | marks]
        )
    for labels, rows in nodes.items():
        cypher = f"UNWIND $rows AS row CREATE (n:{labels}) SET n = row[1] RETURN row[0], id(n)"
        places |= dict(map(tuple, database.write((cypher, {"rows": rows}))))
    for a, b, type_, properties in kept["links"]:
        marks = {key: study.name for key in properties if key == "study" or key.endswith("Study")}
        links.setdefault(quoted(type_), []).append([places[a], places[b], properties | marks])
    linking = (
        "UNWIND $rows AS row MATCH (a) WHERE id(a) = row[0] MATCH (b) WHERE id(b) = row[1] "
        "CREATE (a)-[r:{}]->(b) SET r = row[2]"
    )
    database.write(*((linking.format(type_), {"rows": rows}) for type_, rows in links.items()))
    return kept


def own_label(study):
    """The label of a restored study's own nodes, which no other test shares."""
    return OWN_LABEL + study.name.replace("-", "")


def remove_own_graph(study, label=OWN_LABEL):
    study.query(f"MATCH (n:{label}) DETACH DELETE n", write=True)


def _build_own_graph(study, tables):
    known = tables["beliefs"].select("person", status="value")
    people = tables["people"].join(known, on="person", how="left").rename({"person": "number"})
    study.query(
        f"UNWIND $rows AS row CREATE (n:{OWN_LABEL}) SET n = row",
        write=True,
        rows=people.to_dicts(),
    )
    for kind, type_ in {"paid": "PAID", "friend": "KNOWS"}.items():
        study.query(
            f"UNWIND $rows AS row MATCH (a:{OWN_LABEL} {{number: row.source}}), "
            f"(b:{OWN_LABEL} {{number: row.target}}) "
            f"CREATE (a)-[:{type_} {{amount: row.weight}}]->(b)",
            write=True,
            rows=tables["ties"].filter(kind=kind).to_dicts(),
        )


def _keep(name, target):
    make, model, settings = STUDIES[name]
    study, tables, files = coterie.Study(f"kept-{name}"), make(np.random.default_rng(7)), {}
    study.drop()
    if "graph" in settings:
        remove_own_graph(study)
        _build_own_graph(study, tables)
    else:
        files = {f"{kind}.csv": rows.write_csv() for kind, rows in tables.items()}
        with tempfile.TemporaryDirectory() as folder:
            write_files(files, Path(folder))
            study.ingest(folder, settings=settings)
    study.infer(model, settings=settings)

    def rows(cypher):
        whose = f"(n:Coterie AND n.study = $study OR n:{OWN_LABEL})"
        found = study._store().database.read(cypher.format(whose), study=study.name)
        return [plain(list(row)) for row in found]

    kept = {
        "model": model,
        "files": files,
        "nodes": rows("MATCH (n) WHERE {} RETURN id(n), labels(n), n"),
        "links": rows("MATCH (n)-[r]->(b) WHERE {} RETURN id(n), id(b), type(r), r"),
        "answers": {k: v.to_dict(as_series=False) for k, v in answers(study, model).items()},
    }
    if model == "types":
        kept["reused"] = reused(study).to_dict(as_series=False)
    target.write_bytes(lzma.compress(json.dumps(kept, default=_encoded).encode()))
    study.drop()
    remove_own_graph(study)


if __name__ == "__main__":
    for study_name in sys.argv[2:] or STUDIES:
        _keep(study_name, Path(sys.argv[1]) / f"{study_name}.json.xz")
