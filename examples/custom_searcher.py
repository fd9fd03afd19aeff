"""A Searcher that finds words by their sound, for speech-to-text input. Needs no extra.

A Searcher only puts candidates forward. The Graph still ranks them by importance, recency and use,
and fits the answer to its budget. This one reads every fact, so it suits a small memory.
"""

import re

import leangraph
from leangraph.protocols import Candidate

ALIKE = str.maketrans("cqzvdbgmj", "kksftpknk", "aeiouyhw")


def sounds(text):
    words = re.findall(r"[a-z]{4,}", text.lower().replace("ph", "f"))
    return {re.sub(r"(.)\1+", r"\1", word.translate(ALIKE)) for word in words}


class SoundSearcher:
    def candidates(self, reader, query, limit):
        heard = sounds(query.text)
        found = [
            Candidate(fact=fact, score=len(shared))
            # `query.where` holds the caller's filters, such as scope and kind.
            for fact in reader.scan(query.where)
            if (shared := heard & sounds(f"{fact.entity} {fact.text}"))
        ]
        return sorted(found, key=lambda candidate: -candidate.score)[:limit]


if __name__ == "__main__":
    with leangraph.open(":memory:", searcher=SoundSearcher()) as graph:
        graph.remember("runs the payroll", entity="Kathryn")
        graph.remember("looks after the servers", entity="Phillip")
        for hit in graph.recall("who is Catherine?").hits:
            print(f"{hit.fact.entity} {hit.fact.text}")
