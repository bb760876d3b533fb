import random

import numpy as np
import pytest

from domcon_app.theory.language import parse, sentence
from domcon_app.theory.premise import split_box, tidy
from domcon_app.theory.rule import Box
from tests.rules import NETWORK, random_schema, random_side


@pytest.mark.parametrize(
    ("learned", "tidied"),
    [
        ("if flag = REJ then src_bytes <= 0", "if flag = REJ then src_bytes = 0"),
        ("if flag = REJ then 2 < src_bytes <= 3", "if flag = REJ then src_bytes = 3"),
        ("if flag = REJ then 2 < src_bytes < 7.5", "if flag = REJ then 3 <= src_bytes <= 7"),
        ("if flag = REJ then src_bytes < 7.5", "if flag = REJ then src_bytes <= 7"),
        ("if rate > 0.995 then flag = S0", "if rate = 1 then flag = S0"),
        ("if flag = REJ then mean size <= 20", 'if flag = REJ then "mean size" <= 20'),
        ("src_bytes <= 0", "src_bytes <= 0"),
    ],
)
def test_tidy_words_a_box_as_a_person_would(learned, tidied):
    assert sentence(tidy(parse(learned, NETWORK), NETWORK), NETWORK) == tidied


def test_tidy_keeps_the_split_and_every_recordable_row_in_range():
    rng = random.Random(0)
    for _ in range(300):
        schema = random_schema(rng, size=3)
        box = Box(tuple(random_side(rng, feature, False) for feature in schema.features))
        tidied = tidy(box, schema)
        assert split_box(tidied, schema)[1].feature == split_box(box, schema)[1].feature
        for before, after in zip(box.literals, tidied.literals, strict=True):
            feature = schema[before.feature]
            if not feature.categorical:
                values = np.arange(feature.low, feature.high + 0.005, feature.step)
                values = np.append(values.round(feature.decimals), np.nan)
                assert (before.covers(values) == after.covers(values)).all()
