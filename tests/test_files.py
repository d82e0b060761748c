"""A file reads as a clean copy of it does, or the error names the cause and the option that settles it."""

import gzip
import json
from datetime import date, datetime
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rudsql
from benchmarks.datasets import nycflights_original
from rudsql.engines.embedded import Embedded
from rudsql.errors import RudsqlError
from rudsql.model.options import Options
from rudsql.sources.files import FileReader

CLEAN = """sown,crop,trays,yield
2024-04-03,Mâche,8,0.5
2024-04-03,Rüben,2400,2310.75
2024-05-06,Mâche,8,7.25
2024-06-01,Kale,31,7.25
"""
TYPES = {"sown": "DATE", "crop": "VARCHAR", "trays": "BIGINT", "yield": "DOUBLE"}
ROWS = [
    (date(2024, 4, 3), "Mâche", 8, 0.5),
    (date(2024, 4, 3), "Rüben", 2400, 2310.75),
    (date(2024, 5, 6), "Mâche", 8, 7.25),
    (date(2024, 6, 1), "Kale", 31, 7.25),
]
LINES = CLEAN.splitlines(keepends=True)
SEMICOLONS = CLEAN.replace(",", ";")
GERMAN = SEMICOLONS.replace(".", ",").replace("2400", "2.400").replace("2310", "2.310")


def dated(format):
    return LINES[0] + "".join(
        f"{row[0]:{format}}{line[10:]}" for row, line in zip(ROWS, LINES[1:], strict=True)
    )


def read(path, reader=FileReader.source, *, alone=True, **options):
    """The types and rows of a file, which its standalone SQL must give too."""
    with Embedded(Options.of(options)) as engine:
        relation = reader(FileReader(engine), Path(path))
        relation.check(relation.columns)
        types = {name: column.type for name, column in relation.columns.items()}
        table = engine.arrow(engine.dialect.sql("FROM $rows", rows=relation.sql))
    if alone:
        with duckdb.connect() as connection:
            connection.execute("SET TimeZone = 'UTC'; SET autoinstall_known_extensions = false")
            printed = connection.sql(f"FROM {relation.standalone}")
            assert dict(zip(printed.columns, map(str, printed.types), strict=True)) == types
            assert repr(printed.to_arrow_table().to_pylist()) == repr(table.to_pylist())
    return types, [tuple(row.values()) for row in table.to_pylist()]


@pytest.fixture
def save(tmp_path):
    def save(content, name="crops.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n"),
        SEMICOLONS + ";;;\n;;;\n",
        "".join('"' + line.strip().replace(",", '","') + '"\n' for line in [*LINES, ",,,"]),
        CLEAN.replace("Mâche", "Ma\u0302che ", 1),
        dated("%Y/%m/%d"),
        dated("%d %b %Y"),
        dated('"%B %d, %Y"'),
        "Harvest,,,\n,,,\n" + CLEAN,
        "Harvest\n\n# Taken from the shed, on 1 June\n" + CLEAN,
        "Sown by:,Ann\nDate,2024-06-01\n\n" + CLEAN,
        "# a, b\n" * 9 + CLEAN,
        CLEAN.replace("Kale", '"Kale" ').replace("\n", "\r\n", 1),
        "When,,How much,\n" + CLEAN,
        "When,What,How much,\n" + CLEAN,
        LINES[0] + ",,pcs,kg\n" + "".join(LINES[1:]),
        LINES[0] + ",,kg,kg\n" + "".join(LINES[1:]),
        "sep=;\n" + SEMICOLONS,
        "```csv\n" + CLEAN + "```\n",
        CLEAN.replace("\n", "\r\n", 2),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n  \n", 2),
        GERMAN,
        GERMAN.replace(".", "\u00a0"),
        SEMICOLONS.replace("2400", "2,400").replace("2310", "2,310"),
        SEMICOLONS.replace("2400", "2'400").replace("2310", "2\u2019310"),
        CLEAN.encode("utf-16"),
    ],
)
def test_reads_as_its_clean_twin(save, content):
    assert read(save(content)) == (TYPES, ROWS)


def test_a_title_with_a_stray_quote_loses_no_row(save):
    assert read(save('Trays of 5 "\n"Big" ones\n' + CLEAN), alone=False) == (TYPES, ROWS)


def test_what_excel_saves(save):
    content = "band;größe\n€10\u201320;1\n"
    for encoding in ("cp1252", "utf-16", "utf-8-sig"):
        types, rows = read(save(content.encode(encoding)), alone=False)
        assert ([*types], rows) == (["band", "größe"], [("€10\u201320", 1)])
    assert read(save("a,b\nЯ,1\n".encode("cp1251")), alone=False, encoding="cp1251")[1] == [("Я", 1)]


def test_tidying_leaves_the_inside_of_quotes_alone(save):
    long = "é" * 1_100_000
    path = save(f'a,b\r\n"x\r\n  \ny",1\n \n{long},2\n')
    assert read(path, alone=False)[1] == [("x\r\n  \ny", 1), (long, 2)]


SETTLED = [
    (dated("%m/%d/%Y"), "--date-format %m/%d/%Y", {"date_format": "%m/%d/%Y"}),
    (dated("%d.%m.%y"), "--date-format %d.%m.%y", {"date_format": "%d.%m.%y"}),
    (CLEAN.replace("\n", "\n-,,-,-\n", 1), "--null -", {"null": "-"}),
]


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("31/01/2024 01/02/2024", [date(2024, 1, 31), date(2024, 2, 1)]),
        ("1/31/2024 1/2/2024 NULL", [date(2024, 1, 31), date(2024, 1, 2), None]),
        ("31.01.2024 #N/A", [date(2024, 1, 31), None]),
        ("05/05/2024 06/06/2024", [date(2024, 5, 5), date(2024, 6, 6)]),
        ("31.01.2024_13:05 01.02.2024", [datetime(2024, 1, 31, 13, 5), datetime(2024, 2, 1)]),
        ("1/31/2024_1:05_PM", [datetime(2024, 1, 31, 13, 5)]),
        ("1 NA n/a NULL #DIV/0! #NAME? \\N", [1, *[None] * 6]),
        ("red \\N n/a", ["red", None, "n/a"]),
        ('red \\N "\\N"', ["red", None, "\\N"]),
        ("1.200 0.5", [1.2, 0.5]),
        ("1,200 0,5", [1.2, 0.5]),
        ("1.200 1.200.000", [1200, 1_200_000]),
        ("(1.5) 2.5- \u22123.5 \uff14.5", [-1.5, -2.5, -3.5, 4.5]),
        ("192.168.100.101 192.168.100.102", ["192.168.100.101", "192.168.100.102"]),
        ("a-1 A-1 a1 a.1 a'1 a\u20191", ["a-1", "A-1", "a1", "a.1", "a'1", "a\u20191"]),
    ],
)
def test_a_column_with_one_reading(save, content, values):
    path = save("k\tx\n" + "".join(f"a\t{cell.replace('_', ' ')}\n" for cell in content.split()))
    assert [value for _, value in read(path)[1]] == values


def test_other_columns_settle_a_mark_only_if_they_leave_no_doubt(save):
    assert read(save('a,b\n"1,200",0.5\n'))[1] == [(1200, 0.5)]
    assert read(save("a;b\n1.200;0.5\n"))[1] == [(1.2, 0.5)]
    for content in ('a,b\n1.200,"0,5"\n', "a;b\n1,200;0.5\n", 'a,b\n"1,200",x\n'):
        with pytest.raises(RudsqlError, match="may mark thousands"):
            read(save(content))
    assert read(save("a;b\n1.200;x\n"), thousands=".")[1] == [(1200, "x")]
    assert read(save("a;b\n1.200;x\n"), FileReader.lookup, decimal=",")[1] == [(1200, "x")]


def test_words_for_missing_numbers_also_mean_missing_text_but_for_namibia(save):
    rows = read(save("n,town,land\nNA,NA,NA\n1,Ghent,BE\n"))[1]
    assert rows == [(None, None, "NA"), (1, "Ghent", "BE")]


@pytest.mark.parametrize(
    ("content", "options", "values"),
    [
        ('k\tx\na\t"Big" box\n', {}, ['"Big" box']),
        ('k,x\na,"5\\" nail"\n', {}, ['5" nail']),
        ('k,x\na,"5\\" nail"\n', {"escape": "\\"}, ['5" nail']),
        ("k,x\na,'it''s, so'\n", {"quote": "'"}, ["it's, so"]),
        ('k\tx\na\t"Big\na\tpipe 3"\n', {"quote": ""}, ['"Big', 'pipe 3"']),
        ('k\tx\na\t"Big\na\tpipe 3"\n', {"quote": '"'}, ["Big\na\tpipe 3"]),
        ("k||x\na||b|c\n", {"delimiter": "||"}, ["b|c"]),
        ('"k","x"\n"1",""\n"2","b"\n', {}, [None, "b"]),
        ("a,1\nb,2\n", {"no_header": True}, [1, 2]),
        ("k,x\navg,7\nmin,5\ntotal,2\n", {}, [7, 5, 2]),
        ("Note: a, b, c\nk,x\na,y\nb,z\n", {}, ["y", "z"]),
        ("Q: name,Q: age\nAnn,many\nBob,3\n", {}, ["many", "3"]),
        ("Saved:,2024-06-01\nk,x\na,1\n", {}, [1]),
        ("k,x\na,\nb,more\nc,1\n", {}, [None, "more", "1"]),
        (",x\n0,a\n1,b\n", {}, ["a", "b"]),
        ("x\na;b\nc\nd\n", {}, ["a;b", "c", "d"]),
    ],
)
def test_rows_and_fields(save, content, options, values):
    assert [row[-1] for row in read(save(content), **options)[1]] == values


@pytest.mark.parametrize("reader", [FileReader.source, FileReader.lookup])
@pytest.mark.parametrize(("content", "hint", "options"), SETTLED)
def test_asks_for_the_option_that_settles_it(save, reader, content, hint, options):
    with pytest.raises(RudsqlError) as refusal:
        read(save(content), reader)
    assert hint in str(refusal.value)
    assert read(save(content), reader, **options) == (TYPES, ROWS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN + "Total,,2447,2325.75\n", "'sown' holds dates except for 'Total'"),
        ('Title\n"a\nb"\n' + CLEAN + '"x\ny",,,\nLeek\n', "line 11 has 1 field"),
        ("crop,trays\nKale,1\nLeek,2\nTotal,3\n,\n", "row of totals"),
        (CLEAN.replace("Kale", "Kale, curly"), "line 5 has 5 fields, not 4"),
        ("Title\n\n" + CLEAN + "  \nLeek\n", "line 9 has 1 field, not 4"),
        ("k,v\na,x\nb,y,z,z,z\n", "line 3 has 5 fields, not 2"),
        ('k\tx\na\t"Big\na\tpipe 3"\n', "--quote ''"),
        ("k,v,\na,1,x\n", "column 3 has values but no name"),
        (CLEAN[:-12], "cut short"),
        (CLEAN.replace("Rüben", '"Rüben'), "quote"),
        (CLEAN + CLEAN, "repeated header"),
        ("".join(LINES[1:]), "no header"),
        (CLEAN.replace("yield", "Crop"), "'crop' and 'Crop'"),
        ("town,n\nGhent,1\nNA,2\n", "--null NA"),
        ("x;y\n1.5;a\n2,5;a\n", "'2,5', whose marks do not fit"),
        ("x\n31/01/2024\n01/31/2024\n", "dates in .* except for"),
        (CLEAN.replace("0.5", "about 1"), "numbers except for 'about 1'"),
        (CLEAN.replace("25\n", "25 kg\n"), "with a unit"),
        (CLEAN.replace("06-01", "06-31"), "dates except for '2024-06-31'"),
        ("crop;trays\nKale;2.400\nLeek;8\n", "may mark thousands"),
        ("version\n3.1\n3.10\n", "--type version=VARCHAR"),
        ("lot\n4E2\n40E1\n", "same as numbers"),
        ("a,b\n1,2\n".encode("utf-16-le"), "--encoding"),
        ("", "is empty"),
    ],
)
def test_names_the_cause(save, content, cause):
    with pytest.raises(RudsqlError, match=cause):
        read(save(content))


@pytest.mark.parametrize(
    ("values", "type_"),
    [
        ("007 7 12", "VARCHAR"),
        ("t f", "VARCHAR"),
        ("True false", "BOOLEAN"),
        ("1.5 ? 2.5", "VARCHAR"),
        ("1 2 more", "VARCHAR"),
        ("DE NA FR", "VARCHAR"),
        ("12345678901234567890 12345678901234567891", "HUGEINT"),
        ("1 1.0 nan -inf -0.0 0.0 1e3 1000", "DOUBLE"),
        ("2024-01-02 2024-01-02T03:04", "TIMESTAMP"),
        ("2024-01-02T03:04:05Z 2024-01-02T03:04:05+02:00", "TIMESTAMP WITH TIME ZONE"),
    ],
)
def test_a_type_takes_every_value(save, values, type_):
    assert read(save("\n".join(["x", *values.split()])))[0] == {"x": type_}


def test_a_late_fraction_is_not_rounded(save):
    types, rows = read(save("n,m\n" + "1, a\n" * 110_000 + "1.5,a\n"), alone=False)
    assert (types["n"], rows[0], rows[-1]) == ("DOUBLE", (1, "a"), (1.5, "a"))


def test_quoted_text_is_not_missing(save):
    path = save('"land","n"\n"NA",1\nNA,4\n"ZA",NA\n"",2\n,3\n"ZA",""\n')
    rows = [("NA", 1), (None, 4), ("ZA", None), ("", 2), (None, 3), ("ZA", None)]
    assert read(path)[1] == read(path, null="NA")[1] == rows


@pytest.mark.parametrize(
    ("table", "options"), [("airports", {"null": "NA"}), ("planes", {}), ("weather", {})]
)
def test_files_written_by_r(table, options):
    assert not any("NA" in row for row in read(nycflights_original(table), alone=False, **options)[1])


def test_declared_types(save):
    path = save("code,n,text,text2\n3.10,1.0, a,x\n3.1,02,a,x\n")
    declared = ["code=text", "n=SMALLINT", "text=VARCHAR"]
    assert read(path, type=declared)[1] == [("3.10", 1, " a", "x"), ("3.1", 2, "a", "x")]
    for type_, cause in [
        ("code=INTEGER", "'3.1', which is no INTEGER"),
        ("code=DATE", "no DATE"),
        ("code=DUBLE", "'DOUBLE'"),
        ("code", "COLUMN=TYPE"),
        ("code=INT); SELECT (1", "Unknown type"),
    ]:
        with pytest.raises(RudsqlError, match=cause):
            read(path, type=[type_])


def test_a_declared_type_must_name_a_column_of_some_file(save):
    with Embedded(Options(read={"type": {"trays": "DOUBLE", "famly": "VARCHAR"}})) as engine:
        files = FileReader(engine)
        files.source(save(CLEAN))
        files.lookup(save("crop,family\nKale,cabbage\n", "families.csv"))
        with pytest.raises(RudsqlError, match="Did you mean 'family'"):
            files.check_options(engine.options.read)


def test_a_lookup_takes_only_the_layout_that_it_needs(save):
    options = {"skip": 2, "encoding": "cp1252", "delimiter": ";", "decimal": ",", "thousands": "."}
    assert read(save(CLEAN), FileReader.lookup, **options) == (TYPES, ROWS)
    assert read(save(GERMAN.encode("cp1252")), FileReader.lookup, alone=False, **options) == (TYPES, ROWS)


@pytest.mark.parametrize("content", ["01;[0, 5[\n7;[5, 9[\n", '01,"[0, 5["\n7,"[5, 9["\n'])
def test_arx_files(save, content):
    found = read(save(content), lambda files, path: files.lookup(path, arx=True), skip=1)
    assert found == ({"value": "VARCHAR", "level_1": "VARCHAR"}, [("01", "[0, 5["), ("7", "[5, 9[")])


def test_names_of_files_and_folders_are_not_data(save):
    save("year\n1\n", "year=1999/d1.csv")
    assert read(save("year\n2024\n", "year=1999/d[1].csv"))[1] == [(2024,)]


def test_globs_match_columns_by_name(save, tmp_path):
    save("a,b\n1,x\n", "1.csv")
    save("b;a\ny;1.5\n", "2.csv")
    assert read(tmp_path / "*.csv")[1] == [(1, "x"), (1.5, "y")]
    for year, value in [(2023, 1), (2024, 1.4)]:
        pq.write_table(pa.table({"x": [value]}), save("", f"year={year}/part.parquet"))
    assert read(tmp_path / "*/*.parquet")[1] == [(1, 2023), (1.4, 2024)]


@pytest.mark.parametrize(
    ("suffix", "pack"), [("GZ", gzip.compress), ("zst", lambda raw: pa.compress(raw, "zstd", asbytes=True))]
)
def test_compressed_files_whole_and_cut_short(save, suffix, pack):
    assert read(save(pack(CLEAN.encode()), f"crops.csv.{suffix}")) == (TYPES, ROWS)
    packed = pack("\n".join(map(str, range(60_000))).encode())
    with pytest.raises(RudsqlError, match="Cannot read"):
        read(save(packed[: len(packed) // 2], f"cut.csv.{suffix}"))


def test_parquet_is_read_in_place_and_its_iso_text_takes_calendar_levels(tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"day": ["2024-01-05", "2024-01-20", "2024-02-01"], "n": [1, 1, 2]}), path)
    with Embedded(Options()) as engine:
        assert FileReader(engine).source(path).sql == f"read_parquet('{path}')"
    assert read(path, type={"day": "DATE"})[0]["day"] == "DATE"
    assert rudsql.check(path, "day:month -> n").exit_code == 0


def test_json_lines(save):
    lines = (
        '{"id": 123456789012345678901, "zip": "12", "on": "2024-01-02", "x": 1, "tags": [1]}\n'
        '{"id": 123456789012345678902, "x": 1.5, "no": null}\n'
    )
    types, rows = read(save(lines, "t.jsonl"))
    assert list(types.values()) == ["HUGEINT", "BIGINT", "DATE", "DOUBLE", "BIGINT[]", "VARCHAR"]
    assert rows[0][0] + 1 == rows[1][0]
    for content, cause in [
        (lines[:-9], "whole JSON object"),
        ('{"on": "01-02-23"}', "--date-format"),
        ('{"a": 1, "A": 2}', "Rename"),
    ]:
        with pytest.raises(RudsqlError, match=cause):
            read(save(content, "t.jsonl"))


@pytest.mark.parametrize(("start", "encoding"), [("", "utf-8"), ("// crops\n", "utf-8"), ("", "utf-16")])
def test_json_text_is_typed_as_in_csv(save, start, encoding):
    rows = (line.strip().split(";") for line in GERMAN.replace("Mâche", " Ma\u0302che", 1).splitlines()[1:])
    content = start + "".join(json.dumps(dict(zip(TYPES, row, strict=True))) + "\n" for row in rows)
    assert read(save(content.encode(encoding), "t.jsonl"), alone=False) == (TYPES, ROWS)


def test_totals_in_json_and_in_declared_columns(save):
    rows = [{"k": k, "n": n, "tags": [1]} for k, n in [("a", 1), ("b", 2), ("Total", 3)]]
    with pytest.raises(RudsqlError, match="row of totals"):
        read(save(json.dumps(rows), "t.json"))
    path = save("k,n\na,1\nb,2\nTotal,3\n")
    with pytest.raises(RudsqlError, match="row of totals"):
        read(path, type="n=INTEGER")
    assert len(read(path, type="k=VARCHAR")[1]) == 3


def test_json_numbers_are_never_in_doubt_and_nested_keys_keep_their_case(save):
    content = '{"x": 1.200, "y": "0,5", "in": {"id": 1, "ID": 2}}\n{"x": 1.2, "y": "1.000,5"}\n'
    assert read(save(content, "t.jsonl"))[1] == [(1.2, 0.5, [("id", "1"), ("ID", "2")]), (1.2, 1000.5, None)]


@pytest.mark.parametrize("cells", ["01/02/2024 03/04/2024", "3.1 3.10", "NA Ghent", "$1.5 2.5"])
def test_a_doubt_stops_only_a_run_that_uses_the_column(save, tmp_path, cells):
    one, other = cells.split()
    path, rows = save(f"k,v,odd,twice,Twice\na,x,{one},,\na,y,{other},,\n"), tmp_path / "rows.csv"
    assert not rudsql.check(path, "k -> v", violations=rows).passed
    assert rows.read_text().splitlines()[1] == f"k -> v,a,y,{other},,"
    levels = {"hierarchies": {"attributes": {"odd": {"levels": ["month", 10]}}}}
    assert rudsql.check(path, "v -> k", **levels).passed
    for rule, options in [("k -> odd", {}), ("k -> odd:10", levels), ("k -> v", {"where": "odd IS NULL"})]:
        with pytest.raises(RudsqlError, match="'odd' holds"):
            rudsql.check(path, rule, **options)


def test_figures_that_all_have_a_unit_are_text(tmp_path):
    (path := tmp_path / "scores.csv").write_text("ward,score\na,97.5%\na,97.5%\nb,100%\nc,empty\n")
    result = rudsql.check(path, "ward -> score")
    assert (result.passed, result.columns["score"].type) == (True, "VARCHAR")
