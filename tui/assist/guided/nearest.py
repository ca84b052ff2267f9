"""Which of some lines a model means by one that it has not copied exactly."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

_NAME = re.compile(r"[^\W\d]\w*")
_ENOUGH_WEIGHT = 0.5
_NEAR_COPY = 0.8


def nearest(text: str, options: Sequence[str]) -> str | None:
    """The option that has the text's first name and most of its others. Of equals, the first.

    A name weighs the more, the fewer options have it. Numbers do not count: the text may have a new one.
    """
    if (text := text.strip()) in options:
        return text
    names, held = _NAME.findall(text), [set(_NAME.findall(option)) for option in options]
    holders = Counter(name for own in held for name in own)
    weights = {name: math.log((len(options) + 1) / max(holders[name], 1)) for name in names}

    def rating(number: int) -> tuple[float, float]:
        likeness = SequenceMatcher(None, text, options[number]).ratio()
        shared = sum(weight for name, weight in weights.items() if name in held[number])
        return shared / sum(weights.values()), likeness if likeness > _NEAR_COPY else 0

    best = max((n for n, own in enumerate(held) if names and names[0] in own), key=rating, default=None)
    return options[best] if best is not None and rating(best)[0] > _ENOUGH_WEIGHT else None
