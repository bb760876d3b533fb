"""A pandera schema: one check of the whole frame for each rule."""

from domcon_app.formats.exports.python import PythonSyntax, program
from domcon_app.formats.exports.target import Target, preamble, switched_off
from domcon_app.theory.expression import Expression
from domcon_app.theory.theory import Theory

USAGE = "Import `schema` from this file, then: schema.validate(frame, lazy=True)"


def write(theory: Theory, target: Target) -> tuple[str, ...]:
    notices = switched_off(theory)
    if target.path.stem == "pandera":
        notices += ("Rename this file: as pandera.py it would hide the pandera package.",)
    code = program("pandera", theory, _Pandas(theory.schema), {})
    target.write([*preamble(theory, "#", USAGE, *notices), "", code])
    return notices


class _Pandas(PythonSyntax):
    AND, OR = "&", "|"

    def among(self, name: str, values: tuple[str, ...]) -> str:
        return f"{self.cell(name)}.isin({list(values)!r})"

    def fraction(self, name: str) -> str:
        return f"({super().fraction(name)})"

    def negation(self, condition: str) -> str:
        return f"np.logical_not({condition})"

    def compare(self, expression: Expression, sign: str, limit: float) -> str:
        return f"({super().compare(expression, sign, limit)})"
