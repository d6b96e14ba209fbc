"""Tables of results."""

from collections.abc import Mapping
from typing import Any

from .panels import as_text


def table(rows: Mapping[Any, Mapping[Any, object]], title: str = "") -> Any:
    """Return ``{row: {column: value}}`` as a pandas table of text, with ``title`` in its corner."""
    import pandas as pd  # slow to import, and only tables need it

    cells = {name: {column: as_text(x) for column, x in row.items()} for name, row in rows.items()}
    return pd.DataFrame(list(cells.values()), list(cells)).fillna("").rename_axis(columns=title)
