"""Learning again over a theory file must not lose what the expert said in it."""

from pathlib import Path

from domcon_app.common.errors import DomconError
from domcon_app.formats.theory_file import load_theory
from domcon_app.theory.theory import Theory
from domcon_app.theory.verdicts import apply_rulings, left_out, rulings_of


def carried_over(theory: Theory, path: Path) -> tuple[Theory, tuple[str, ...]]:
    """The theory with the verdicts of the one it is about to replace, and a notice of that."""
    try:
        rulings = rulings_of(load_theory(path))
    except DomconError:
        return theory, ()
    if not rulings:
        return theory, ()
    if lost := left_out(theory, rulings):
        raise DomconError(
            f"{path} holds verdicts that would be lost, since {lost[0][1]}. Choose another name."
        )
    notice = f"The verdicts and notes on {len(rulings):,} rules in {path} were kept."
    return apply_rulings(theory, rulings), (notice,)
