"""The Help menu's windows."""

import html

from PySide6.QtWidgets import QTextBrowser, QWidget

from domcon_app.common.version import __version__
from domcon_app.data.catalogue import CATALOGUE
from domcon_app.gui.kit.controls import SearchBox
from domcon_app.gui.kit.dialogs import Dialog
from domcon_app.views.glossary import GLOSSARY

GUIDE = {
    "1. Open a table": "One row for each record, and usually one column that holds its class. Check"
    " the label and each column's kind in the preview, and read the notices on the Data page.",
    "2. Run audit": "domcon learns the rules that the rows obey, trains a model, and attacks it.",
    "3. Review the rules": "On the Rules page, accept what is true of your field and reject what is"
    " chance. Every step can be undone.",
    "4. Read the result": "The Robustness page gives the model's accuracy against an attacker who"
    " must send a valid record. Set there what that attacker may change, or open your own model.",
    "5. See how, and fix it": "Examples shows the recipes that evade the model, and each attack on"
    " a map. Remedies ranks what to fix. What you select on one page is selected on the others.",
    "6. Take it with you": "File, Export saves a report, or the rules as SQL or Python. The Monitor"
    " page checks a later table against the rules.",
}
KEYS = {
    "Ctrl+0 to Ctrl+7": "Go to a page.",
    "Ctrl+R, Ctrl+.": "Run the audit; cancel the running job.",
    "Tab, Shift+Tab, F6": "Move between controls; jump between the side rail and the page.",
    "Ctrl+F": "Search the page.",
    "Ctrl+C, Alt+S": "In a table: copy the selected rows; sort by the current column.",
    "A, R, O": "In the list of rules: accept, reject or reopen those that are selected.",
    "K": "In the list of rules: keep a formula with exceptions. Unlike A, it rejects no real row.",
    "E, N, W": "In the list of rules: edit one; add a note; write a new one.",
    "Arrows, Shift+arrows, Enter": "In the reject box: go to a cell; mark several; forbid them.",
    "Arrows, +, -, 0": "On the map: the next arrow; zoom in; zoom out; the whole map.",
    "Menu key": "List the commands of a table or a plot, with their keys.",
    "Esc": "Select nothing.",
}
ABOUT = {
    f"domcon {__version__}": "Learns the rules that a table obeys, and measures a classifier"
    " against valid attacks. MIT licence.",
    "Methods": "Sheatsley et al., On the Robustness of Domain Constraints, 2021. He, on the"
    " imperceptibility of attacks on tabular data, 2023.",
    "Built with": "Qt for Python (LGPL 3), pyqtgraph, PyTorch, scikit-learn, HiGHS and Material"
    " Design Icons.",
    **{listing.title: listing.credit for listing in CATALOGUE.values()},
}
TERMS = dict(sorted(GLOSSARY.items()))
TOPICS = {"Getting started": GUIDE, "Glossary": TERMS, "Keyboard": KEYS, "About domcon": ABOUT}


class HelpDialog(Dialog):
    def __init__(self, parent: QWidget, topic: str) -> None:
        self._entries = TOPICS[topic]
        self.search, self.text = SearchBox("Search"), QTextBrowser()
        super().__init__(parent, topic, "", self.search, (self.text, 1))
        self.search.setVisible(topic == "Glossary")
        self.text.document().setDocumentMargin(12)
        self.resize(600, 460)
        self.search.textChanged.connect(self._list)
        self._list("")

    def _list(self, wanted: str) -> None:
        found = [
            f"<p><b>{html.escape(term)}</b><br>{html.escape(text)}</p>"
            for term, text in self._entries.items()
            if wanted.casefold() in f"{term} {text}".casefold()
        ]
        self.text.setHtml("".join(found) or "No term matches.")
