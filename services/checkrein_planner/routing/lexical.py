"""Ranks documents by the words that they share with a query: BM25F at its customary constants. It does no I/O."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import AnyStr

from checkrein_planner.routing.terms import terms

MAX_QUERY_CHARACTERS = 2000

_SATURATION, _LENGTH_PENALTY = 1.2, 0.75  # k1 and b


class Index:
    """A document is one text, or several fields. Each field's length is judged apart, so a long one drowns no other."""

    def __init__(self, documents: Mapping[str, str | Sequence[str]]) -> None:
        self._names = list(documents)
        fields = [[document] if isinstance(document, str) else document for document in documents.values()]
        frequencies: defaultdict[str, defaultdict[int, float]] = defaultdict(lambda: defaultdict(float))
        for texts in zip(*fields, strict=True):
            cut = [terms(text) for text in texts]
            total = sum(map(len, cut))
            for number, found in enumerate(cut):
                for term, count in Counter(found).items():
                    length = 1 - _LENGTH_PENALTY + _LENGTH_PENALTY * len(found) * len(cut) / total
                    frequencies[term][number] += count / length
        self._postings = {term: self._weighed(holders) for term, holders in frequencies.items()}

    def scores(self, query: str) -> dict[str, float]:
        """For every document, in their order. One that shares no term with the query scores 0."""
        scores = [0.0] * len(self._names)
        for term in dict.fromkeys(terms(ends(query, MAX_QUERY_CHARACTERS))):
            for number, score in self._postings.get(term, ()):
                scores[number] += score
        return dict(zip(self._names, scores, strict=True))

    def best(self, query: str, count: int) -> list[str]:
        """Only documents that match, best first. Of equals, the earlier comes first."""
        return highest({name: score for name, score in self.scores(query).items() if score}, count)

    def _weighed(self, holders: Mapping[int, float]) -> list[tuple[int, float]]:
        rarity = math.log(1 + (len(self._names) - len(holders) + 0.5) / (len(holders) + 0.5))
        return [(number, rarity * often / (often + _SATURATION)) for number, often in holders.items()]


def highest(scores: Mapping[str, float], count: int) -> list[str]:
    return heapq.nlargest(count, scores, key=scores.__getitem__)


def ends(text: AnyStr, max_length: int) -> AnyStr:
    """The start and the end of a long text. A request stands before or after what is pasted with it."""
    return text if len(text) <= max_length else text[: max_length // 2] + text[-max_length // 2 :]
