import os
import re
import shutil
import subprocess
import sys

import pytest
from PySide6.QtCore import QThread

from domcon_app.common.errors import Cancelled
from domcon_app.gui.pdf import HEIGHT, Strip, _pages, write_pdf
from domcon_app.report import blocks
from domcon_app.report.contents import compose
from domcon_app.study.project import save_project


def squeezed(text):
    return re.sub(r"\s", "", text)


@pytest.fixture
def pages(tmp_path):
    """The text of each page of a workspace's PDF, as written on another thread."""
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext, from Poppler")

    def read(work):
        class Writer(QThread):
            def run(self):
                write_pdf(work, tmp_path / "report.pdf")

        writer = Writer()
        writer.start()
        assert writer.wait(60_000)
        command = ["pdftotext", "-raw", "-enc", "UTF-8", str(tmp_path / "report.pdf"), "-"]
        text = subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout
        return [squeezed(page) for page in text.split("\f")[:-1]]

    return read


def test_it_says_what_the_html_says_with_the_summary_on_the_first_page(audited, pages):
    note = "<b>kept</b> &amp; as typed"
    work = audited.of(audited.study.ruled(audited.enforced.entries[:1], note=note))
    report, found = compose(work), pages(work)
    assert squeezed(report.summary[0].text) in found[0]
    assert squeezed(report.summary[-1].items[-1]) in found[0]
    assert found[1].startswith(squeezed(report.sections[0].title))
    whole = "".join(found)
    assert squeezed(note) in whole
    for block in (block for section in report.sections for block in section.blocks):
        if isinstance(block, blocks.ReportTable):
            texts = [cell.text for row in block.cells for cell in row]
            assert not [text for text in texts if squeezed(text) not in whole]
        elif isinstance(block, blocks.Text | blocks.Heading | blocks.Command):
            assert squeezed(block.text) in whole


def test_it_is_written_with_no_screen_and_no_application(audited, tmp_path):
    save_project(audited, tmp_path / "saved.domcon")
    code = (
        "from domcon_app.gui.pdf import write_pdf;"
        "from domcon_app.study.project import open_project;"
        "import sys; p = open_project(sys.argv[1]); p.restore(p.workspace);"
        "write_pdf(p.workspace, sys.argv[2])"
    )
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    bare = {name: value for name, value in os.environ.items() if name not in screens}
    files = tmp_path / "saved.domcon", tmp_path / "report.pdf"
    subprocess.run([sys.executable, "-c", code, *files], env=bare, check=True)
    assert files[1].read_bytes().startswith(b"%PDF")


def test_a_cancelled_write_leaves_the_old_file_whole(audited, tmp_path):
    def cancel(done, message):
        if done > 0.8:
            raise Cancelled

    folder = tmp_path / "out"
    write_pdf(audited, folder / "report.pdf")
    old = (folder / "report.pdf").read_bytes()
    with pytest.raises(Cancelled):
        write_pdf(audited, folder / "report.pdf", cancel)
    assert old.startswith(b"%PDF") and [file.read_bytes() for file in folder.iterdir()] == [old]


def test_a_heading_stays_with_its_table_and_the_header_is_repeated():
    text, heading, header = Strip(HEIGHT - 50), Strip(20, sticky=True), Strip(21, sticky=True)
    rows = [Strip(30, header=header) for _ in range(50)]
    first, second, third = _pages([text, heading, header, *rows])
    assert first == [(0, text)] and second[0] == (0, heading)
    assert third[:2] == [(0, header), (21, rows[0])]
    assert all(top + strip.height <= HEIGHT for top, strip in (*second, *third))
    assert len(second) + len(third) == 53
