"""Rules as text. Every sentence that is shown parses back to the rule it came from."""

from domcon_app.theory.language.breach import why
from domcon_app.theory.language.completion import complete
from domcon_app.theory.language.parser import parse
from domcon_app.theory.language.scanner import RuleSyntaxError, name_text, value_text
from domcon_app.theory.language.tags import tag
from domcon_app.theory.language.ties import Tie, parse_tie
from domcon_app.theory.language.wording import clause, expression_text, literal_text, sentence
