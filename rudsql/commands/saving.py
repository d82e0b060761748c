"""What a command must know, beside the rules that it finds, to save them for `check`."""

from dataclasses import replace

from rudsql.commands.schema import Schema
from rudsql.errors import RudsqlError
from rudsql.queries.harmless import harmless
from rudsql.results.rules_file import Meaning, is_rules_file


def meaning_of(schema: Schema, nulls: str) -> Meaning:
    table = schema.table
    options = replace(table.engine.options, progress=None)  # a callback could not be pickled
    meaning = Meaning(options, nulls, schema.specs or {})
    try:
        if options.where:
            harmless(options.where, "A --where that is saved with rules", table.dialect, table.columns)
    except RudsqlError as error:
        return unsavable(meaning, error)
    return meaning


def unsavable(meaning: Meaning, why: RudsqlError) -> Meaning:
    """A run that is to save its rules stops now. Any other stops only if they are saved later."""
    if is_rules_file(meaning.options.output):
        raise why
    return replace(meaning, refusal=str(why))
