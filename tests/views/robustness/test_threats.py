import pytest

from domcon_app.common.errors import DomconError
from domcon_app.data.schema import Feature, Schema
from domcon_app.views.robustness import threats

NAMES = ["Age", "mortgage", "sex", "race_code"]


@pytest.mark.parametrize(
    ("search", "shown", "selected"),
    [
        ("", NAMES, NAMES),
        ("age", ["Age", "mortgage"], ["Age"]),
        (" age, RACE ,", ["Age", "mortgage", "race_code"], ["Age", "race_code"]),
        ("income", [], []),
    ],
)
def test_a_whole_name_selects_only_itself(search, shown, selected):
    schema = Schema(tuple(Feature(name, "integer") for name in NAMES))
    assert [NAMES[one] for one in threats.matching(schema, search)] == shown
    assert threats.meant(shown, search) == selected


@pytest.mark.parametrize("share", [None, 0, 0.07, 0.1, 0.355, 2])
def test_a_share_reads_back_as_shown(share):
    assert threats.typed_share(threats.share_text(share)) == share


@pytest.mark.parametrize("text", ["ten", "nan", "inf", "-5", "1,5"])
def test_a_bad_share_is_quoted(text):
    with pytest.raises(DomconError, match=text):
        threats.typed_share(text)
