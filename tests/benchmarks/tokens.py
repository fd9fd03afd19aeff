"""What answers cost, by our estimate and by real tokenizers."""

import json

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import leangraph
from leangraph.tools import Toolbox

# GPT-2's byte-level vocabulary is old and English; XLM-RoBERTa's covers a hundred languages.
TOKENIZERS = {"GPT-2": "openai-community/gpt2", "XLM-RoBERTa": "FacebookAI/xlm-roberta-base"}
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
    found = {"estimate": leangraph.estimate_tokens}
    for name, model in TOKENIZERS.items():
        encode = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json")).compile().encode
        found[name] = lambda text, encode=encode: len(
            encode(text, add_special_tokens=False, truncation=None).ids
        )
    return found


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
