import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from relevance_assets.stats.aligned import _connected

RANKS = st.integers(1, 12)


@given(st.lists(st.tuples(RANKS, RANKS), max_size=25))
def test_passages_joined_in_chains_are_one_unit(links):
    rows = pd.DataFrame({"case": 0, "side": np.repeat([0, 1], 12), "rank": [*range(1, 13)] * 2})
    joined = pd.DataFrame(links, columns=["old", "new"], dtype=int).assign(case=0)
    graph = sparse.coo_array((np.ones(len(links)), (joined.old - 1, joined.new + 11)), (24, 24))
    expected = sparse.csgraph.connected_components(graph, directed=False)[1]
    assert list(pd.factorize(_connected(rows, [], joined))[0]) == list(expected)
