"""The real PgBouncer, in transaction mode, in front of a throwaway cluster."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

from tests.support import unavailable

# The connections to the server are used in turn, so nothing can rely on getting the same one.
_SETTINGS = """
[databases]
* = host=127.0.0.1 port={server}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = pgbouncer-users
pool_mode = transaction
default_pool_size = 4
min_pool_size = 2
server_round_robin = 1
"""


@contextmanager
def pgbouncer(cluster):
    """Gives a function that turns a URL of the cluster into one that goes through PgBouncer."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if program is None:
        unavailable("needs PgBouncer on PATH")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    folder = cluster.folder
    (folder / "pgbouncer.ini").write_text(_SETTINGS.format(server=cluster.port, port=port))
    (folder / "pgbouncer-users").write_text(f'"tester" "{cluster.password}"\n')
    user = "nobody" if os.geteuid() == 0 else None
    with subprocess.Popen([program, "-q", "pgbouncer.ini"], cwd=folder, user=user) as process:
        try:
            while not _is_listening(port):
                assert process.poll() is None, "PgBouncer did not start"
                time.sleep(0.01)
            yield lambda url: url.replace(f":{cluster.port}/", f":{port}/")
        finally:
            process.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
