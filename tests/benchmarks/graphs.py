"""Seeded graphs whose words follow Zipf's law, and queries drawn from them."""

import json
import random
from itertools import accumulate

FACTS_PER_ENTITY = 10
_VOCABULARY = 30_000
_TYPES = ["service", "person", "decision", "library", "incident", "task", "rule", "project"]
_RELATIONS = ["depends_on", "owns", "blocks", "uses", "talks_to"]


class ZipfGraph:
    """`facts` facts of 6 to 16 words, ten to an entity, and about one relation an entity."""

    def __init__(self, facts, seed=7):
        self.entities = max(facts // FACTS_PER_ENTITY, 1)
        self._seed = seed
        rng = random.Random(seed)
        syllables = [c + v for c in "bcdfghjklmnprstvwz" for v in "aeiou"]
        words = {}
        while len(words) < _VOCABULARY:
            words["".join(rng.choices(syllables, k=rng.randint(2, 4)))] = None
        self._words = list(words)
        self._weights = list(accumulate(1 / rank for rank in range(1, _VOCABULARY + 1)))

    def sentence(self, rng):
        return " ".join(rng.choices(self._words, cum_weights=self._weights, k=rng.randint(6, 16)))

    def name(self, number):
        return f"{self._words[100 + number * 7 % (_VOCABULARY - 100)]}-{number}"

    def facts_of(self, number):
        rng = random.Random(self._seed * 10_000_019 + number)
        return [self.sentence(rng) for _ in range(FACTS_PER_ENTITY)]

    def write(self, path):
        """In the reference server's format."""
        rng = random.Random(self._seed)
        with path.open("w", encoding="utf-8") as file:
            for n in range(self.entities):
                entity = {"type": "entity", "name": self.name(n), "entityType": rng.choice(_TYPES)}
                print(_line({**entity, "observations": self.facts_of(n)}), file=file)
            for n in range(1, self.entities):
                ends = {"from": self.name(n), "to": self.name(rng.randrange(n))}
                relation = {"type": "relation", **ends, "relationType": rng.choice(_RELATIONS)}
                print(_line(relation), file=file)
        return path

    def queries(self, count):
        """One to four adjacent words of a stored fact; half of the queries have one word."""
        rng = random.Random(self._seed + 1)
        found = []
        for n in range(count):
            words = rng.choice(self.facts_of(rng.randrange(self.entities))).split()
            length = 1 if n % 2 else rng.randint(2, 4)
            start = rng.randrange(len(words) - length + 1)
            found.append(" ".join(words[start : start + length]))
        return found

    def names(self, count):
        rng = random.Random(self._seed + 2)
        return [self.name(rng.randrange(self.entities)) for _ in range(count)]


def _line(record):
    return json.dumps(record, separators=(",", ":"))
