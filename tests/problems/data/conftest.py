import numpy as np
import pandas as pd
import pytest

from gensmooth import check


@pytest.fixture
def clinic():
    """Features in very different units, a text column, and a target for each loss."""
    rng, n = np.random.default_rng(0), 120
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 90, n),
            "income": rng.normal(5e4, 1e4, n).round(2),
            "dose": rng.normal(0, 1e-3, n).round(7),
            "region": rng.choice(["north", "south", "west"], n),
        }
    )
    z = 0.02 * (table["age"] - 50) + 300 * table["dose"] + 0.5 * (table["region"] == "west")
    targets = {
        "squared": (z + rng.normal(size=n)).round(4),
        "logistic": 1 * (rng.random(n) < 1 / (1 + np.exp(-z))),
        "poisson": rng.poisson(np.exp(z)),
        "gamma": rng.gamma(3, np.exp(z) / 3).round(4),
    }
    return lambda loss: table.assign(y=targets.get(loss, targets["squared"]))


@pytest.fixture
def fit(tmp_path):
    def fitted(text, **keys):
        file = tmp_path / "table.csv"
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return check(data=file, **{"target": "y", "loss": "poisson", "max_steps": 9} | keys)

    return fitted
