import pandas as pd
from statsmodels.datasets import randhie

from gensmooth.core.discovery import PACKAGE


def test_the_shipped_table_is_that_of_statsmodels():
    ours = pd.read_csv(PACKAGE / "problems/randhie.csv.gz")
    pd.testing.assert_frame_equal(ours, randhie.load_pandas().data, check_exact=True)
