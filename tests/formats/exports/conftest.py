from functools import partial

import pytest

from tests.formats.exports.consumers import IN_PROCESS, SERVERS


@pytest.fixture
def guard(request, tmp_path):
    """`guard(theory, frame)`, by the engine that the test names."""
    if request.param in SERVERS:
        through = partial(SERVERS[request.param], request.getfixturevalue(request.param))
    else:
        through = IN_PROCESS[request.param]
    run = partial(through, folder=tmp_path)
    run.engine = request.param
    return run
