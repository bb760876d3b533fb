import threading
import time

import numpy as np
import pytest

from domcon_app.common.errors import Cancelled
from domcon_app.data.threads import in_threads


def test_results_come_in_the_order_of_the_items():
    shares = []
    waits = [0.02, 0.0, 0.01, 0.0]
    assert in_threads(lambda wait: time.sleep(wait) or wait, waits, shares.append) == waits
    assert shares == [0, 0.25, 0.5, 0.75]


def test_the_error_is_that_of_the_first_item_to_have_one():
    def fail(wait):
        time.sleep(wait)
        raise ValueError(f"after {wait}")

    with pytest.raises(ValueError, match=r"after 0\.02"):
        in_threads(fail, [0.02, 0])


def test_cancelling_drops_the_waiting_items_and_leaves_no_thread():
    def cancel(done):
        raise Cancelled

    before, worked = set(threading.enumerate()), []
    with pytest.raises(Cancelled):
        in_threads(lambda item: time.sleep(0.05) or worked.append(item), range(200), cancel)
    assert len(worked) < 200
    assert set(threading.enumerate()) <= before


def test_the_callers_error_state_holds_in_the_threads():
    with np.errstate(over="ignore"):
        assert in_threads(lambda _: np.geterr()["over"], [0]) == ["ignore"]
