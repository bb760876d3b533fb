from xml.etree import ElementTree

import pytest

from domcon_app.common.progress import quiet
from domcon_app.reproduce import paper, paper_timing


@pytest.fixture(scope="module")
def phishing(real_data):
    return paper.experiment("phishing")


def test_phishing_shows_what_the_paper_found(phishing):
    assert phishing.audit.accuracy.model >= 0.93
    assert 0 < phishing.rejected <= 0.02 * 3000
    assert phishing.invalid("pgd", 10) >= max(0.45, 2 * phishing.invalid("csp", 10))


def test_only_table_3_holds_the_test_rows_out(phishing):
    assert phishing.trained.provenance.rows == 7000
    assert phishing.audit.arena.theory.provenance.rows == 10_000
    assert len(phishing.audit.attacked) == 3000 and not phishing.audit.rejected.any()


def test_ours_stands_beside_the_papers_and_the_figures_are_saved(phishing, tmp_path):
    scaling = paper_timing.scaling(quiet, rows=(500, 2000), features=(8, 10))
    found = paper.reproduction([phishing], scaling, tmp_path / "new")
    times, violations, section = found.tables
    assert [row[1:3] for row in times.rows] == [("ours", "10,000"), ("paper", "10,000")]
    assert [row[3] for row in violations.rows] == [str(phishing.rejected), "14"]
    assert ("Clean accuracy", f"{phishing.audit.accuracy.model:.1%}", "above 94%") in section.rows
    words = ("NumSensitiveWords", "Iteration", "Measured: 2,000 generated rows")
    for file, word in zip(found.files, words, strict=True):
        assert word in ElementTree.parse(file).getroot().itertext()


def test_figure_5_measures_the_spaces_it_says():
    timings = paper_timing.scaling(quiet, rows=(300,), features=(4, 9))
    assert [(one.rows, one.space) for one in timings] == [(300, 2**4), (300, 2**9)]
