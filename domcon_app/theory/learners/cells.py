"""From bin numbers back to real values."""

from collections.abc import Iterable

from domcon_app.data.bins import bin_count
from domcon_app.data.schema import BOTTOM, TOP, Feature
from domcon_app.theory.rule import Categories, Literal, Numbers


def literal_of(feature: Feature, cells: Iterable[int]) -> Literal:
    """The side of a box that holds these cells, numbered as `bin_cells` numbers them."""
    chosen = {int(cell) for cell in cells}
    missing = bin_count(feature) in chosen
    chosen.discard(bin_count(feature))
    if feature.categorical:
        return Categories(feature.name, tuple(feature.values[cell] for cell in chosen), missing)
    edges = (BOTTOM, *feature.edges, TOP)
    return Numbers(feature.name, tuple((edges[cell], edges[cell + 1]) for cell in chosen), missing)
