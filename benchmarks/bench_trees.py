"""Proofs of boosted trees: rows decided under learned laws, and the time beside other methods."""

import os
import resource
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import highspy
import numpy as np
import veritas
import xgboost
from scipy import sparse

from benchmarks.measure import Figure
from domcon_app.adversary.arena import Arena
from domcon_app.adversary.proof import prove
from domcon_app.adversary.results import Proof, ProofStatus
from domcon_app.adversary.threat import Threat
from domcon_app.data.schema import Schema
from domcon_app.data.source import ReadOptions, Source
from domcon_app.models.encoding import Encoding
from domcon_app.models.user_objects import wrap
from domcon_app.study import stages
from domcon_app.study.opening import open_table
from domcon_app.study.settings import Study
from domcon_app.study.workspace import Workspace
from domcon_app.theory.theory import Theory

ROWS, COMPARED_ROWS, TRAINING_ROWS = 1000, 200, 20_000
# Counted work, so that a busy machine gives the same rows. Its CPU time is checked apart.
WORK, SECONDS = 40.0, 60.0
# What Veritas and the plain programme may spend on one row.
ROW_SECONDS = 0.5
LABELS = {"unsw-nb15": "label", "credit-risk": "loan_status", "page-blocks": "class"}
TABLES = ("phishing", "adult", "url", "unsw-nb15", "credit-risk", "nsl-kdd")
NUMBERS_ONLY = Threat(share=0.05, max_categories=0)


def run() -> Iterator[Figure]:
    yield from large()
    for name in ("phishing", "adult", "credit-risk"):
        yield from beside_others(name)
    for name in TABLES:
        yield from with_laws(name)


def with_laws(name: str) -> Iterator[Figure]:
    work = opened(name)
    work.run(stages.LEARNED)
    arena = boosted(work, 200, 6, Threat(), ROWS, work.enforced)[0]
    first, quick = _timed_proof(arena)
    proof, seconds = _timed_proof(arena, earlier=first, work=WORK)
    detail = f"{len(arena.grid.rules)} rules; {_counts(proof)}"
    yield Figure(f"{name}: share decided by default", _decided(first), detail=f"{quick:.1f} s")
    yield Figure(f"{name}: share of rows decided", _decided(proof), at_least=0.99, detail=detail)
    yield Figure(f"{name}: seconds of CPU for that", quick + seconds, at_most=SECONDS)


def beside_others(name: str) -> Iterator[Figure]:
    arena, booster = boosted(opened(name), 200, 6, NUMBERS_ONLY, COMPARED_ROWS)
    proof, ours = _timed_proof(arena, work=WORK)
    for other, method, most in (("Veritas", by_veritas, 2), ("the plain programme", plainly, 1)):
        status, theirs = method(arena, booster, ROW_SECONDS)
        yield Figure(
            f"{name}, no rules: time against {other}",
            ours / theirs,
            at_most=most,
            detail=f"{ours:.2f} s for {_decided(proof):.1%} of the rows, against {theirs:.2f} s "
            f"for {(status != ProofStatus.UNDECIDED).mean():.1%}",
        )
        clashes = (proof.status + status == ProofStatus.BROKEN + ProofStatus.PROVEN).sum()
        yield Figure(f"{name}: rows that {other} decides otherwise", int(clashes), at_most=0)


def large() -> Iterator[Figure]:
    arena, booster = boosted(opened("adult"), 1000, 8, NUMBERS_ONLY, ROWS)
    proof, ours = _timed_proof(arena, work=10.0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    yield Figure("1,000 trees: GB", peak * (1 if sys.platform == "darwin" else 1024) / 1e9, 2)
    status, theirs = by_veritas(arena, booster, ROW_SECONDS, ours)
    yield Figure(
        "1,000 trees of depth 8: share of rows decided",
        _decided(proof),
        at_least=float((status != ProofStatus.UNDECIDED).mean()),
        detail=f"in {ours:.1f} s; the bound is Veritas's share in {theirs:.1f} s",
    )


def opened(name: str) -> Workspace:
    source = Source((name,))
    if name in LABELS:
        path = Path(os.environ["DOMCON_DATA"], "laws", f"{name}.csv.gz")
        roles = (("attack_cat", "ignored"),) if name == "unsw-nb15" else ()
        source = Source((str(path),), options=ReadOptions(label=LABELS[name], roles=roles))
    return open_table(Workspace().of(Study()), source)


def boosted(
    work: Workspace, trees: int, depth: int, threat: Threat, rows: int, theory: Theory | None = None
) -> tuple[Arena, xgboost.XGBClassifier]:
    """XGBoost on real numbers and one-hot categories, opened as a user's model is."""
    table, rng = work.result(stages.TABLE), np.random.default_rng(0)
    train = table.train.take(rng.permutation(len(table.train))[:TRAINING_ROWS])
    attacked = table.test.take(rng.permutation(len(table.test))[:rows])
    booster = xgboost.XGBClassifier(
        n_estimators=trees, max_depth=depth, learning_rate=0.1, n_jobs=1
    )
    booster.fit(_inputs(train.schema, train.rows), train.labels)
    model = wrap(booster, train)
    assert model.ensemble is not None
    return Arena.of(model, theory or Theory(table.schema, ()), threat, train, attacked), booster


def by_veritas(
    arena: Arena, booster: xgboost.XGBClassifier, row_seconds: float, seconds: float = np.inf
) -> tuple[np.ndarray, float]:
    """With the settings of its own robustness search. Reading the model is not timed."""
    rising = veritas.get_addtree(booster, silent=True)
    trees, start = (rising, rising.negate_leaf_values()), time.process_time()
    status = np.full(len(arena), ProofStatus.UNDECIDED)
    for row, (low, high) in enumerate(zip(*_boxes(arena), strict=True)):
        if time.process_time() - start > seconds:
            break
        config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
        config.ignore_state_when_worse_than, config.stop_when_num_solutions_exceeds = 0.0, 1
        config.max_focal_size, config.focal_eps = 1000, 0.2
        box = list(map(veritas.Interval, low.tolist(), np.nextafter(high, np.inf).tolist()))
        search, begun = config.get_search(trees[arena.labels[row]], box), time.process_time()
        while search.num_open() and not search.num_solutions():
            search.steps(20)
            if time.process_time() - begun > row_seconds:
                break
        if search.num_solutions() or not search.num_open():
            status[row] = ProofStatus.BROKEN if search.num_solutions() else ProofStatus.PROVEN
    return status, time.process_time() - start


def plainly(
    arena: Arena, booster: xgboost.XGBClassifier, row_seconds: float
) -> tuple[np.ndarray, float]:
    """Kantchelian's programme on HiGHS, over the leaves within reach. Only solving is timed."""
    trees = veritas.get_addtree(booster, silent=True)
    status, seconds = np.full(len(arena), ProofStatus.UNDECIDED), 0.0
    for row, (low, high) in enumerate(zip(*_boxes(arena), strict=True)):
        box = list(map(veritas.Interval, low.tolist(), np.nextafter(high, np.inf).tolist()))
        highs = _programme(trees.prune(box), 1.0 - 2 * arena.labels[row])
        highs.setOptionValue("time_limit", 10 * row_seconds)
        start = time.process_time()
        highs.run()
        seconds += time.process_time() - start
        if highs.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
            status[row] = ProofStatus.PROVEN
        elif highs.getInfo().primal_solution_status == highspy.kSolutionStatusFeasible:
            status[row] = ProofStatus.BROKEN
    return status, seconds


def _programme(trees: veritas.AddTree, sign: float) -> highspy.Highs:
    columns: dict[tuple, int] = {}
    rows: list[tuple[dict[int, float], float, float]] = []
    lead: dict[int, float] = {}

    def leaves(number: int, node: int) -> dict[int, float]:
        tree = trees[number]
        if tree.is_leaf(node):
            leaf = columns.setdefault(("leaf", number, node), len(columns))
            lead[leaf] = sign * tree.get_leaf_value(node, 0)
            return {leaf: 1.0}
        split = tree.get_split(node)
        below = columns.setdefault(("split", split.feat_id, split.split_value), len(columns))
        left, right = leaves(number, tree.left(node)), leaves(number, tree.right(node))
        rows.extend([(left | {below: -1.0}, -np.inf, 0), (right | {below: 1.0}, -np.inf, 1)])
        return left | right

    for number in range(len(trees)):
        rows.append((leaves(number, trees[number].root()), 1, 1))
    splits = sorted(key for key in columns if key[0] == "split")
    for one, after in pairwise(splits):
        if one[1] == after[1]:
            rows.append(({columns[one]: 1.0, columns[after]: -1.0}, -np.inf, 0))
    rows.append((lead, -sign * trees.get_base_score(0), np.inf))
    terms, lows, highs = zip(*rows, strict=True)
    starts = np.cumsum([0, *map(len, terms)])
    entries = [w for row in terms for w in row.values()], [v for row in terms for v in row]
    matrix = sparse.csr_array((*entries, starts))
    solver = highspy.Highs()
    solver.silent()
    solver.setOptionValue("mip_max_improving_sols", 1)
    solver.addVars(len(columns), np.zeros(len(columns)), np.ones(len(columns)))
    solver.changeColsCost(len(lead), np.array(list(lead)), -np.array(list(lead.values())))
    binaries = np.array([columns[key] for key in splits], dtype=np.int32)
    solver.changeColsIntegrality(len(binaries), binaries, np.ones(len(binaries), dtype=np.uint8))
    ends = np.array(lows, dtype=float), np.array(highs, dtype=float)
    solver.addRows(len(rows), *ends, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data)
    return solver


def _inputs(schema: Schema, rows: np.ndarray) -> np.ndarray:
    zeros = np.zeros(len(schema))
    typical = np.array([feature.typical for feature in schema.features])
    return Encoding(schema, zeros, zeros + 1, typical).encode(rows).astype(np.float32)


def _boxes(arena: Arena) -> list[np.ndarray]:
    reach, numeric = arena.reach, ~arena.schema.categorical
    ends = (np.where(numeric, end, reach.origin) for end in (reach.low, reach.high))
    return [_inputs(arena.schema, end) for end in ends]


def _timed_proof(arena: Arena, **options: object) -> tuple[Proof, float]:
    start = time.process_time()
    return prove(replace(arena), **options), time.process_time() - start


def _decided(proof: Proof) -> float:
    return 1 - proof.count(ProofStatus.UNDECIDED) / len(proof.status)


def _counts(proof: Proof) -> str:
    return "{} broken, {} proven, {} undecided".format(*map(proof.count, ProofStatus))
