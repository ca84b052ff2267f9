"""How many parameters a model has, going by a name or by a server's label such as `7.6B`."""

import re

SMALL = 10_000_000_000
"""A model with fewer parameters is small."""
TINY = 3_500_000_000
"""A model with fewer parameters cannot drive tools by itself."""

# `8x7b` has eight experts, and `E4B` runs like a 4B. `A3B` counts only the active part, so it is not read.
_SIZE = re.compile(r"(?<![a-z\d])(?<!\d\.)(?:(\d{1,3})x|e)?(\d{1,4}(?:\.\d+|_\d)?)([mbt])(?![a-z\d])")
_UNITS = {"m": 1e6, "b": 1e9, "t": 1e12}
_FEWEST = 20_000_000  # the `1M` in a name is its window


def parameters_in(name: str) -> int:
    """0 if it names no size."""
    found = _SIZE.findall(re.split(r"[/\\]", name.lower().rstrip("/\\"))[-1])
    sizes = [
        int(experts or 1) * float(size.replace("_", ".")) * _UNITS[unit] for experts, size, unit in found
    ]
    return int(max((size for size in sizes if size >= _FEWEST), default=0))
