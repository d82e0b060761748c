"""The cells of histograms, and their windows where the target has a width (RUD paper, last section)."""

from collections.abc import Sequence

from rudsql.cuboids.layout import Histogram, Layout, Neighbours
from rudsql.cuboids.steps import Steps
from rudsql.engines.dialect import Dialect, aliased, numbered, qualified, subquery
from rudsql.model.columns import Sql
from rudsql.queries.windows import swept


def by_neighbours(layout: Layout, requests: Sequence[Histogram]) -> list[dict[int, Histogram]]:
    """The requests that one `histograms` can serve, by their positions."""
    alike: dict[Neighbours | None, dict[int, Histogram]] = {}
    for number, each in enumerate(requests):
        alike.setdefault(layout.neighbours_in(each.right), {})[number] = each
    return list(alike.values())


def class_keys(steps: Steps) -> list[Sql]:
    return numbered("class", len(steps.words.names))


def histograms(steps: Steps, requests: Sequence[Histogram]) -> Sql:
    """A subquery of `rules/histograms.sql`. With a width, a cell also has the rows in its window."""
    words = steps.words
    near = words.layout.neighbours_in(requests[0].right)
    cells = subquery(
        steps.sql(
            "rules/histograms.sql",
            is_covered=steps.has_none("cover", [each.left_flags for each in requests]),
            left=aliased(steps.masked("keep", [each.left for each in requests]), class_keys(steps)),
            keys=aliased(qualified("cells", words.names), words.names),
            has_target=steps.has_none("need", [each.right_flags for each in requests]),
            **positions(steps, near),
        )
    )
    return with_windows(steps.dialect, cells, class_keys(steps)) if near else cells


def positions(steps: Steps, near: Neighbours | None) -> dict[str, Sql]:
    """A cell's `spot` among the target's values, and how many `below` that are its neighbours."""
    rank, below, is_null = (steps.words.code(steps.dialect, mask) for mask in near or (0, 0, 0))
    return {"spot": Sql(f"{rank} - {is_null}"), "below": below}  # NULL has rank 0, and is nobody's neighbour


def with_windows(dialect: Dialect, cells: Sql, keys: Sequence[Sql]) -> Sql:
    """The cells, each with `n_window`: the rows of its class that lie at or above it, within the width."""
    # DuckDB sorts nearly twice as fast if the key fits in 32 bytes.
    group = [dialect.spell("narrowed", x=Sql("candidate"), type=Sql("USMALLINT")), *keys]
    return swept(dialect, cells, group, Sql("-spot"), Sql("below - spot"), n_window=Sql("n_gh"))


def near_classes(steps: Steps, requests: Sequence[Histogram], wide: Sql) -> Sql:
    group = qualified("histograms", class_keys(steps))
    return steps.dialect.sql(
        "rules/near_classes.sql",
        windows=histograms(steps, requests),
        keys=aliased(group, steps.words.names),
        group=group,
        wide=wide,
    )
