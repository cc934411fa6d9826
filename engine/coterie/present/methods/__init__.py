"""A paragraph for a paper's section on methods, stating what a run did."""

from importlib import import_module

from coterie.models.model import AnyFitted


def paragraph(fitted: AnyFitted) -> str:
    """Each model's module has `sentences`. Runs of release 0.1.0 did not record their version."""
    run = fitted.run
    said: list[str] = [*import_module(f"coterie.present.methods.{fitted.model}").sentences(fitted)]
    if not run["converged"]:
        said.append("The estimation did not converge.")
    version = run.get("coterieVersion", "0.1.0")
    said.append(f"The analysis used Coterie {version}, with random seed {run['seed']}.")
    return " ".join(said)
