import random

import pytest

import leangraph
from leangraph import Entity, Fact, InputError, Limits, Relation
from leangraph._search import similarity

# Assembled here so that secret scanners do not take this file for a leak.
RANDOM = "Zk3vQ9xT1bLm7RcW2yHn5DgJ8sPa4UeF6oXi"
CREDENTIALS = [
    "-----BEGIN OPENSSH " + "PRIVATE KEY----- " + RANDOM,
    "AKIA" + "Q3ZK7VT2BLM5RCWY",
    "ghp_" + RANDOM,
    "sk-ant-" + "api03-" + RANDOM,
    "sk-" + RANDOM,
    "sk-proj-" + "XxX" + RANDOM,
    "gsk_" + RANDOM,
    "mysql://me@example.com:" + "$3cr/3tPw9@db",
    "xoxb-" + "1234567890-" + RANDOM,
    "sk_live_" + RANDOM,
    "AIza" + RANDOM[:35],
    "postgresql://app:" + "s3cr3tPw@db.internal/shop",
    "redis://:" + "s3cr3tPw@cache:6379",
]
HARMLESS = [
    "commit 84e52006c1f3a9b7d2e8f4a6b5c3d1e9f7a8b6c4",
    "id 123e4567-e89b-12d3-a456-426614174000",
    "sha256:" + "9f86d081884c7d65" * 4,
    "postgresql://app:${DB_PASSWORD}@db/shop and https://user:<password>@host",
    "postgresql://user:password@localhost/db",
    "AKIAIOSFODNN7EXAMPLE and ghp_" + "x" * 36,
    "the file starts with -----BEGIN RSA PRIVATE KEY----- and is in the vault",
    "see https://example.com:8443/a@b and ssh://git@host:22/repo",
    "https://x-access-token:GITHUB_TOKEN@example.com/a and sk-ant-api03-INSERT_YOUR_KEY_HERE_NOW",
    "docker://nginx:1.25@sha256:9f86d081 on the branch sk-admin-panel-refactor-permissions",
    "task-queue-for-the-nightly-billing-reconciliation-job",
]


@pytest.mark.parametrize("secret", CREDENTIALS)
def test_a_credential_is_refused_without_being_echoed(secret):

    graph = leangraph.open(":memory:")
    fact = graph.remember("harmless", entity="a").fact
    for write in (
        lambda: graph.remember(f"use {secret}"),
        lambda: graph.remember("x", metadata={"key": secret}),
        lambda: graph.add_facts("a", [secret]),
        lambda: graph.update(fact.id, tags=[secret]),
        lambda: graph.create_entity(secret, "key"),
        lambda: graph.create_entity(secret, "key", ["x" * 400]),
    ):
        with pytest.raises(InputError, match="Record where the secret is kept") as error:
            write()
        assert secret[-12:] not in str(error.value)
    with pytest.raises(leangraph.NotFoundError) as error:
        graph.find_fact("a", secret)
    assert secret[-12:] not in str(error.value)
    assert graph.revision == 1
    graph.using(limits=Limits(refuse_credentials=False)).remember(secret)
    report = graph.doctor()
    assert report.damaged
    assert secret[-12:] not in repr(report) + str(report)


def test_hashes_uuids_and_placeholders_pass(graph):
    assert len(graph.create_entity("a", "t", HARMLESS).facts) == len(HARMLESS)


def test_doctor_finds_each_kind_of_problem_with_a_remedy(graph):
    facts = {
        "crowded": [f"fact {n}" for n in range(16)] + ["Fact  0", "x" * 301],
        "diary": ["2026-01-01: only dated"],
        "PENDING launch": ["2020-01-01: waiting"],
    }
    graph.load(
        [
            *(
                Entity(id="", name=name, type="t")
                for name in ("shop-backend", "Shop_Backend", "task-1", "task-2")
            ),
            *(
                Fact(id=f"{name}{n}", entity=name, text=t)
                for name in facts
                for n, t in enumerate(facts[name])
            ),
            Relation(subject="crowded", type="uses", object="gone"),
        ]
    )
    report = graph.doctor()
    assert {finding.check for finding in report.findings} == {
        "dangling-relation",
        "duplicate",
        "over-budget",
        "long-fact",
        "no-identity",
        "pending-unattached",
        "pending-quiet",
        "similar-names",
    }
    assert all(finding.remedy for finding in report.findings)
    assert [f.entities for f in report.findings if f.check == "similar-names"] == [
        ("Shop_Backend", "shop-backend")
    ]
    assert (report.damaged, report.pending, graph.revision) == (True, ("PENDING launch",), 1)


def test_a_tidy_graph_has_no_findings(graph):
    graph.create_entity("billing", "service", ["charges customers"])
    graph.create_entity("ledger", "service", ["records charges"])
    graph.relate("billing", "writes_to", "ledger")
    assert graph.doctor().findings == ()


def test_compact_archives_the_overflow(graph):
    graph.load(Fact(id="", entity="a", text=f"2026-01-{n + 1:02}: event") for n in range(18))
    assert [fact.text[:10] for fact in graph.compact().archived] == [
        "2026-01-01",
        "2026-01-02",
        "2026-01-03",
    ]


def test_dedupe_supersedes_the_older_copy_and_prune_deletes_it(graph):
    old = graph.remember("always use strict TypeScript", tags=["ts"]).fact
    new = graph.remember("Always use strict TypeScript!").fact
    graph.remember("always use strict TypeScript.", scope="project:x")
    graph.remember("always use strict TypeScript", entity="another thing")
    assert [cluster.facts for cluster in graph.duplicates()] == [(old, new)]
    assert len(graph.duplicates(cross_scope=True).items[0].facts) == 3
    assert graph.similar(new.id).items[0].score > 0.9
    graph.dedupe()
    assert (graph.get(old.id).superseded_by, graph.get(new.id).tags) == (new.id, ("ts",))
    assert graph.prune(days=1).facts == ()
    assert [fact.id for fact in graph.prune().facts] == [old.id]


def test_clusters_are_found_without_comparing_all_pairs(monkeypatch):
    rng, compared, real = random.Random(1), [], similarity.text_similarity
    vocabulary = ["".join(rng.choices("abcdefghijklmnop", k=6)) for _ in range(3_000)]
    sentences = [" ".join(rng.sample(vocabulary, 8)) for _ in range(2_000)]
    sentences += [sentence + " too" for sentence in sentences[:50]]
    monkeypatch.setattr(
        similarity, "text_similarity", lambda *pair: compared.append(1) or real(*pair)
    )
    facts = [Fact(id=str(n), entity="a", text=text) for n, text in enumerate(sentences)]
    assert len(similarity.clusters(facts, 0.85)) == 50
    assert len(compared) < 20 * len(facts)


def test_loading_twice_adds_nothing_and_a_taken_id_is_replaced(graph):
    graph.load([Fact(id="1", entity="a", text="from one store")])
    records = [
        Fact(id="1", entity="a", text="old", superseded_by="2"),
        Fact(id="2", entity="a", text="new"),
    ]
    assert graph.load(records, dry_run=True).added["facts"] == 2
    assert graph.revision == 1
    graph.load(records)
    assert graph.load(records).revision is None
    assert [step.node.text for step in graph.linked("2")] == ["old"]
    assert graph.get("1").state == "current"


@pytest.mark.parametrize("successors", [{"a": "missing"}, {"a": "a"}, {"a": "b", "b": "a"}])
def test_a_load_never_hides_a_fact_behind_a_broken_link(graph, successors):
    loaded = graph.load(
        Fact(id=i, entity="e", text=f"walrus {i}", superseded_by=s) for i, s in successors.items()
    )
    assert len(loaded.problems) == 1
    assert graph.recall("walrus").hits
    assert not graph.doctor().damaged


def test_a_programs_records_are_never_duplicates(graph):
    for user in ("a", "b"):
        graph.remember("loves pizza", scope=f"user:{user}", metadata={"item": {"phone": user}})
    assert graph.dedupe(cross_scope=True).revision is None
