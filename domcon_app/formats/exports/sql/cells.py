"""Reading one feature's cell in SQL: a number as a double, a category as text, a gap as NULL."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from domcon_app.data.reading.cells import EXACT, GAP_WORDS, GAPS, TRUTHS
from domcon_app.data.reading.matching import CategoryMatcher
from domcon_app.data.reading.one_hot import NOT_ONE
from domcon_app.data.schema import Feature, number_in
from domcon_app.formats.exports.reading import largest_share
from domcon_app.formats.exports.sql.dialects import DuckDB, Named, case, chained
from domcon_app.theory.rule import Categories, Literal, Numbers

INFINITIES = [sign + word for word in ("inf", "infinity", "∞") for sign in ("", "+", "-")]
# The categories that a Boolean stands for, by how it reads as text.
BOOLEANS = {("true", "1"): ("t", "yes", "y"), ("false", "0"): ("f", "no", "n")}
BITS = {"N": ("0", "0.0", "false"), "Y": ("1", "1.0", "true"), "G": ("", "?", "na", "nan")}


class SqlCell(NamedTuple):
    value: str
    amount: str
    """The number that it is or spells."""
    unreadable: str
    """The condition under which `check` would reject the cell, or might read it otherwise."""


@dataclass(frozen=True)
class CellReader:
    """The table's own columns are used only in named parts that use no other named part."""

    sql: DuckDB
    named: Named
    table: str
    """What stands before a column's name."""
    decimal_comma: bool

    def read(self, feature: Feature, sides: Sequence[Literal]) -> SqlCell:
        """`sides` are those that the rules have on this feature."""
        if feature.one_hot:
            return self._one_hot(feature)
        column = self.table + self.sql.name(feature.name)
        if feature.categorical:
            named = [v for side in sides if isinstance(side, Categories) for v in side.values]
            return self._category(feature, column, named)
        return self._number(feature, column, [one for one in sides if isinstance(one, Numbers)])

    def _number(self, feature: Feature, column: str, sides: Sequence[Numbers]) -> SqlCell:
        sql, named = self.sql, self.named
        typed = f"{sql.TYPE.format(column)} IN {sql.NUMBER_TYPES}"
        stored = named(case([(typed, sql.stored(column))]))
        text = digits = named(case([(f"NOT {typed}", sql.lower(sql.trimmed(sql.text(column))))]))
        if self.decimal_comma:
            digits = self._pointed(text, column)
        signed = f"{digits} LIKE '%!%' ESCAPE '!'"
        if feature.percent:
            # Moving the point in the text keeps 7% the very double that 0.07 is.
            bare = f"rtrim(substr({digits}, 1, length({digits}) - 1))"
            digits = named(case([(signed, f"{bare} || 'e-2'")], digits))
        spelt, inexact = self._spelt(digits)
        number = named(f"coalesce({stored}, {spelt})")
        finite = f"abs({number}) < {sql.INFINITY}"
        if feature.unknown:
            finite += f" AND {number} NOT IN ({', '.join(map(sql.number, feature.unknown))})"
        value = named(case([(finite, number)]))
        doubts = [f"({number} IS NULL AND {text} NOT IN {sql.strings(sorted(GAP_WORDS))})"]
        if not feature.has_infinite:
            doubts.append(f"abs({number}) = {sql.INFINITY}")
        if feature.percent:
            large = f"abs({value}) > {sql.number(largest_share(feature))}"
            doubts.append(f"({large} AND ({text} IS NULL OR NOT {signed}))")
        if inexact and (close := self._close_to_a_cut(value, sides)):
            doubts.append(f"({inexact} AND ({close}))")
        return SqlCell(value, value, " OR ".join(doubts))

    def _pointed(self, text: str, column: str) -> str:
        """A point in a text parts thousands, so it is replaced by what no number holds."""
        is_text = self.named(self.sql.is_text(column))
        pointed = f"replace(replace({text}, '.', '?'), ',', '.')"
        return self.named(case([(is_text, pointed)], text))

    def _spelt(self, text: str) -> tuple[str, str | None]:
        sql = self.sql
        parsed, inexact = sql.parsed(text, self.named)
        words = [(f"{text} = '{word}'", sql.number(size)) for word, size in TRUTHS.items()]
        words.append((f"{text} IN {sql.strings(INFINITIES)}", sql.INFINITY))
        return case(words, parsed), inexact

    def _close_to_a_cut(self, value: str, sides: Sequence[Numbers]) -> str:
        """Only there can a number's last binary digit decide a verdict."""
        ends = {end.value for side in sides for interval in side.intervals for end in interval}
        cuts = [self.sql.number(end) for end in sorted(ends) if math.isfinite(end)]
        close = [f"abs({value} - {cut}) <= 1e-15 * abs({value})" for cut in cuts]
        if any(side.fractions for side in sides):
            whole = f"abs({value} - round({value})) <= 1e-15 * abs({value})"
            close.append(f"(abs({value}) < {EXACT:.0f} AND {whole})")
        return chained(" OR ", close)

    def _category(self, feature: Feature, column: str, listed: Sequence[str]) -> SqlCell:
        """The steps of `CategoryMatcher.value`. Databases fold letter case alike in ASCII only."""
        sql, named, matcher = self.sql, self.named, CategoryMatcher.of(feature)
        known, raw = sql.strings(feature.values or [NOT_ONE]), named(sql.text(column))
        # Most cells are a known value as they stand, and have NULL in all the steps that follow.
        text = named(case([(f"{raw} NOT IN {known}", sql.trimmed(raw))]))
        odd = sql.beyond_ascii(text)
        lower = named(case([(odd, text)], sql.lower(text)))
        branches = [(f"{text} IS NULL", raw), (f"{text} IN {known}", text)]
        branches.append((f"{text} IN {sql.strings(GAPS)}", "NULL"))
        if matcher.all_numbers:
            branches.append((f"{lower} IN {sql.strings(sorted(GAP_WORDS))}", "NULL"))
        unsure, number = f"{odd} OR {text} LIKE '%  %'", "NULL"
        if matcher.by_number or matcher.all_numbers:
            spelt, inexact = self._spelt(
                self._pointed(lower, column) if self.decimal_comma else lower
            )
            number = named(spelt)
            if matcher.all_numbers and feature.has_infinite:
                branches.append((f"abs({number}) = {sql.INFINITY}", "NULL"))
            # A rule may name a number that the table never held.
            more = {number_in(one): one for one in listed if matcher.all_numbers}
            for size, one in (more | dict(matcher.by_number)).items():
                if abs(size) < EXACT and matcher.value(f"{size!r}", size) == one:
                    branches.append((f"{number} = {sql.number(size)}", sql.string(one)))
            exact = f"abs({number}) < {EXACT:.0f}" + (f" AND NOT {inexact}" if inexact else "")
            unsure += f" OR {case([(exact, 'FALSE')], sql.has_digits(text))}"
        for spelling, one in _spellings(feature, matcher).items():
            branches.append((f"{lower} = {sql.string(spelling)}", sql.string(one)))
        branches += self._booleans(feature, column, lower)
        value = named(case(branches, text))
        amount = self._amount(feature, value, case([(f"abs({number}) < {sql.INFINITY}", number)]))
        unseen = f"{text} IS NOT NULL AND {value} NOT IN {known}"
        return SqlCell(value, amount, f"{unseen} AND ({unsure})")

    def _booleans(self, feature: Feature, column: str, lower: str) -> list[tuple[str, str]]:
        sql, branches = self.sql, []
        for one in feature.values if sql.BOOLEAN else ():
            for texts, words in BOOLEANS.items():
                if one.lower() in words:
                    stored = self.named(f"{sql.TYPE.format(column)} = {sql.BOOLEAN}")
                    condition = f"{stored} AND {lower} IN {sql.strings(texts)}"
                    branches.append((condition, sql.string(one)))
        return branches

    def _one_hot(self, feature: Feature) -> SqlCell:
        """The columns become one text such as NNYN. A cell that is no bit makes it longer."""
        sql, named, size = self.sql, self.named, len(feature.one_hot)
        columns = (sql.text(self.table + sql.name(column)) for column in feature.one_hot)
        cells = [f"{sql.TRIM}(coalesce({one}, ''), ' ') || '><'" for one in columns]
        marks = named(sql.lower(f"('<' || {chained(' || ', cells)})"))
        for mark, texts in BITS.items():
            for text in texts:
                marks = f"replace({marks}, '<{text}>', '{mark}')"
            marks = named(marks)
        bits = named(case([(f"length({marks}) = {size + 1}", f"substr({marks}, 1, {size})")]))
        values = [(str(at), one) for at, one in enumerate(feature.values[:size], 1)]
        place = named(f"{sql.POSITION}({bits}, 'Y')")
        hot = case([(at, sql.string(one)) for at, one in values], subject=place)
        filled = f"replace({bits}, 'G', '')"
        branches = [(f"replace({filled}, 'N', '') = 'Y'", hot)]
        value = named(case([*branches, (f"{filled} <> ''", sql.string(NOT_ONE))]))
        return SqlCell(value, self._amount(feature, value, "NULL"), f"{bits} IS NULL")

    def _amount(self, feature: Feature, value: str, otherwise: str) -> str:
        sizes = {one: size for one in feature.values if math.isfinite(size := number_in(one))}
        known = [(self.sql.string(one), self.sql.number(size)) for one, size in sizes.items()]
        return case(known, otherwise, subject=value)


def _spellings(feature: Feature, matcher: CategoryMatcher) -> dict[str, str]:
    """Each value's stem if that is ASCII, and else the usual ways of typing it."""
    spellings = {stem: one for stem, one in matcher.by_stem.items() if stem.isascii()}
    for one in feature.values:
        usual = (one.lower(), one.upper(), one.title(), one.capitalize())
        for text in usual if not one.isascii() else ():
            if matcher.value(unicodedata.normalize("NFC", text), math.nan) == one:
                spellings[text.lower() if text.isascii() else text] = one
    return spellings
