import sys

import numpy as np
import psutil
import pytest

from competitions.indoor.site_views import SiteAfterSite
from framework.data.cache import Cache
from framework.data.views import SequenceView


def test_any_rows_read_as_from_one_joined_view():
    rng = np.random.default_rng(0)
    lengths = [rng.integers(4, size=count) for count in (5, 0, 1, 7)]
    sites = [SequenceView(rng.random((each.sum(), 3)), np.append(0, each.cumsum())) for each in lengths]
    joined = SequenceView(np.vstack([site.values for site in sites]), np.append(0, np.hstack(lengths).cumsum()))
    for positions in (None, np.arange(0), rng.integers(13, size=30)):
        np.testing.assert_equal(SiteAfterSite(sites).read(positions), joined.read(positions))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems hand pages back when they choose")
def test_reading_every_site_leaves_none_in_memory(tmp_path):
    site = SequenceView(np.ones((1_000_000, 3), np.int32), np.array([0, 1_000_000]))
    view = SiteAfterSite([Cache(tmp_path).fetch(number, 0, lambda: {"wifi": site})["wifi"] for number in range(5)])
    before = psutil.Process().memory_info().shared
    assert [view.read(np.array([row])).values.sum() for row in range(5)] == [3_000_000] * 5
    assert psutil.Process().memory_info().shared - before < site.values.nbytes
