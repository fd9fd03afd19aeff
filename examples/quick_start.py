"""Remember, relate, recall, correct and undo. Needs no extra."""

from pathlib import Path
from tempfile import TemporaryDirectory

import leangraph

with TemporaryDirectory() as folder, leangraph.open(Path(folder, "memory.jsonl")) as graph:
    graph.remember("deploy with scripts/release.sh, never by hand", entity="shop-backend")
    port = graph.remember("listens on port 8080", entity="shop-backend").fact
    graph.remember("iOS and Android client", entity="shop-app")
    graph.relate("shop-app", "talks_to", "shop-backend")
    print(graph.recall("how do we deploy?", max_tokens=200))

    correction = graph.remember("listens on port 9090", replaces=port.id)
    print("After the correction:", graph.recall("which port?").hits[0].fact)

    graph.undo(correction.revision)
    print("After the undo:", graph.recall("which port?").hits[0].fact)
