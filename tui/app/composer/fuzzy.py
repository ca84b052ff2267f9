"""Ranking many names against a few typed letters."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

_ENOUGH_LEADERS = 2000


class FuzzyMatcher:
    """Ranks a fixed list of names by how well they match typed letters."""

    def __init__(self, names: Iterable[str]) -> None:
        # Shallow and short first. One sort of them all would hold the interpreter's lock, and so the keys.
        groups: defaultdict[tuple[int, int], list[str]] = defaultdict(list)
        for name in names:
            groups[name.count("/", 0, -1), len(name)].append(name)
        self._names = [name for key in sorted(groups) for name in sorted(groups[key])]
        self._folded = [name.lower() for name in self._names]
        self._last: tuple[str, Iterable[int]] = ("", range(len(self._names)))

    def best(self, query: str, limit: int) -> list[str]:
        """Those that hold the query's letters in order: whole starts first, scattered letters last."""
        query = query.lower()
        if not query:
            return self._names[:limit]
        earlier, candidates = self._last
        if not query.startswith(earlier):
            candidates = range(len(self._names))
        # Possessive, so that a near miss costs one pass and not one for each way to pick the letters.
        holds = re.compile("".join(f"[^{letter}]*+{letter}" for letter in map(re.escape, query))).match
        folded = self._folded
        found = [index for index in candidates if holds(folded[index])]
        self._last = (query, found)

        def ranked() -> Iterator[tuple[int, int]]:
            leaders = 0
            for index in found:
                name = folded[index]
                base = name[name.rfind("/", 0, -1) + 1 :]
                if name.startswith(query) or base.startswith(query):
                    yield (0 if query in (name, base) else 1), index
                    leaders += 1
                    if leaders > _ENOUGH_LEADERS:
                        return  # the rest are deeper or longer than all of these
                else:
                    yield (2 if query in base else 3 if query in name else 4 if holds(base) else 5), index

        return [self._names[index] for _, index in heapq.nsmallest(limit, ranked())]
