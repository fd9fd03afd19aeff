"""An agent loop with no framework, in the format of OpenAI's Chat Completions. Needs no extra.

The model is scripted, so no API key is needed.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace as Object

import leangraph
from leangraph.integrations import FunctionTools


def scripted(messages, **_):
    """Stores a statement, looks a question up, and then repeats what the tool said."""
    text = messages[-1]["content"]
    if messages[-1]["role"] == "tool":
        message = Object(content=text.splitlines()[-1], tool_calls=None)
    else:
        name, key = ("recall", "query") if text.endswith("?") else ("remember", "content")
        function = Object(name=name, arguments=json.dumps({key: text}))
        message = Object(content=None, tool_calls=[Object(id="1", function=function)])
    return Object(choices=[Object(message=message)])


# For a real one, with OpenAI from openai:
# model = OpenAI().chat.completions.create
model = scripted


def run(path, text):
    """Each run starts from nothing but the file."""
    with leangraph.open(path) as graph:
        tools = FunctionTools(graph, "notes")
        messages = [{"role": "user", "content": text}]
        while True:
            reply = model(model="gpt-5", messages=messages, tools=tools.openai()).choices[0].message
            if not reply.tool_calls:
                break
            messages.append(reply)
            for call in reply.tool_calls:
                result = tools.run(call)
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    print(f"user: {text}\nagent: {reply.content}")


print("The model is scripted. See `model =` in this file to use a real one.")
with TemporaryDirectory() as folder:
    run(Path(folder, "memory.jsonl"), "I am allergic to peanuts.")
    run(Path(folder, "memory.jsonl"), "What am I allergic to?")
