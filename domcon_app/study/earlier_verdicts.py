"""Learning again over a theory file must not lose what the expert said in it."""

from pathlib import Path

from domcon_app.common.errors import DomconError
from domcon_app.formats.theory_file import FORMAT, load_theory
from domcon_app.theory.theory import Theory
from domcon_app.theory.verdicts import Ruling, apply_rulings, left_out, rulings_of


def rulings_in(path: Path) -> tuple[Ruling, ...]:
    """What an expert said in the theory file at `path`, if there is one."""
    try:
        return rulings_of(load_theory(path))
    except DomconError as error:
        if path.is_file() and FORMAT.encode() in path.read_bytes():
            raise DomconError(
                f"{path} may hold verdicts, so it is not overwritten. Move it away or choose"
                f" another name. {error}"
            ) from error
        return ()


def with_earlier_verdicts(theory: Theory, path: Path) -> tuple[Theory, tuple[str, ...]]:
    """The theory with the verdicts of the one it is about to replace, and a notice of that."""
    if not (rulings := rulings_in(path)):
        return theory, ()
    if lost := left_out(theory, rulings):
        raise DomconError(
            f"{path} holds verdicts that would be lost, since {lost[0][1]}. Choose another name."
        )
    notice = f"The verdicts and notes on {len(rulings):,} rules in {path} were kept."
    return apply_rulings(theory, rulings), (notice,)
