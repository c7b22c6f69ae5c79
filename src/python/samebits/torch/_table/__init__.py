"""Says for each op who runs it, and in which types."""

import importlib
import pkgutil

from .._legacy import with_legacy_rows
from .._rows import Op

_parts = (importlib.import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__))
ROWS: list[Op] = with_legacy_rows([row for part in _parts for row in part.ROWS])
