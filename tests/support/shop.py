"""A small project whose memory has one fact for the brief, one for a prompt and one for a file."""

import leangraph

RULE = "Never push to main"
FACT = "Migrations run with the flour-db script"
CITED = "Charges are retried three times"
PROMPT = "how do migrations run?"


def fill(store, folder):
    (folder / "billing.py").write_text("RETRIES = 3\n")
    with leangraph.open(store, root=folder) as graph:
        graph.remember(FACT, entity="db", scope="project:shop")
        graph.remember(CITED, entity="billing", cites=["billing.py:1"])
        # These newer facts fill the brief, which leaves the two above out.
        with graph.transaction() as tx:
            for n in range(50):
                tx.remember(f"Shelf {n} holds crates and barrels")
            tx.remember(RULE, pinned=True)
