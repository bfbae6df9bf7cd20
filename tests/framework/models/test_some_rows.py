import numpy as np

from framework.experiment.plans import MemberPlan
from framework.models.member import Context


def test_most_rows_trains_on_a_sample_that_follows_the_seed(make_task):
    task = make_task(2.0 ** np.arange(20)[:, None], "regression", x=np.zeros((20, 1)))

    def rows_seen(seed, most_rows):
        """The labels are powers of two, so their sum tells which they were."""
        mean = {"_target_": "sklearn", "estimator": {"_target_": "sklearn.dummy.DummyRegressor"}}
        member = MemberPlan("mean", mean | {"most_rows": most_rows}).build()
        member.fit(task, Context(seed=seed))
        return round(member.predict(task, Context())["y"].iloc[0, 0] * min(most_rows, 20))

    assert rows_seen(0, 8).bit_count() == 8 and rows_seen(0, 8) == rows_seen(0, 8) != rows_seen(1, 8)
    assert rows_seen(0, 99) == 2**20 - 1
