"""An embedder that needs no model."""

import zlib

_SYNONYMS = {"automobile": "car", "physician": "doctor"}


class BagOfWords:
    """Texts are near if they share words or synonyms. `embedded` lists what it was given."""

    name = "bag-of-words"

    def __init__(self):
        self.embedded = []

    def embed(self, texts):
        self.embedded += texts
        vectors = [[0.01] + [0.0] * 255 for _ in texts]
        for vector, text in zip(vectors, texts, strict=True):
            for word in text.lower().split():
                vector[zlib.crc32(_SYNONYMS.get(word, word).encode()) % 256] += 1
        return vectors
