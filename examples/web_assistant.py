"""An assistant for many users behind a web API. Needs the extra `ui`, for Starlette and Uvicorn.

It remembers what each user says, updates a preference when it changes, and forgets a user on
request. Run as a script, it serves on a free local port and talks to itself. The models are
scripted, so no API key is needed.

The user's name comes from the URL here. In a real service, take it from the login.
"""

import json
import socket
import threading
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from leangraph.integrations import FunctionTools, Namespaces


async def scripted_chat(system, messages):
    """Answers a question with the facts in its system prompt."""
    if not messages[-1]["content"].endswith("?"):
        return "Noted."
    facts = [line.partition(": ")[2] for line in system.splitlines() if line.startswith("- ")]
    return f"I know: {', '.join(facts)}." if facts else "I know nothing about you."


async def scripted_extraction(prompt):
    """Replies to the prompt of `learn` as a language model would for this conversation."""
    said = prompt.partition("Conversation:")[2]
    if "no meat" in said:
        fact = {"entity": "user", "kind": "preference", "text": "eats no meat"}
        return json.dumps({"add": [fact]})
    if "eat fish now" in said:
        return json.dumps({"replace": [{"number": 1, "text": "eats fish"}]})
    return "{}"


# For real ones, write two functions with these arguments that call your provider.
chat_model, extraction_model = scripted_chat, scripted_extraction


def create_app(users):
    memory = FunctionTools(users)

    async def chat(request):
        user, body = request.path_params["user"], await request.json()
        turn = [{"role": "user", "content": body["text"]}]
        brief, messages = await memory.aprepare(turn, namespace=user)
        reply = await chat_model(f"You are a helpful cook.\n\n{brief}", messages)
        if not body["text"].endswith("?"):
            turn.append({"role": "assistant", "content": reply})
            async with users.aopen(user) as graph:
                await graph.add_messages(turn, session=body.get("session"))
                await graph.learn(turn, extraction_model)
        return JSONResponse({"reply": reply})

    # Starlette runs these two in a thread, because they are not async.

    def list_users(request):
        return JSONResponse(users.names())

    def forget(request):
        erased = users.erase(request.path_params["user"])
        return JSONResponse({"remains": erased.remains}, 200 if erased.found else 404)

    return Starlette(
        routes=[
            Route("/users", list_users),
            Route("/users/{user}", forget, methods=["DELETE"]),
            Route("/users/{user}/chat", chat, methods=["POST"]),
        ]
    )


def talk_to(port):
    def send(method, path, body=None):
        connection = HTTPConnection("127.0.0.1", port)
        connection.request(method, path, body and json.dumps(body))
        answer = json.load(connection.getresponse())
        connection.close()
        return answer

    def say(user, text):
        reply = send("POST", f"/users/{user}/chat", {"text": text})["reply"]
        print(f"{user}: {text}\nagent: {reply}")

    say("alice", "I eat no meat.")
    say("alice", "What should I cook tonight?")
    say("bob", "What should I cook tonight?")
    say("alice", "I eat fish now.")
    say("alice", "What should I cook tonight?")
    print("users:", send("GET", "/users"))
    print("erasing alice:", send("DELETE", "/users/alice"))
    say("alice", "What should I cook tonight?")
    print("users:", send("GET", "/users"))


if __name__ == "__main__":
    print("The model is scripted. See `chat_model` in this file to use a real one.")
    # With the extra `semantic`, add searcher=HybridSearcher(LocalEmbedder()) to search by meaning.
    with (
        TemporaryDirectory() as folder,
        Namespaces(Path(folder, "memory.db")) as users,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        server = uvicorn.Server(uvicorn.Config(create_app(users), log_level="warning"))
        port = listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            talk_to(port)
        finally:
            server.should_exit = True
            thread.join()
