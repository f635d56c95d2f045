import numpy as np
import pandas as pd

from gensmooth.core.records import Record
from gensmooth.render.table import for_drawing, number


def test_a_tie_is_printed_one_way():
    tie = 0.3125
    assert {number(np.nextafter(tie, side)).text for side in (0, tie, 1)} == {"0.312"}


def test_a_figure_gets_four_digits_and_whole_counts():
    table = pd.DataFrame({"gap": [1 / 3, 2e-9 / 3, np.inf], "steps": [123_456, 7, 0]})
    drawn = for_drawing(Record({}, {"runs": table})).tables["runs"]
    assert list(drawn["gap"]) == [0.3333, 6.667e-10, np.inf]
    assert list(drawn["steps"]) == [123_456, 7, 0]
    assert table["gap"][0] == 1 / 3
