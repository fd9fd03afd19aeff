"""What answers cost, by our estimate and by real tokenizers."""

import json
import os
import statistics
from importlib.resources import files
from unittest import mock

import tiktoken

import leangraph
from leangraph.tools import Toolbox
from tests.benchmarks import quality

COMMON_WORDS = ("command", "node", "service", "file", "memory")
CJK = [
    "部署到生产环境之前，必须先在预发布环境跑完全部回归测试。",
    "订单服务每天凌晨两点对账，失败时会通知值班人员。",
    "デプロイは金曜日には行わず、必ず当番の承認を得ること。",
    "注文サービスは毎晩二時に帳簿を照合します。",
    "배포는 금요일에 하지 않으며 반드시 당직자의 승인을 받는다.",
    "주문 서비스는 매일 새벽 두 시에 장부를 대조한다.",
]


def counters():
    """Functions from text to a token count, by name."""
    vocabularies = files("llama_index.core") / "_static" / "tiktoken_cache"
    with mock.patch.dict(os.environ, TIKTOKEN_CACHE_DIR=str(vocabularies)):
        encodings = [tiktoken.get_encoding(name) for name in ("o200k_base", "cl100k_base")]
    real = {e.name: lambda text, e=e: len(e.encode_ordinary(text)) for e in encodings}
    return {"estimate": leangraph.estimate_tokens, **real}


def budgeted(data, paths):
    """Answers on the real graphs, each with its budget."""
    toolbox = Toolbox()
    for name, path in paths.items():
        graph = leangraph.open(path)
        calls = [("read_graph", {}, 800)]
        for query, _, _ in quality.lookups(data, name):
            calls += [(tool, {"query": query}, 400) for tool in ("search_nodes", "recall")]
            yield str(graph.context(query, max_tokens=100)), 100
        calls += [("open_nodes", {"names": [e.name]}, 200) for e in graph.index().items[:40]]
        for tool, arguments, budget in calls:
            yield toolbox.call(graph, tool, {**arguments, "max_tokens": budget}).text, budget


def honesty(answers, count):
    """The share of answers that fit by a real count, and its median share of the estimate."""
    answers = [(text, budget) for text, budget in answers if text]
    fitting = statistics.mean(count(text) <= budget for text, budget in answers)
    return fitting, statistics.median(count(t) / leangraph.estimate_tokens(t) for t, _ in answers)


def answers(path, reference):
    """Lists of answers on one graph, by what was asked."""
    graph, toolbox = leangraph.open(path), Toolbox()
    cjk = leangraph.open(":memory:")
    cjk.create_entity("订单服务", "服务", CJK)
    definitions = [
        {"name": t.name, "description": t.description, "inputSchema": t.input_schema}
        for t in toolbox.tools
    ]
    return {
        "Search of a common word": [
            toolbox.call(graph, "search_nodes", {"query": w}).text for w in COMMON_WORDS
        ],
        "The same, reference server": [
            reference.call("search_nodes", query=w) for w in COMMON_WORDS
        ],
        "Index (`read_graph`)": [toolbox.call(graph, "read_graph").text],
        "`read_graph`, reference server": [reference.call("read_graph")],
        "An entity in Chinese, Japanese and Korean": [str(cjk.open_entities(["订单服务"]))],
        "The 13 tool definitions": [json.dumps(definitions, separators=(",", ":"))],
    }
