"""What the answer says of a table: how it was read, and the fitted coefficients."""

from typing import Any

from gensmooth.render.table import Cell, Table


def reading(result: dict[str, Any]) -> str:
    """How the table became the problem, in sentences."""
    data, settings = result["data"], result["settings"]
    as_is, labels = settings.get("as_is"), data.get("row_labels", [])
    sentences = [
        "Every row is used. The features are taken as they are, and no intercept is added."
        if as_is
        else "Every row is used. The features are standardised to mean 0 and variance 1, and an "
        "intercept is added; ℓ, the steps and x* are in those units."
    ]
    if data.get("headerless"):
        sentences.append("The first row is data, so the columns are named x1, x2 and so on.")
    if data["classes"]:
        sentences.append("y is 0 for {!r} and 1 for {!r}.".format(*data["classes"]))
    sentences += [
        f"The text column {name!r} has an indicator for each value but {baseline!r}."
        for name, baseline in data["baselines"].items()
    ]
    sentences += [f"Warning: {warning}." for warning in data["warnings"]]
    sentences += [f"The column {name!r} is constant, and is left out." for name in data["constant"]]
    sentences += [
        f"The column {name!r} only labels the rows, and is left out; to fit it, list the features."
        for name in labels
    ]
    if dependent := [repr(name) for name in data.get("left_out", []) if name not in labels]:
        sentences.append(
            "Left out as linearly dependent on the columns before them, to within rounding: "
            f"{', '.join(dependent)}."
        )
    if data["dependent"]:
        sentences.append("The features are linearly dependent, so other coefficients fit as well.")
    if settings["ridge"] and not as_is:
        sentences.append("The ridge term weighs the standardised coefficients, not the intercept.")
    if settings["sigma"] is not None:
        sentences.append("SGD adds noise to the full gradient; it draws no batches of rows.")
    return " ".join(sentences)


def coefficients_table(result: dict[str, Any]) -> Table | None:
    if (own := result["data"]["coefficients"]) is None:
        return None
    pairs = zip(own.items(), result["hypotheses"]["x_star"]["value"], strict=True)
    rows: list[list[Cell]] = [[name, _digits(value), _digits(w)] for (name, value), w in pairs]
    if result["settings"].get("as_is"):
        return Table("lr", ["Coefficient", "x*"], [row[:2] for row in rows])
    return Table("lrr", ["Coefficient", "In the file's units", "Standardised (x*)"], rows)


def _digits(value: float | None) -> str:
    return "overflows" if value is None else f"{value + 0.0:.6g}"
