"""A pandera schema: one check of the whole frame for each rule."""

from domcon_app.formats.exports.python import PythonSyntax, program
from domcon_app.formats.exports.target import Target, preamble, switched_off
from domcon_app.theory.theory import Theory

USAGE = "Import `schema` from this file, then: schema.validate(frame, lazy=True)"


def write(theory: Theory, target: Target) -> tuple[str, ...]:
    notices = switched_off(theory)
    if target.path.stem == "pandera":
        notices += ("Rename this file: as pandera.py it would hide the pandera package.",)
    code = program("pandera", theory, _Pandas(), {})
    target.write([*preamble(theory, "#", USAGE, *notices), "", code])
    return notices


class _Pandas(PythonSyntax):
    AND, OR = "&", "|"

    def among(self, name: str, values: tuple[str, ...]) -> str:
        return f"{self.cell(name)}.isin({list(values)!r})"

    def missing(self, name: str) -> str:
        return f"{self.cell(name)}.isna()"

    def fraction(self, name: str) -> str:
        return f"({super().fraction(name)})"

    def negation(self, condition: str) -> str:
        return f"~{condition}"

    def compare(self, names: tuple[str, ...], value: str, sign: str, limit: float) -> str:
        return f"({super().compare(names, value, sign, limit)})"
