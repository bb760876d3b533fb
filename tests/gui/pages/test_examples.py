from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from domcon_app.adversary.imperceptibility import FIGURES
from domcon_app.adversary.results import AttackSettings, Proof, ProofStatus
from domcon_app.adversary.threat import Limit, Threat
from domcon_app.common.wording import listed, percent
from domcon_app.data.frames import frame_like, to_frame
from domcon_app.data.load import load
from domcon_app.data.source import Source
from domcon_app.gui.pages.examples.page import ExamplesPage
from domcon_app.study import stages
from domcon_app.study.rule_impact import RuleBreaches
from domcon_app.theory.language import parse, sentence
from domcon_app.theory.reach import changed
from domcon_app.theory.solve.result import Status
from domcon_app.views.examples.row_status import STATUS_WORDS, RowStatus
from domcon_app.views.robustness.result import rung_selection, use_selection
from domcon_app.views.selection import Rows, row_keys
from tests.gui.driving import (
    cells,
    click,
    click_heading,
    click_row,
    pick,
    press,
    settle,
    small,
    titles,
    type_into,
)


def keys_of(audit, mask):
    return set(row_keys(audit.attacked)[mask].tolist())


def shown(page):
    return set(page.table.shown_keys.tolist())


def choose_status(page, status):
    texts = map(page.status.itemText, range(page.status.count()))
    pick(
        page.status,
        next(text for text in texts if text.startswith(f"{STATUS_WORDS[status].title} (")),
    )


def click_example(page, position):
    click_row(page.table, page.examples.keys[position])


def listing(show, work):
    page = show(ExamplesPage, work)
    press(page, "List")
    return page


def reasons(page):
    return {reason.heading: reason.lines for reason in page.inspector.reasons}


@pytest.fixture
def page(show, audited):
    return listing(show, audited)


@pytest.fixture
def repaired(page):
    """The page on a record of PGD's that was repaired, with that row's position."""
    pick(page.sources.attack, "PGD")
    tried = page.examples.tried
    position = np.flatnonzero(tried.status == RowStatus.REPAIRED)[0]
    click_example(page, position)
    return page, position


def test_without_results_it_offers_the_audit(show, learned):
    page = show(ExamplesPage, learned)
    assert page.empty.isVisible() and page.empty.button.text() == "Run audit"


def test_the_default_view_agrees_with_the_headline(page, audited):
    audit = audited.audit
    assert shown(page) == keys_of(audit, slice(None))
    assert f"robust accuracy {audit.robust.mean():.1%}" in page.subtitle.text()
    assert np.array_equal(page.examples.tried.status == RowStatus.WRONG, ~audit.correct)
    choose_status(page, RowStatus.BROKEN)
    assert shown(page) == keys_of(audit, audit.passes)
    assert set(cells(page.table, "Status")) == {"Broken"}
    broken, records = audit.best
    assert np.array_equal(page.examples.tried.records[broken], records[broken])


def test_a_proof_divides_the_rows_that_held(show, audited):
    audit = audited.audit
    status = np.where(audit.robust, ProofStatus.PROVEN, ProofStatus.BROKEN)
    status[np.flatnonzero(audit.robust)[0]] = ProofStatus.UNDECIDED
    audited.put(stages.PROOF, Proof(status, audit.best[1], 1.0))
    audited.gather(again=True)
    statuses = cells(show(ExamplesPage, audited).table, "Status")
    assert statuses.count("Undecided") == 1
    assert statuses.count("Proven safe") == audited.audit.ladder[-1].holds.sum() > 0


def test_an_attack_and_an_iteration_are_shared_with_the_session(page, audited):
    audit = audited.audit
    pick(page.sources.attack, "PGD")
    assert np.array_equal(page.examples.tried.succeeded, audit.results["pgd"].broken)
    pick(page.sources.iteration, "Iteration 2")
    assert (page.session.selection.attack, page.session.selection.iteration) == ("pgd", 2)
    assert np.array_equal(page.examples.tried.records, audit.results["pgd"].at(2).records)
    page.session.select(attack="csp", iteration=0)
    settle()
    assert page.sources.attack.currentText() == "CSP"
    assert not page.examples.tried.succeeded.any() and not page.export.isEnabled()
    pick(page.sources.attack, "Any attack")
    assert page.session.selection.iteration is None


def test_the_class_and_the_strip_filter(page, audited):
    audit, name = audited.audit, audited.table.schema.classes[1]
    pick(page.group, name)
    assert shown(page) == keys_of(audit, audit.arena.labels == 1)
    pick(page.group, "Every class")
    middle = dict(page.strip.areas())[RowStatus.BROKEN].center().toPoint()
    click(page.strip, middle)
    assert shown(page) == keys_of(audit, audit.passes)
    click(page.strip, middle)
    assert len(shown(page)) == len(audit.attacked)


def test_selected_rows_and_a_feature_narrow_the_list(page, audited):
    audit = audited.audit
    choose_status(page, RowStatus.BROKEN)
    page.session.select(rows=Rows.of(audit.attacked, audit.robust, "that held"))
    settle()
    assert shown(page) == keys_of(audit, audit.robust) and "that held" in page.narrowed.text
    press(page, "Show all")
    assert not page.session.selection.rows and len(shown(page)) == len(audit.attacked)
    feature = audit.feature_use.argmax()
    page.session.select(feature=audit.attacked.schema.names[feature])
    settle()
    choose_status(page, RowStatus.BROKEN)
    moved = changed(audit.attacked.rows, audit.best[1])[:, feature]
    assert shown(page) == keys_of(audit, moved & audit.passes)


def test_a_selected_rule_shows_the_attacks_that_it_blocked(page, audited):
    audit, theory = audited.audit, audited.enforced
    attacks = RuleBreaches(theory, audited.table, audit).attacks
    rule = max(theory.enforced, key=lambda one: len(attacks.of(one)))
    # The Rules page selects the real rows that a rule rejects along with it.
    page.session.select(rules=(rule.id,), rows=Rows.of(audited.table.train, [0]))
    settle()
    examples, keys = page.examples, page.table.shown_keys
    records = examples.tried.records[np.isin(examples.keys, keys)]
    assert len(keys) and rule.broken(audit.attacked.schema, records).all()
    assert set(map(tuple, records)) <= set(map(tuple, attacks.rows[attacks.of(rule)]))
    click_row(page.table, keys[-1])
    assert rule.id in page.session.selection.rules and shown(page) == set(keys.tolist())
    press(page, "Show all")
    assert len(shown(page)) == len(audit.attacked)


def test_a_selected_rule_that_blocked_nothing_hides_nothing(page, audited):
    audit, theory = audited.audit, audited.enforced
    attacks = RuleBreaches(theory, audited.table, audit).attacks
    rule = next(one for one in theory.enforced if not len(attacks.of(one)))
    page.session.select(rules=(rule.id,))
    settle()
    assert len(shown(page)) == len(audit.attacked) and page.inspector.inspection is not None
    assert page.narrowed.text.startswith("No attack was blocked by")


def with_pgd(work, **parts):
    results = work.audit.results
    work.put(
        stages.AUDIT,
        replace(work.audit, results=results | {"pgd": replace(results["pgd"], **parts)}),
    )
    return work


def test_a_rung_shows_the_record_of_the_attack_that_fooled_each_row(show, audited):
    # PGD has moved nothing, so that only CSP can account for a row.
    none, start = np.zeros_like(audited.audit.correct), audited.audit.results["pgd"].outcomes[:1]
    flags = dict.fromkeys(("broken", "fooled_raw", "fooled_decoded", "fooled_filtered"), none)
    page = listing(show, with_pgd(audited, outcomes=start, **flags))
    for rung in ("raw", "decoded", "filtered", "projected"):
        page.session.select_only(rung_selection(audited.audit, rung, None))
        settle()
        tried, rows = page.examples.tried, np.isin(page.examples.keys, page.table.shown_keys)
        assert page.sources.attack.currentText() == "Rule-blind attacks"
        assert set(tried.attack[rows]) == {"csp"} and "Held" not in cells(page.table, "Status")
        assert rung == "raw" or (tried.fools | tried.succeeded)[rows].all()
        assert rung != "filtered" or set(cells(page.table, "Status")) == {"Broken"}


def test_a_row_that_only_an_unreal_record_fools_is_not_said_to_have_held(show, audited):
    right, start = audited.audit.correct, audited.audit.results["pgd"].outcomes[:1]
    flags = dict.fromkeys(("broken", "fooled_decoded"), np.zeros_like(right))
    page = listing(show, with_pgd(audited, outcomes=start, fooled_raw=right, **flags))
    pick(page.sources.attack, "PGD")
    choose_status(page, RowStatus.ROUNDED)
    assert shown(page) == keys_of(audited.audit, right)


def test_a_link_from_robustness_lists_its_rows_and_no_others(page, audited):
    audit = audited.audit
    at = audit.feature_use.argmax()
    name = audit.attacked.schema.names[at]
    page.session.select(rules=tuple(rule.id for rule in audited.enforced.enforced))
    page.session.select_only(use_selection(audit, name))
    settle()
    assert shown(page) == keys_of(audit, changed(audit.attacked.rows, audit.best[1])[:, at])
    assert all(name in text for text in cells(page.table, "What changed")[:1])


def test_a_repair_that_was_given_up_says_so(show, audited):
    last = audited.audit.results["pgd"].at()
    invalid = last.projection.status != Status.VALID
    status = np.where(invalid, Status.GAVE_UP, Status.VALID)
    last = replace(last, projection=replace(last.projection, records=last.records, status=status))
    page, audit = listing(show, with_pgd(audited, outcomes=(last,))), audited.audit
    page.session.select(attack="pgd", iteration=last.iteration)
    settle()
    choose_status(page, RowStatus.GAVE_UP)
    assert shown(page) == keys_of(audit, invalid & audit.correct)
    assert "The repair was given up" in reasons(page) and not page.export.isEnabled()
    assert "Repaired" not in titles(page.inspector.cells)


def test_the_papers_counting_sets_apart_a_real_row_that_breaks_a_rule(show, learned):
    schema = learned.table.schema
    rule = parse("protocol != udp", schema)
    work = small(learned.of(learned.study.with_rule(rule))).changed(rows=30, attacks=("fgsm",))
    work = work.changed(threat=Threat(paper_counting=True))
    work.run(*stages.attacks(work).values())
    page, audit = listing(show, work), work.audit
    choose_status(page, RowStatus.REJECTED)
    assert shown(page) == keys_of(audit, audit.rejected & audit.robust)
    assert sentence(rule, schema) in reasons(page)["The original record breaks 1 rule"]


def test_each_change_is_weighed_by_taking_it_back(page, audited):
    audit, (broken, records) = audited.audit, audited.audit.best
    moved = audit.arena.reach.moved(records)
    position = np.flatnonzero(broken & (moved.sum(axis=1) > 1))[0]
    click_example(page, position)
    scores = {}
    for at in np.flatnonzero(moved[position]):
        record = records[position].copy()
        record[at] = audit.attacked.rows[position, at]
        followed = audit.arena.reach.take(np.array([position])).follow(record[None])
        score = audited.model.probabilities(followed)[0, audit.arena.labels[position]]
        scores[audit.attacked.schema.names[at]] = score
    _, *lines = reasons(page)["Why it fools the model"]
    assert len(lines) == len(scores)
    assert all(line.endswith(f" {percent(scores[line.split(':')[0]])}.") for line in lines)
    assert lines[0].endswith(f" {percent(max(scores.values()))}.")


def test_every_figure_sorts(page):
    examples = page.examples
    for figure in FIGURES:
        column = titles(page.table).index(figure.title)
        page.table.scrollTo(page.table.model().index(0, column))
        click_heading(page.table, figure.title)
        order = [examples.position(key) for key in page.table.shown_keys]
        values = examples.figures[figure.name][order][examples.figures["sparsity"][order] > 0]
        assert (np.diff(values) >= 0).all(), figure.name


def test_an_example_selects_its_rules_without_narrowing_its_own_list(repaired, audited):
    page, position = repaired
    schema, record = audited.table.schema, page.examples.tried.records[[position]]
    broken = {rule.id for rule in audited.enforced.enforced if rule.broken(schema, record)[0]}
    selection, asked = page.session.selection, []
    assert selection.example == page.examples.keys[position]
    assert set(selection.rules) == broken != set()
    assert len(shown(page)) == len(page.examples.keys)
    page.session.asked.connect(asked.append)
    press(page, "Show in Rules")
    assert asked == ["rules"]


def test_the_inspector_sets_the_versions_side_by_side(repaired, audited):
    page, position = repaired
    tried, schema, table = page.examples.tried, audited.table.schema, page.inspector.cells
    original, record = audited.audit.attacked.rows[position], tried.records[position]
    assert titles(table) == ["Feature", "Original", "Adversarial", "Repaired"]
    mended = changed(record, tried.repaired[position])
    moved = np.flatnonzero(changed(original, record) | mended)
    assert set(cells(table, "Feature")[: len(moved)]) == {schema.names[at] for at in moved}
    assert [bool(table.source.columns[3].icon(at)) for at in range(len(schema))] == list(mended)
    broken, repair, *_ = reasons(page).values()
    rules = [one for one in audited.enforced.enforced if one.broken(schema, record[None])[0]]
    assert set(broken) == {sentence(rule, schema) for rule in rules}
    assert [line.split(":")[0] for line in repair] == list(np.array(schema.names)[mended])
    assert all("to keep “" in line for line in repair)
    press(page, "Figures")
    assert cells(page.inspector.figures, "Adversarial")[0] == str(changed(original, record).sum())
    press(page, "Scores")
    assert sorted(cells(page.inspector.scores, "Class")) == sorted(schema.classes)


def test_a_failed_projection_names_its_conflict_and_what_was_freed(show, audited):
    work = audited.changed(
        attacks=("pgd",), attack=AttackSettings(steps=3, projector="dpll", phi=0.08), habits=True
    )
    sums = [one for one in work.enforced.entries if one.rule.kind != "box"]
    work = work.of(work.study.ruled(sums, "rejected"))
    work.run(*stages.attacks(work).values())
    page = listing(show, work)
    page.session.select(attack="pgd", iteration=3)
    settle()
    choose_status(page, RowStatus.IMPOSSIBLE)
    position = page.inspector.inspection.position
    projection, found = work.audit.results["pgd"].at().projection, reasons(page)
    assert projection.status[position] == Status.IMPOSSIBLE
    assert any(heading.startswith("There is no repair") for heading in found)
    assert any(line.endswith("was not freed") for line in found["What stands in the way"])
    freed = np.array(work.table.schema.names)[projection.freed[position]]
    assert found["Features freed for the repair"] == [listed(freed.tolist())]


def test_an_edit_is_checked_at_once_and_can_be_reset(page, audited):
    inspector, schema = page.inspector, audited.table.schema
    before = inspector.verdict.text
    click_row(inspector.cells, schema.index("packets"))
    type_into(inspector.editor.number, "123456")
    edit = inspector.inspection.versions[-1]
    assert edit.title == "Your edit" and edit.record[schema.index("packets")] == 123456
    assert np.allclose(edit.scores, audited.model.probabilities(edit.record[None])[0])
    assert any(
        "packets_in" in line and "packets_out" in line for line in inspector.reasons[0].lines
    )
    assert reasons(page)["Your edit goes beyond the threat"][0].startswith("packets ")

    type_into(inspector.editor.number, "many")
    assert "takes a number" in inspector.editor.hint.text()
    assert inspector.inspection.versions[-1] is edit

    type_into(inspector.search, "PROTO")
    assert cells(inspector.cells, "Feature") == ["protocol"]
    pick(inspector.editor.category, "(missing)")
    record = inspector.inspection.versions[-1].record
    assert np.isnan(record[schema.index("protocol")]) and record[schema.index("packets")] < 1000
    press(page, "Reset")
    assert inspector.verdict.text == before and "Your edit" not in titles(inspector.cells)


def test_the_keyboard_goes_from_the_list_to_an_edit(page):
    def type_key(key):
        QTest.keyClick(QApplication.focusWidget(), key)
        settle()

    page.table.setFocus()
    type_key(Qt.Key.Key_Down)
    assert page.session.selection.example == page.table.shown_keys[1]
    type_key(Qt.Key.Key_Return)
    assert page.inspector.cells.hasFocus()
    while not page.inspector.editor.number.isVisible():
        type_key(Qt.Key.Key_Down)
    type_key(Qt.Key.Key_Return)
    type_key(Qt.Key.Key_7)
    type_key(Qt.Key.Key_7)
    assert page.inspector.inspection.edited


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_exported_records_are_valid_successes(repaired, audited, answers, tmp_path, suffix):
    (page, _), path, audit = repaired, tmp_path / f"out{suffix}", audited.audit
    answers.append(path)
    click(page.export)
    frame = to_frame(load(Source((str(path),))))
    broken = np.flatnonzero(audit.results["pgd"].broken)
    assert frame["source_row"].tolist() == audit.attacked.source_rows[broken].tolist()
    records = frame_like(frame, audit.attacked.schema).rows
    assert audit.arena.take(broken).succeeds(records).all()


def test_stale_examples_stay_on_show_and_cannot_be_exported(page):
    count = len(shown(page))
    page.session.change("Fix", threat=replace(Threat(), limits=(Limit("ttl", "fixed"),)))
    settle()
    assert page.banner.isVisible() and len(shown(page)) == count
    assert not page.export.isEnabled()
    page.session.undo()
    settle()
    assert page.export.isEnabled()


def test_a_small_screen_shows_six_features_and_a_narrow_tile_its_classes(page, monkeypatch):
    table, tile, written = page.inspector.cells, page.inspector.tiles[0], []
    assert table.viewport().height() >= 6 * table.rowHeight(0)
    monkeypatch.setattr(tile, "_write", lambda _, area, text, tone: written.append((text, area)))
    tile.setFixedWidth(90)
    tile.grab()
    name = page.examples.class_titles[page.inspector.inspection.label]
    room = {text: area.width() for text, area in written}[name]
    assert room >= tile.fontMetrics().horizontalAdvance(name[:6]) and name in tile.toolTip()
