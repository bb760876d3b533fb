"""One region of one row as a mixed-integer programme: the model, the rules and the threat."""

import math
from contextlib import suppress

import numpy as np

from domcon_app.adversary.proof.bounds import Formulation
from domcon_app.adversary.proof.formulas import RowDefinition, applies, enclosure
from domcon_app.adversary.proof.narrowing import Narrower
from domcon_app.adversary.proof.regions import SUM_MARGIN, Regions, rounded_down, rounded_up
from domcon_app.theory.rule import Formula
from domcon_app.theory.solve.milp import RecordProgram
from domcon_app.theory.solve.relaxation import Affine, NotEnclosed, relaxed, summed


class RegionProgram(RecordProgram):
    """The valid records of one region on which a rival class comes near enough to winning."""

    def __init__(
        self, narrower: Narrower, region: Regions, model: Formulation, rival: int, most_steps: int
    ) -> None:
        arena, self.row = narrower.arena, int(region.rows[0])
        self.region, self.origin, self.reach = region, region.origin[0], arena.reach
        grid, binds = arena.grid, ~arena.waived[self.row]
        decimals = [0] * len(grid.axes)
        for at, axis in enumerate(grid.axes):
            if not (axis.whole & binds[: len(grid.boxes)]).any():
                follows = region.follows[0, at]
                decimals[at] = region.space.decimals[at] if follows else axis.feature.decimals
        stretches = [
            self._stretches(at, axis.thresholds, model.cuts[at], 10.0 ** decimals[at])
            for at, axis in enumerate(grid.axes)
        ]
        super().__init__(grid, binds, stretches, decimals, np.nan_to_num(self.origin), most_steps)
        self.add_limits(self.reach, self.origin, ~region.follows[0])
        for definition in narrower.formulas.definitions:
            self._add_definition(definition)
        for number, rule in narrower.arithmetic:
            if isinstance(rule, Formula) and binds[number]:
                self._add_formula(rule)
        self._add_ties()
        # Any class that passes the row's own fools the model, but a goal must pass them all.
        others = [one for one in range(len(arena.schema.classes)) if one != rival]
        self.leads = model.add_leads(
            self, [arena.labels[self.row]] if arena.target is None else others
        )
        self.unit = max(min(lead.high for lead in self.leads), 0.0)
        (self.lead,) = self.add_variables(0.0, 1.0)
        """The least of the leads, as a share of `unit`."""
        for lead in self.leads:
            (lead - Affine.of(self, [self.lead], self.unit)).require(self, low=0.0)
        self.cost = Affine.fixed(0.0) if self.reach.max_cost is None else self._cost()
        self.cost.require(self, high=region.budget[0])

    def _cost(self) -> Affine:
        """At least the record's cost, and equal when minimised. Call it after all else is added."""
        schema, terms = self.grid.schema, []
        prices, blanks = self.region.space.costs, self.region.space.blank_costs
        for at in np.flatnonzero(~self.region.follows[0]).tolist():
            pieces, rest = self.pieces[at], self.rests[at]
            ways = np.abs(np.clip(rest, pieces.first, pieces.last) - rest)
            ways = np.nan_to_num(np.where(schema.categorical[at], ways > 0, ways))
            if not np.isnan(self.origin[at]):
                terms.append(Affine.of(self, pieces.at(math.nan), blanks[at]))
            way = Affine.of(self, pieces.picks, ways)
            if at in self.numbers and self.numbers[at].low < self.numbers[at].high:
                change = self.value(schema.names[at]) - rest
                far = Affine.of(self, self.add_variables(0.0, 1.0), max(-change.low, change.high))
                for least in (way, change, change * -1.0):
                    (far - least).require(self, low=0.0)
                way = far
            terms.append(way * prices[at])
        return summed(terms)

    def cut_off(self, values: np.ndarray) -> bool:
        """Forbid a solution's record and no other; False where numbers are too fine for that."""
        differences = []
        for position, pieces in enumerate(self.pieces):
            picked = np.argmax(values[pieces.picks])
            differences += np.delete(pieces.picks, picked).tolist()
            if pieces.first[picked] < pieces.last[picked]:
                number = self.numbers.get(position)
                if number is None or not number.stepped:
                    return False
                at, far = np.round(values[number.variable]), self.high[number.variable] + 1
                more, less = self.add_binaries(2)
                self.add_row([number.variable, more], [1.0, -(at + 1)], low=0.0)
                self.add_row([number.variable, less], [1.0, far - at], high=far - 1)
                differences += [more, less]
        self.add_row(differences, low=1.0)
        return True

    def _stretches(
        self, at: int, thresholds: np.ndarray, cuts: np.ndarray, steps_per_unit: float
    ) -> tuple[np.ndarray, np.ndarray]:
        region, own = self.region, self.origin[at]
        options = region.space.block(at)
        points = region.space.value[options][region.options[0, options]]
        low, high = region.low[0, at], region.high[0, at]
        if low >= high:
            return (np.append(points, low) if low == high else points,) * 2
        cuts = np.union1d(thresholds, cuts)
        cuts = cuts[(low < cuts) & (cuts <= high)]
        first = rounded_up(np.append(low, cuts), steps_per_unit)
        last = rounded_down(np.append(np.nextafter(cuts, -np.inf), high), steps_per_unit)
        first, last = first[first <= last], last[first <= last]
        apart = self.reach.max_features is not None or rounded_up(own, steps_per_unit) != own
        if low <= own <= high and apart and not ((first == own) & (last == own)).any():
            points = np.append(points, own)
        return np.append(first, points), np.append(last, points)

    def _add_definition(self, one: RowDefinition) -> None:
        """A derived feature is its formula, but for rounding, if that holds all over the region."""
        region, row, at = self.region, self.row, one.position
        if not one.applies(region)[1][0] or region.may_be_missing[0, at]:
            return
        scale, shift = one.scale[row], one.shift[row]
        ends = [sign * 10.0**-one.definition.decimals / 2 for sign in (-1, 1)]
        if region.may_stay[0, one.inputs].all() and one.met[row]:
            ends.append(self.origin[at] - scale * one.before[row] - shift)
        with suppress(NotEnclosed):
            worked = relaxed(self, one.expression, self.value) * scale + shift
            off = self.value(self.grid.schema.names[at]) - worked
            off.require(self, np.nanmin(ends), np.nanmax(ends))

    def _add_formula(self, formula: Formula) -> None:
        allowance = enclosure(self.region, formula.allowance)
        always = applies(self.region, formula.when, formula.operands)[1][0]
        if always and not allowance.partial.any():
            self.add_residual(formula.expression, *formula.band(float(allowance.high.max())))

    def _add_ties(self) -> None:
        schema = self.grid.schema
        for weights, limit in zip(*self.reach.ties, strict=True) if self.reach.ties else ():
            used = np.flatnonzero((weights != 0) & ~np.isnan(self.origin))
            with suppress(NotEnclosed):
                if not schema.categorical[used].any():
                    terms = (
                        (self.value(schema.names[at]) - self.rests[at]) * weights[at] for at in used
                    )
                    summed(terms).require(self, high=limit, room=SUM_MARGIN)
