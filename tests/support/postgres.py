"""A throwaway PostgreSQL cluster on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support import unavailable

NOT_INSTALLED = "needs PostgreSQL's programs on PATH or in LEANGRAPH_TEST_POSTGRES_BIN"


def server_programs():
    """The folder that has `initdb`, or `None`."""
    initdb = shutil.which("initdb", path=os.environ.get("LEANGRAPH_TEST_POSTGRES_BIN"))
    return initdb and Path(initdb).resolve().parent


class Cluster:
    """`url` logs in as the superuser. Unless it is `durable`, the server never syncs its disk."""

    def __init__(self, *, durable=False):
        # Not under pytest's folder, which only its owner may enter: the server refuses to be root.
        self.folder = Path(tempfile.mkdtemp(prefix="leangraph-postgres-"))
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        self._durable = durable
        self.password = secrets.token_hex(12)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"postgresql://tester:{self.password}@127.0.0.1:{self.port}/postgres"

    def __enter__(self):
        try:
            self._create()
            self.start()
        except BaseException:
            shutil.rmtree(self.folder)
            raise
        return self

    def __exit__(self, *_):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--pgdata=data", "--log=log")

    def stop(self, mode="fast"):
        """The mode "immediate" is a crash: the next start has to recover."""
        self._run("pg_ctl", "stop", "--wait", "--pgdata=data", f"--mode={mode}")

    def sql(self, statement, values=None, url=None):
        import psycopg

        with psycopg.connect(url or self.url, autocommit=True) as connection:
            cursor = connection.execute(statement, values)
            return cursor.fetchall() if cursor.description else None

    def has_pgvector(self):
        return bool(self.sql("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"))

    def require_pgvector(self):
        if not self.has_pgvector():
            unavailable("needs PostgreSQL with the pgvector extension")

    def new_location(self):
        """An empty store: a schema of its own, which is far cheaper than a database."""
        name = f"s{secrets.token_hex(6)}"
        self.sql(f"CREATE SCHEMA {name}")
        return f"{self.url}?options=-csearch_path%3D{name},public"

    def new_database(self, options=""):
        name = f"d{secrets.token_hex(6)}"
        self.sql(f"CREATE DATABASE {name} TEMPLATE template0 {options}")
        return f"{self.url.rpartition('/')[0]}/{name}"

    def _create(self):
        (self.folder / "password").write_text(self.password)
        if self._user:
            for path in (self.folder, self.folder / "password"):
                shutil.chown(path, self._user)
        access = ("--username=tester", "--pwfile=password", "--auth=scram-sha-256")
        self._run("initdb", "--pgdata=data", "--encoding=UTF8", "--locale=C", "--no-sync", *access)
        with (self.folder / "data" / "postgresql.conf").open("a") as settings:
            settings.write(
                f"port = {self.port}\nlisten_addresses = '127.0.0.1'\n"
                f"unix_socket_directories = ''\nfsync = {self._durable}\n"
            )

    def _run(self, program, *arguments):
        done = subprocess.run(
            [server_programs() / program, *arguments],
            cwd=self.folder,
            user=self._user,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
