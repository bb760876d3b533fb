import pandas as pd
import pytest
from PySide6.QtWidgets import QLabel

from tests.data.helpers import CASES
from tests.gui.driving import cells, click_row, dialog_of, keys, pick, press, titles, type_into


@pytest.fixture
def preview(open_window, answers):
    def preview(*paths):
        window = open_window()
        answers.append(list(paths))
        press(window.frame, "Open a table…")
        return window, dialog_of(window)

    return preview


def test_label_kind_and_role_are_chosen_and_remembered(preview, loans):
    window, dialog = preview(loans)
    assert cells(dialog.columns, "Role") == ["Feature", "Feature", "Feature", "Label"]
    pick(dialog.label, "<i>job</i>")
    click_row(dialog.columns, "age")
    pick(dialog.kind, "Category")
    click_row(dialog.columns, "risk")
    pick(dialog.role, "Ignored")
    press(dialog, "Open")
    schema = window.session.work.table.schema
    assert (schema.label, schema.names) == ("<i>job</i>", ("age", "debt & fees"))
    assert schema["age"].categorical
    press(window.frame, "Change how it is read…")
    assert cells(dialog_of(window).columns, "Kind")[0] == "Category"


def test_a_table_without_a_label_gets_rules_only(preview, loans):
    window, dialog = preview(loans)
    pick(dialog.label, "No label")
    press(dialog, "Open")
    keys(window, "Ctrl+R")
    assert window.current == "rules" and window.session.work.theory is not None
    assert "choose a label" in window.message.text


def test_separator_header_row_and_decimal_mark(preview, tmp_path):
    path = tmp_path / "prices.txt"
    rows = "".join(f"1,{number % 7}50;{'ab'[number % 2]}\n" for number in range(30))
    path.write_text(f"one;two\nprice;class\n{rows}", encoding="utf-8")
    window, dialog = preview(path)
    pick(dialog.separator, "Semicolon")
    type_into(dialog.header, "2")
    assert dialog.isVisible()
    pick(dialog.decimal, "Comma, as in 1,5")
    assert titles(dialog.rows) == ["price", "class"]
    press(dialog, "Open")
    assert window.session.work.table.rows[:2, 0].tolist() == [1.05, 1.15]


def test_a_sheet_is_chosen(preview, loans, tmp_path):
    frame = pd.read_csv(loans)
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        frame.to_excel(book, sheet_name="All", index=False)
        frame[:40].to_excel(book, sheet_name="Some", index=False)
    window, dialog = preview(tmp_path / "book.xlsx")
    assert not dialog.separator.isVisible()
    pick(dialog.sheet, "Some")
    press(dialog, "Open")
    assert len(window.session.work.table) == 40


def test_several_files_make_one_table(preview, loans, tmp_path):
    (tmp_path / "more.csv").write_bytes(loans.read_bytes())
    window, dialog = preview(loans, tmp_path / "more.csv")
    press(dialog, "Open")
    assert len(window.session.work.table) == 240


def test_an_unreadable_file_says_why_and_cannot_be_opened(preview, tmp_path):
    (tmp_path / "empty.csv").touch()
    _, dialog = preview(tmp_path / "empty.csv")
    assert "empty.csv" in dialog.problem.text and not dialog.ok.isEnabled()


def test_notices_name_fields_and_not_options_of_the_command_line(preview, tmp_path):
    path = tmp_path / "sizes.csv"
    path.write_text("size,colour\n" + "1,red\n2,blue\n" * 20, encoding="utf-8")
    window, dialog = preview(path)

    def said(parent):
        return " ".join(one.text() for one in parent.findChildren(QLabel))

    assert "If it is not, set the label." in said(dialog)
    assert 'Which column is the label? "colour" is only a guess.' in dialog.question.text
    press(dialog, "Open")
    assert "set the label" not in said(window.page("data"))


def test_a_code_for_unknown_can_be_overruled(preview):
    window, dialog = preview(CASES / "unknown_as_nines.csv")
    assert dialog.unknown.text() == "99999999"
    type_into(dialog.unknown, "none")
    assert dialog.unknown.text() == "" and dialog.summary.text().startswith("400 rows")
    press(dialog, "Open")
    assert window.session.work.table.schema["income"].high == 99999999
