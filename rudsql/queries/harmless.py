"""Admits the SQL of hierarchy and rules files only if it computes on the row at hand.

A function that sqlglot does not know could be anything, such as a macro that reads a file. So it must be
listed here. Those that sqlglot knows are plain, but for a few kinds.
"""

import re
from collections.abc import Iterable

from sqlglot import exp

from rudsql.engines.dialect import Dialect
from rudsql.errors import RudsqlError

# Names in lower case and without underscores, so that toStartOfDay and to_start_of_day are one.
_PLAIN_FUNCTIONS = {
    "text": r"""
        (left|right|length|substring|substr|lower|upper|reverse|position|trim|[lr]pad)(grapheme|utf8)?
        trim(left|right|both) (left|right)pad(utf8)? btrim strlen (octet|char|character)length ord locate
        prefix suffix stripaccents unaccent (nfc)?normalize(utf8nf.+)? printf format(string|number|bytes)
        formatreadable.+ quote(ident|literal|nullable) (not)?i?like(escape)? (not)?empty mask sentences bar
        (try)?regex(?!psplittotable).+ replace(one|all|regexp.+) extract(all|groups) match countmatches
        multisearch.+ splitby.+ tokens hastoken containssubstr (damerau)?levenshtein hamming(distance)?
        jaccard jarosimilarity mismatches metaphone dmetaphone parse(dirname|dirpath|filename|path) pathjoin
        url(en|de)code urlextract.+ (en|de)codeurlcomponent domain(withoutwww)? topleveldomain protocol
        path firstsignificantsubdomain cutquerystring extracturlparameter convert(from|to)
    """,
    "numbers": r"""
        add subtract multiply divide plus minus negate (int|f)?div(orzero)? [fp]?mod modulo positivemodulo
        even gcd lcm greatestcommondivisor leastcommonmultiple l?gamma binom erfc? hypot log1p expm1 exp(2|10)
        round(even|bankers|down|toexp2|age|duration) bround is(finite|infinite) signbit nextafter scale
        minscale trimscale try(add|subtract|multiply|divide|mod) (un)?bin conv (to|from)(base|binary|utf8)
        bit(and|or|xor|not|count|position|test|shift.+) bitwise.+ shift(left|right).* [gs]et(bit|byte)
    """,
    "hashes": r"hash xxhash(32|64) (sip|city|farm|int)hash\d+ murmurhash.+ crc32 md5number.* sha\d+ base64.*",
    "times": r"""
        (date|time|timestamp)(part|sub|name|format) age century decade era millennium julian iso(year|week)
        yearweek weekday daysinmonth (milli|micro|nano)second epoch(ns|us) timezone(hour|minute)? timeslot
        (try)?make(date|time|timestamp.*|.+interval) trystrptime normalizedinterval (from|to)utctimestamp
        to(startof|relative|dayof|lastdayof|interval|iso|yyyy|unixtimestamp).* tomonday totimezone
        (to|add|subtract)(year|quarter|month|week|day|hour|minute|(milli|micro|nano)?second|decade)s?
        to(centuries|millennia|iso8601) (parse|format)datetime.* fromunixtimestamp.* lastdayofmonth dow doy
    """,
    "conversions": r"""
        to(u?int\d+|float\d+|decimal\d+|date(32|time|time64)?|(fixed)?string|bool|uuid|ipv[46])(or.+)?
        tryto(number|date|timestamp|binary) accuratecast(or.+)? ipv[46].+ host network masklen family
        uuidextract.+ multiif is(not)?null assumenotnull (zeroifnull|nullifzero) num(non)?nulls switch error
    """,
    "nested values": r"""
        (list|array)(?!join$|shuffle|random|partialshuffle|agg$)[a-z]+ has(any|all)? indexof elementat
        tryelementat slice range row tuple(element)? namedstruct apply gradeup variant(extract.*|keys|typeof)
        struct(concat|contains|extractat|has|indexof|insert|keys|position|update|values) fromjsonstrict
        json(deepmerge|insert|mergepatch|normalize|pretty|quote|replace|transform.*)
        map(concat|contains.*|entries|extract.*) union(extract|tag) (to|rowto|arrayto)jsonb? isvalidjson
        (simple)?jsonb?(extract|has|length|arraylength|contains|exists|valid|value|query|typeof|structure).*
        st(x|y|astext|aswkt|geomfromtext|point|geohash) geohashencode geotoh3 h3toparent
    """,
}
_PLAIN = "|".join(" ".join(_PLAIN_FUNCTIONS.values()).split())
# By the names of sqlglot's classes.
_IMPURE = (
    r"(Current|Session|Read|AI|ML|Utc|Local[tT]ime|Rand|Seq\d|Generate(Text|Embedding|Table|Bool|Int|Double))\w*"
    r"|Systimestamp|Secret|ToFile|Predict|VectorSearch|FeaturesAtTime|GapFill|NextValueFor|DynamicIdentifier"
    r"|Uuid|Uniform|Normal|Zipf|Shuffle|RowNumber|Columns|Star|PositionalColumn|Parameter|Placeholder"
    r"|Operator|ObjectIdentifier|Pseudocolumn"
)
_TABLES = (exp.Query, exp.Table, exp.UDTF, exp.Explode, exp.ExplodingGenerateSeries, exp.Inline, exp.Stack)


def harmless(text: str, place: str, dialect: Dialect, columns: Iterable[str]) -> exp.Expr:
    """`text` as an expression, or else an error that names the part of it that looks beyond the row."""
    names = {name.casefold() for name in columns}
    tree = dialect.parse_expression(text, place)
    # What runs is sqlglot's spelling of it, in which some string literals become bare words.
    for spelling in (tree, dialect.parse_expression(dialect.render(tree), place)):
        for node in spelling.walk():
            if fault := _fault(node, dialect, names):
                raise RudsqlError(
                    f"{place} may compute only on the row at hand, but {node.sql(dialect.name)} {fault}."
                )
    return tree


def _fault(node: exp.Expr, dialect: Dialect, columns: set[str]) -> str | None:
    match node:
        case _ if isinstance(node, _TABLES):
            return "is a subquery or a table"
        case exp.In() if node.args.get("field") and not dialect.takes_list_after_in:
            return "reads a table"
        case exp.AggFunc() | exp.Window():
            return "reads other rows"
        case exp.Anonymous() if not re.fullmatch(_PLAIN, node.name.lower().replace("_", "")):
            return "is not known as a plain function of its arguments"
        case exp.Column() if not columns & {name.casefold() for name in _names(node)}:
            return "is not a column"  # such as `user`, or to ClickHouse a table after IN
        case exp.Dot() if _may_call_anything(node, dialect, columns):
            return "may call a function of the database"
        case exp.Literal() | exp.Identifier() | exp.RawString() if (
            dialect.fills_in_variables and "${" in node.name
        ):
            return "reads a variable"
        case _ if re.fullmatch(_IMPURE, type(node).__name__):
            return "does not follow from the row"
    return None


def _names(column: exp.Column) -> list[str]:
    """Those of `table.column.field`, one of which is the column's, unless that has dots in it."""
    parts = [part.name for part in column.parts]
    return [*parts, ".".join(parts)]


def _may_call_anything(dot: exp.Dot, dialect: Dialect, columns: set[str]) -> bool:
    """`schema.f(x)` is not the built-in f."""
    if not isinstance(dot.expression, exp.Func):
        return dialect.calls_by_field
    is_schema = isinstance(dot.this, exp.Identifier) and dot.this.name.casefold() not in columns
    return is_schema or not dialect.calls_by_method
