"""Fills the templates, in which the user's text stays text."""

import re
from pathlib import Path

from rudsql.errors import missing_extra
from rudsql.results.values import ESCAPE, printable, share, unambiguous

try:
    import jinja2
    from markupsafe import Markup, escape
except ModuleNotFoundError as error:
    raise missing_extra("--report", "report") from error

_RIGHT_TO_LEFT = r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]+"
_PHRASE = re.compile(rf"{_RIGHT_TO_LEFT}(?:[ \u200c\u200d0-9]+{_RIGHT_TO_LEFT})*")


def rendered(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)


def _isolated(text: str) -> Markup:
    """A phrase that runs right to left would else swap places with the figures and phrases beside it."""
    return Markup(_PHRASE.sub(r"<bdi>\g<0></bdi>", str(escape(printable(text)))))


def _cell(text: str) -> Markup:
    def marked(found: re.Match[str]) -> str:
        return found[0] if found[0] == "\\\\" else f'<span class="escape">{found[0]}</span>'

    return Markup(ESCAPE.sub(marked, str(_isolated(unambiguous(text)))))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "printable": printable,
    "text": _isolated,
    "cell": _cell,
    "share": share,
    "whole": "{:,}".format,
}
