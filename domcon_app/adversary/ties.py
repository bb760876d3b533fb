"""Changes that are tied together, such as `change(sbytes) >= 40 * change(spkts)`."""

from collections.abc import Sequence

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import clipped
from domcon_app.data.schema import Schema
from domcon_app.theory.language import Tie, parse_tie
from domcon_app.theory.reach import Ties


def inequalities(tie: str) -> tuple[Tie, ...]:
    """One for `<=` or `>=`, and two for `=`."""
    try:
        found = parse_tie(tie)
    except DomconError as error:
        raise DomconError(f'The tie "{clipped(tie)}" cannot be read. {error}') from None
    if any(one.limit < 0 for one in found):
        raise DomconError(f'The tie "{clipped(tie)}" must hold when nothing is changed.')
    return found


def tied_features(tie: str) -> tuple[str, ...]:
    return tuple(name for name, _ in inequalities(tie)[0].weights)


def compile_ties(ties: Sequence[str], schema: Schema) -> Ties | None:
    found = [(tie, one) for tie in ties for one in inequalities(tie)]
    weights = np.zeros((len(found), len(schema)))
    for number, (tie, one) in enumerate(found):
        for name, weight in one.weights:
            if schema[name].categorical:
                raise DomconError(f'The tie "{tie}" needs numbers, and "{name}" holds categories.')
            weights[number, schema.index(name)] = weight
    return Ties(weights, np.array([one.limit for _, one in found])) if found else None
