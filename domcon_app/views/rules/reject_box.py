"""The reject box: real rows, rules and attacks on a grid of two features."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from domcon_app.common.wording import counted
from domcon_app.theory.language import literal_text
from domcon_app.theory.learners.valiant import rejected_cells
from domcon_app.theory.premise import split_box, tidy
from domcon_app.theory.rule import Box, Literal, Rule
from domcon_app.theory.sides import intersection, nothing
from domcon_app.theory.theory import Entry
from domcon_app.views.rules.box_axes import BoxAxis, box_axis
from domcon_app.views.rules.context import RuleContext
from domcon_app.views.rules.moves import attack_moves
from domcon_app.views.selection import Rows, Selection

Cell = tuple[int, int]
KS = (1, 2, 3)
NAMED_RULES = 4
# Rows are placed in blocks that stay in the processor's cache.
BLOCK = 1 << 16


@dataclass(frozen=True)
class Framing:
    """What is looked at: two features, and the rule whose other sides make the slice."""

    x: str
    y: str
    lead: Rule | None = None

    @classmethod
    def of(cls, context: RuleContext, rule: Rule | None, features: Sequence[str] = ()) -> "Framing":
        """A rule's "then" goes across and its "if" upwards. With no rule, `features` are shown."""
        names = list(rule.features if rule else features or context.names[:1])
        if isinstance(rule, Box) and len(names) > 1:
            premise, then = split_box(rule, context.theory.schema)
            names = [then.feature, *(side.feature for side in premise)]
            # Long lists of names read best down the side.
            names[:2] = sorted(names[:2], key=lambda name: len(context.schema[name].values))
        elif len(names) == 1:
            names.append(_partner(context, names[0]))
            if len(context.schema[names[0]].values) > len(context.schema[names[1]].values):
                names.reverse()
        return cls(names[0], names[1], rule)

    def turned(self, x: str, y: str) -> "Framing":
        """With other axes. The rule stays while one of them is its own."""
        stays = isinstance(self.lead, Box) and bool({x, y} & set(self.lead.features))
        return Framing(x, y, self.lead if stays else None)

    @cached_property
    def sides(self) -> dict[str, Literal]:
        return _sides(self.lead) if isinstance(self.lead, Box) else {}

    @cached_property
    def slice(self) -> dict[str, Literal]:
        return {name: side for name, side in self.sides.items() if name not in (self.x, self.y)}


def _partner(context: RuleContext, name: str) -> str:
    """The feature that shares most rules with this one."""
    rules = (rule.features for rule in context.theory.enforced if name in rule.features)
    shared = Counter(other for features in rules for other in features)
    varied = (
        other for other in context.names if other != name and not context.schema[other].constant
    )
    return max(varied, key=shared.__getitem__, default=name)


def _sides(box: Box) -> dict[str, Literal]:
    return {side.feature: side for side in box.literals}


@dataclass(frozen=True, eq=False)
class BoxScene:
    """Arrays of cells are [x, y]."""

    context: RuleContext
    framing: Framing
    x: BoxAxis
    y: BoxAxis
    places: np.ndarray
    """[real row]: its cell as one number; past the last cell if it is not in the slice."""
    counts: np.ndarray
    boxes: tuple[tuple[Entry, np.ndarray], ...]
    """Each rule that cuts through the slice, with the share of each cell that it forbids."""
    attacks: Counter[tuple[Cell, Cell | None]]
    """How many attacked rows lie in a cell and are projected to another, or to none."""
    example: tuple[Cell | None, ...]
    """The cells of the selected example: original, attacked and projected."""

    def forbidden(self, ids: Sequence[str] | None = None) -> np.ndarray:
        """The cells that lie wholly in a box of these rules; by default, of the enforced ones."""
        mask = np.zeros(self.counts.shape, dtype=bool)
        for entry, share in self.boxes:
            if entry.enforced if ids is None else entry.rule.id in ids:
                mask |= share == 1
        return mask

    @cached_property
    def least_k(self) -> np.ndarray:
        """The least k at which Valiant's learner, given the training rows, rejects a cell; or 0."""
        least = np.zeros(self.counts.shape, dtype=int)
        table, size, places = self.context.table, self.counts.size, self.places
        if table is not None and table.is_test is not None:
            places = places[~table.is_test]
        counts = np.bincount(places, minlength=size + 1)[:size].reshape(least.shape)
        for k in reversed(KS) if counts.any() else ():
            least[rejected_cells(counts, k)] = k
        return least

    @property
    def slice_text(self) -> str:
        schema = self.context.theory.schema
        sides = [literal_text(side, schema) for side in self.framing.slice.values()]
        sides = [f"({text})" if sides[1:] and " or " in text else text for text in sides]
        return f"Slice: only rows where {' and '.join(sides)}" if sides else ""

    def rules_at(self, cell: Cell) -> list[Entry]:
        return [entry for entry, share in self.boxes if share[cell] > 0]

    def rows_at(self, cell: Cell) -> Rows:
        if self.context.table is None or not self.counts[cell]:
            return Rows()
        (across, up), x, y = cell, self.x, self.y
        about = f"with {x.feature.name} {x.labels[across]} and {y.feature.name} {y.labels[up]}"
        return Rows.of(self.context.table, self.places == across * len(y) + up, about)

    def describe(self, cell: Cell) -> str:
        lines = [self.x.describe(cell[0]), self.y.describe(cell[1])]
        if self.context.table is not None:
            lines.append(counted(int(self.counts[cell]), "real row"))
        if attacks := sum(count for (start, _), count in self.attacks.items() if start == cell):
            lines.append(counted(attacks, "attacked row"))
        touching = [(entry, share[cell]) for entry, share in self.boxes if share[cell] > 0]
        for entry, share in touching[:NAMED_RULES]:
            verb = "Forbidden" if share == 1 else "Partly forbidden"
            off = "" if entry.enforced else " (off)"
            lines.append(f"{verb} by{off}: {self.context.wording.sentence(entry.rule)}")
        if len(touching) > NAMED_RULES:
            lines.append(f"and by {len(touching) - NAMED_RULES:,} more")
        return "\n".join(lines)

    def rule_over(self, one: Cell, other: Cell) -> Box | None:
        """The rule that forbids the cells between two corners, within the slice."""
        across, up = map(sorted, zip(one, other, strict=True))
        x, y = self.x.side(*across), self.y.side(*up)
        if self.framing.x == self.framing.y and x and y:
            x, y = intersection(x, y), None
        sides = (*(side for side in (x, y) if side is not None), *self.framing.slice.values())
        schema = self.context.theory.schema
        empty = any(side == nothing(schema[side.feature]) for side in sides)
        return None if empty or not sides else tidy(Box(sides), schema)


def box_scene(
    context: RuleContext, framing: Framing, selection: Selection, most: tuple[int, int]
) -> BoxScene:
    """`most` is how many cells there is room for, across and upwards."""
    schema, lead, cut = context.schema, framing.lead, framing.slice
    rows = np.empty((0, len(schema))) if context.table is None else context.table.rows
    entries = [entry for entry in context.theory.entries if _cuts_through(entry.rule, framing)]
    sides = [_sides(entry.rule) for entry in entries if isinstance(entry.rule, Box)]
    drawn = [lead] if isinstance(lead, Box) else [e.rule for e in entries if e.enforced]
    moves, path = attack_moves(context, drawn, selection), context.example_rows
    marked = np.concatenate([moves.attacked, moves.projected[moves.repaired], path])

    def axis_of(name: str, room: int) -> BoxAxis:
        at = schema.index(name)
        feature = replace(schema[name], edges=context.theory.schema[name].edges)
        own = [one[name] for one in sides if name in one]
        alone = len(framing.sides) == 1
        values = np.unique(marked[:, at])
        return box_axis(feature, rows[:, at], framing.sides.get(name), own, values, room, alone)

    x, y = axis_of(framing.x, most[0]), axis_of(framing.y, most[1])

    def cells(records: np.ndarray) -> list[np.ndarray]:
        return [axis.cells(records[:, schema.index(axis.feature.name)]) for axis in (x, y)]

    def listed(records: np.ndarray) -> list[Cell | None]:
        pairs = np.column_stack(cells(records)).tolist()
        return [(across, up) if min(across, up) >= 0 else None for across, up in pairs]

    size = len(x) * len(y)
    places, counts = np.empty(len(rows), dtype=np.int32), np.zeros(size + 1, dtype=int)
    for start in range(0, len(rows), BLOCK):
        block = slice(start, start + BLOCK)
        across, up = cells(rows[block])
        shown = (across >= 0) & (up >= 0) & Box(tuple(cut.values())).broken(schema, rows[block])
        places[block] = np.where(shown, across * np.int32(len(y)) + up, size)
        counts += np.bincount(places[block], minlength=size + 1)
    grid = counts[:size].reshape(len(x), len(y))
    boxes = tuple(
        (entry, np.outer(x.share(own.get(framing.x)), y.share(own.get(framing.y))))
        for entry, own in zip(entries, sides, strict=True)
    )
    routes = zip(listed(moves.attacked), listed(moves.projected), moves.repaired, strict=True)
    attacks = Counter(
        (start, end if repaired and end != start else None)
        for start, end, repaired in routes
        if start is not None
    )
    steps = tuple(listed(path))
    return BoxScene(context, framing, x, y, places, grid, boxes, attacks, steps)


def _cuts_through(rule: Rule, framing: Framing) -> bool:
    """It forbids the same cells everywhere in the slice."""
    axes, cut = (framing.x, framing.y), framing.slice
    if not isinstance(rule, Box) or not (axes[0] in rule.features or axes[1] in rule.features):
        return False
    return all(
        side.feature in axes
        or (side.feature in cut and intersection(side, cut[side.feature]) == cut[side.feature])
        for side in rule.literals
    )
