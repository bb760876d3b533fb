from xml.etree import ElementTree

import numpy as np

from domcon_app.report.boxes import reject_box
from domcon_app.theory.language import parse
from tests.build import table


def texts(picture):
    return [one.text for one in ElementTree.fromstring(picture.chart.svg()).findall(".//{*}text")]


def test_cells_count_the_rows_and_lump_the_rarer_categories():
    services = [f"s{n}" for n in range(10) for _ in range(10 * (n + 1))]
    data = table({"service": services, "size": [None if s == "s0" else 5 for s in services]})
    rule = parse("if service = s9 then size <= 5", data.schema)
    shown = texts(reject_box(rule, data, np.array([[9.0, 6.0]] * 4)))
    assert {"s9", "s8", "4 others", "(missing)", "5", "> 5", "× 4"} <= set(shown)
    # 10 rows lack a size; the label 5 is no count.
    counts = sorted(int(text) for text in shown if text and text.isdigit())
    assert counts == [5, 10, 50, 60, 70, 80, 90, 90, 100]


def test_a_wider_rule_is_drawn_in_its_own_slice():
    data = table({"a": "xxxyy", "b": "ppqqq", "c": "uuuvv"})
    picture = reject_box(parse("if a = y and c = u then b = p", data.schema), data, data.rows[:0])
    assert "c = u" in picture.caption
    assert sum(int(text) for text in texts(picture) if text and text.isdigit()) == 3
