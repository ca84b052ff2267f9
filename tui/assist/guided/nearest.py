"""Which of some lines a model means by one that it has not copied exactly."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

_NAME = re.compile(r"\b[\w.-]{1,80}/[\w./-]+|[^\W\d]\w*")  # a path counts as one
_TELLING_SHARE = 1 / 3  # of the options; a name that more of them have does not single one out
_NEAR_COPY = 0.8


def nearest(text: str, options: Sequence[str]) -> str | None:
    """The option that has all the text's names, or else a telling one. Of equals, the first.

    A name weighs the more, the fewer options have it. Numbers do not count: the text may have a new one.
    """
    if (text := text.strip()) in options:
        return text
    names, held = set(_NAME.findall(text)), [set(_NAME.findall(option)) for option in options]
    holders = Counter(name for own in held for name in own)

    def rating(number: int) -> tuple[float, float]:
        likeness = SequenceMatcher(None, text, options[number]).ratio()
        weight = math.fsum(math.log(len(options) / holders[name]) for name in names & held[number])
        return weight, likeness if likeness > _NEAR_COPY else 0

    best = max(range(len(options)), key=rating)
    shared = names & held[best]
    telling = any(holders[name] <= max(_TELLING_SHARE * len(options), 1) for name in shared)
    return options[best] if names and (shared == names or telling) else None
