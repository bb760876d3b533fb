from types import SimpleNamespace

import numpy as np
import pytest

from domcon_app.views.titles import hardening_verdict


# The exact test gives p = 0.049 for 4 against 13, and 0.077 for 4 against 12.
@pytest.mark.parametrize(("won", "tone"), [(13, "good"), (12, "warning")])
def test_hardening_is_judged_by_the_exact_test(won, tone):
    def audit(digest, robust):
        arena = SimpleNamespace(model=SimpleNamespace(digest=digest))
        return SimpleNamespace(arena=arena, robust=robust)

    lost = np.arange(4 + won) < 4
    assert hardening_verdict(audit("before", lost), audit("after", ~lost))[1] == tone
