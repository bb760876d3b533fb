from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from domcon_app.adversary.threat import Threat
from domcon_app.common.errors import Cancelled
from domcon_app.data.frames import concat
from domcon_app.data.load import load
from domcon_app.data.source import ReadOptions
from domcon_app.models.model import ModelSettings
from domcon_app.study import opening, stages, tables
from domcon_app.study.results import Watcher
from domcon_app.study.rule_impact import RuleBreaches, stopping_rules
from domcon_app.study.runs import differences
from domcon_app.study.workspace import Workspace
from domcon_app.theory.language import parse
from domcon_app.theory.learners import learn


def stages_run(work, *names):
    finished = []
    work.run(*map(stages.named, names), watcher=Watcher(finished=finished.append))
    return [stage.name for stage in finished]


def test_only_what_hangs_on_a_change_is_made_again(audited):
    assert stages_run(audited, "audit") == []
    wider = audited.changed(threat=Threat(share=0.2), attacks=("pgd",))
    assert wider.audit is None
    assert stages_run(wider, "audit") == ["attack:pgd", "with_habits"]


def test_a_verdict_outdates_the_audit_a_note_does_not_and_undo_brings_it_back(audited):
    audited.remember()
    entry = audited.theory.entries[0]
    noted = audited.of(audited.study.ruled([entry], note="as in RFC 793"))
    assert noted.audit is audited.audit
    assert audited.of(noted.study.ruled([entry], "accepted")).audit is audited.audit
    rejected = audited.of(noted.study.ruled([entry], "rejected"))
    assert rejected.audit is None
    assert rejected.latest(stages.AUDIT).audit is audited.audit
    assert rejected.of(audited.study).audit is audited.audit


def test_a_long_session_pushes_out_neither_the_current_results_nor_those_on_show(work):
    work = work.changed(attacks=("fgsm",))
    work.run(stages.AUDIT)
    work.remember()
    now = work.changed(threat=Threat(share=0.2), model=ModelSettings("svm"))
    now.run(stages.MODEL)
    now.remember()
    for stage in map(
        stages.named, ("table", "learned", "model", "accuracy", "attack:fgsm", "audit")
    ):
        for number in range(2 * stage.kept):
            work.cache.put(stage.name, str(number), number, stage.kept)
        assert work.cache.get(stage.name, "0") is None
    assert now.model is not None
    assert now.latest(stages.AUDIT).model is not None


def test_a_comparison_hangs_on_the_settings_of_the_models_that_it_trains(work):
    own = work.changed(model_fingerprint="of a file")
    wider = own.changed(model=replace(own.study.model, hidden=(128,)))
    assert wider.key(stages.MODEL) == own.key(stages.MODEL)
    assert wider.key(stages.COMPARISON) != own.key(stages.COMPARISON)


def test_a_given_theory_names_the_label_of_the_table_opened_under_it(work):
    source = work.study.source
    options = ReadOptions(label="protocol", features=("ttl", "service"))
    theory = learn(load(replace(source, options=options)), work.study.learning)
    opened = opening.open_table(opening.with_theory(Workspace(), theory), source)
    assert opened.table.schema.label == "protocol"


def test_a_cancelled_run_keeps_its_finished_stages(work):
    def stop(done, message):
        if message.startswith("Attacking"):
            raise Cancelled

    with pytest.raises(Cancelled):
        work.run(stages.AUDIT, watcher=Watcher(stop))
    assert work.theory is not None
    assert work.model is not None
    assert work.audit is None


def test_progress_never_goes_back(work):
    work = work.changed(rows=3)
    shares = []
    work.run(stages.AUDIT, watcher=Watcher(lambda done, message: shares.append(done)))
    assert np.diff(shares).min() > -1e-9
    assert 0.8 < shares[-1] <= 1


def test_verdicts_survive_learning_on_other_bins(work):
    work.run(stages.LEARNED)
    entry = next(entry for entry in work.theory.entries if len(entry.rule.features) > 1)
    written = parse("if flag = REJ then ttl <= 300", work.theory.schema)
    study = work.study.ruled([entry], "rejected", "a quirk").with_rule(written)
    again = work.of(replace(study, learning=replace(study.learning, method="valiant")))
    again.run(stages.LEARNED)
    assert again.theory.by_id[entry.rule.id].note == "a quirk"
    assert entry.rule not in again.theory.enforced
    assert written in again.theory.enforced


@pytest.mark.parametrize("method", ["rules", "valiant"])
def test_absorbing_and_retracting_equal_learning_afresh_on_the_same_bins(work, method):
    work = work.changed(learning=replace(work.study.learning, method=method))
    work.run(stages.LEARNED)
    table, before = work.table, work.theory
    old = np.flatnonzero(~table.is_test)[:200]
    moved = opening.retract(opening.absorb(work, table.test), old)
    moved.run(stages.LEARNED)

    edges = tuple((f.name, f.edges) for f in before.schema.features if not f.categorical)
    settings = replace(before.provenance.settings, edges=edges)
    afresh = learn(concat(table.train.take(np.arange(200, len(table.train))), table.test), settings)
    assert set(moved.theory.enforced) == set(afresh.enforced) != set(before.enforced)
    assert moved.theory.check(table.test).valid.all()


def test_the_attacked_sample_keeps_each_class_in_proportion(work):
    table = work.table
    sample = tables.attack_sample(table, Threat(), 100, seed=0)
    assert table.is_test[sample].all()
    wanted = np.bincount(table.test.labels) * 100 / len(table.test)
    assert np.abs(np.bincount(table.labels[sample]) - wanted).max() <= 1
    floods = tables.attack_sample(table, Threat(source_class="flood"), None, seed=0)
    assert {table.schema.classes[label] for label in table.labels[floods]} == {"flood"}


def test_a_rule_alone_blocks_what_rejecting_it_lets_in(audited):
    breaches = RuleBreaches(audited.theory, audited.table, audited.audit)
    before = breaches.impact(audited.theory)
    first = stopping_rules(audited.theory, breaches)[0][0]
    theory = audited.of(audited.study.ruled([first], "rejected")).theory
    after = breaches.impact(theory)
    assert before.attacks_blocked - after.attacks_blocked == before.attacks_alone[first.rule.id] > 0
    valid = theory.grid(breaches.attacks.schema).valid(breaches.attacks.rows)
    assert after.attacks_blocked == (~valid).sum()
    assert after.rows_rejected == len(theory.check(audited.table).rejected)


def test_class_ladders_add_up_to_the_whole(audited):
    audit = audited.audit
    parts = [audit.class_ladder(name) for name in audit.attacked.schema.classes]
    for whole, *rungs in zip(audit.ladder, *parts, strict=True):
        assert whole.holds.sum() == sum(rung.holds.sum() for rung in rungs)
        assert whole.interval[0] <= whole.share <= whole.interval[1]


def test_the_sweep_passes_through_the_headline(audited):
    audit = audited.audit
    (at_one,) = audit.sweep.accuracy[audit.sweep.scales == 1]
    assert at_one == audit.robust.mean()


def test_an_attack_that_moved_nothing_says_so(work):
    work = work.changed(threat=Threat(max_features=0), attacks=("pgd",))
    work.run(stages.AUDIT)
    assert "The attack pgd moved no row." in work.audit.notices


def test_examples_carry_the_identifiers_of_the_file_as_it_was_last_read(work, tmp_path):
    rows, source = pd.read_csv(tmp_path / "flows.csv"), work.study.source
    for prefix in ("old", "new"):
        rows.assign(flow_id=[f"{prefix}-{row}" for row in rows.index]).to_csv(
            *source.files, index=False
        )
        work = opening.open_table(work.changed(attacks=("pgd",), keep=("flow_id",)), source)
        work.run(stages.AUDIT)
        assert set(work.audit.adversarial()["flow_id"].str[:3]) == {prefix}


def test_each_finished_audit_is_listed_once_and_undo_keeps_the_order(work):
    first = work.changed(attacks=("fgsm",))
    second = first.changed(threat=Threat(share=0.3))
    for one in (first, second, first):
        one.run(stages.AUDIT)
        one.remember()
    assert len(work.runs) == 2
    assert differences(*work.runs) == ("in the threat, share is 0.3 (was the default)",)


def test_an_absurd_formula_does_not_take_a_learned_ones_place(work):
    work.run(stages.LEARNED)
    schema = work.theory.schema
    learned = work.theory.grid(schema).derived.formulas
    name, (source, *_) = learned[0].defines, learned[0].inputs
    for text in (f"{name} = -1 - abs({source})", f"{source} = -1 - abs({name})"):
        theory = work.of(work.study.with_rule(parse(text, schema))).theory
        assert theory.grid(schema).derived.formulas == learned
