"""Workbooks, written here as the few XML parts that a reader needs."""

import zipfile
from datetime import date

import pytest

from rudsql.errors import RudsqlError
from tests.test_files import ROWS, TYPES, read

_OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def cell(place, value):
    if isinstance(value, date):
        return f'<c r="{place}" s="1"><v>{(value - date(1899, 12, 30)).days}</v></c>'
    if isinstance(value, str):
        return f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'
    return f'<c r="{place}"><v>{value}</v></c>'


def row(number, values):
    cells = (cell(f"{letter}{number}", value) for letter, value in zip("BCDE", values, strict=False))
    return f'<row r="{number}">{"".join(cells)}</row>'


def workbook(path, **sheets):
    def links(kind, targets):
        each = (f'<Relationship Id="{to}" Type="{_OFFICE}/{kind}" Target="{to}"/>' for to in targets)
        return f"<Relationships>{''.join(each)}</Relationships>"

    listed = "".join(f'<sheet name="{name}" r:id="worksheets/{name}.xml"/>' for name in sheets)
    with zipfile.ZipFile(path, "w") as parts:
        parts.writestr("_rels/.rels", links("officeDocument", ["xl/workbook.xml"]))
        parts.writestr(
            "xl/_rels/workbook.xml.rels", links("worksheet", (f"worksheets/{name}.xml" for name in sheets))
        )
        parts.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{_OFFICE}"><sheets>{listed}</sheets></workbook>'
        )
        parts.writestr(
            "xl/styles.xml",
            '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>',
        )
        for name, rows in sheets.items():
            cells = (row(number, values) for number, values in enumerate(rows, 1))
            parts.writestr(
                f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{''.join(cells)}</sheetData></worksheet>"
            )
    return path


def test_reads_as_its_clean_twin(tmp_path):
    path = workbook(tmp_path / "t.xlsx", Crops=[[], TYPES, *ROWS], Empty=[])
    assert read(path, alone=False) == (TYPES, ROWS)


def test_asks_for_the_sheet_and_the_header(tmp_path):
    path = workbook(tmp_path / "t.xlsx", Notes=[["Draft"]], Crops=[["Harvest"], [], TYPES, *ROWS])
    with pytest.raises(RudsqlError, match="--sheet"):
        read(path)
    with pytest.raises(RudsqlError, match="--skip"):
        read(path, sheet="Crops")
    assert read(path, alone=False, sheet="Crops", skip=2) == (TYPES, ROWS)


def test_numbers_keep_their_digits(tmp_path):
    path = workbook(tmp_path / "t.xlsx", Small=[["x"], [1.5e-12], [1 / 3]])
    assert read(path, alone=False)[1] == [(1.5e-12,), (1 / 3,)]


def test_a_damaged_workbook(tmp_path):
    path = workbook(tmp_path / "t.xlsx", Crops=[TYPES, *ROWS])
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(RudsqlError, match="Cannot read"):
        read(path)
