import pickle

import numpy as np
import pytest

from framework.data.cache import Cache
from framework.data.views import ArrayView


@pytest.mark.parametrize("columns", [0, 1000])
def test_a_cached_array_reaches_a_worker_by_name_and_its_parts_by_value(tmp_path, columns):
    values = np.arange(4.0 * columns).reshape(4, columns)
    mapped = Cache(tmp_path).fetch("key", 1, lambda: {"view": ArrayView(values)})["view"].values
    assert len(pickle.dumps(mapped)) < 1000
    for derive in (lambda a: a, lambda a: a[1:], lambda a: a[[2, 0]], lambda a: a.copy(), lambda a: a.T):
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(derive(mapped))), derive(values))
