"""A written report, read back as a browser would."""

from html.parser import HTMLParser

from domcon_app.report.page import write_report


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self.attributes, self.pieces = source, set(), [], []
        self.feed(source)
        self.text = " ".join(self.pieces)
        self.first = self.text[
            : self.text.index(" How the ", self.text.index("The risk that remains"))
        ]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        if data.strip() and self.lasttag != "style":
            self.pieces.append(data.strip())


def page_of(work, folder):
    write_report(work, folder / "report.html")
    return Page((folder / "report.html").read_text(encoding="utf-8"))
