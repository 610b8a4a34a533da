"""Small files that would unpack to more than the memory holds."""

import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from relevance_assets.sources.files import grids, sizes


def workbook_with(path, rows):
    book = openpyxl.Workbook()
    book.active.append(["query"])
    book.save(plain := path.with_name("plain.xlsx"))
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</sheetData>", rows + b"</sheetData>"))


@pytest.mark.wording
@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (b"<row>" + b"<c></c>" * 400_000 + b"</row>", "far more cells than a sheet can hold"),
        (b"<row><c/><c/></row>" * 30_000, "50,000 empty cells"),
        (b"".join(b'<row><c r="XFD%d"/></row>' % n for n in range(2, 9)), "50,000 empty cells"),
    ],
    ids=["one row", "many rows", "far cells"],
)
def test_a_workbook_of_empty_cells_is_refused(refusal, tmp_path, monkeypatch, rows, cause):
    monkeypatch.setattr(sizes, "MAX_EMPTY", 50_000)
    workbook_with(tmp_path / "a.xlsx", rows)
    assert cause in refusal("a.xlsx")


@pytest.mark.wording
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("q" + "," * 20_000, "row 2 has 20,001 cells"),
        ("q" + "," * 200_000, "row 2 is past the limit of 100,000 characters"),
        ('"\n",' * 50_000, "row 2 is past the limit of 100,000 characters"),
    ],
    ids=["cells", "one line", "many lines"],
)
def test_an_endless_row_of_csv_is_refused(refusal, monkeypatch, row, cause):
    monkeypatch.setattr(grids, "MAX_ROW", 100_000)
    assert cause in refusal("a.csv", "query,answer\n" + row)


def repeated(count):
    return pa.DictionaryArray.from_arrays(pa.array([0] * count, pa.int32()), ["x" * 900_000])


@pytest.mark.wording
@pytest.mark.parametrize(
    "column",
    [
        repeated(5000),
        pa.ListArray.from_arrays([0, 5000], pa.StructArray.from_arrays([repeated(5000)], ["text"])),
    ],
    ids=["rows", "one list"],
)
def test_a_parquet_file_that_repeats_a_long_text_is_measured_unpacked(refusal, tmp_path, column):
    pq.write_table(pa.table({"query": column}), tmp_path / "a.parquet", store_schema=False)
    assert "unpacked, it is past the limit" in refusal("a.parquet")


@pytest.mark.wording
def test_so_is_one_whose_texts_share_their_beginnings(refusal, tmp_path, monkeypatch):
    monkeypatch.setattr(sizes, "MAX_UNPACKED", 100_000)
    table = pa.table({"query": ["x" * 10_000] * 50})
    options = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    pq.write_table(table, tmp_path / "a.parquet", **options)
    assert "unpacked, it is past the limit" in refusal("a.parquet")


def test_one_long_text_among_many_short_ones_is_read(read, tmp_path):
    queries = ["x" * 900_000, *map(str, range(2000))]
    pq.write_table(pa.table({"query": queries}), tmp_path / "a.parquet")
    assert len(read("a.parquet").cases) == 2001
