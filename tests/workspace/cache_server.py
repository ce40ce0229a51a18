"""nginx as a Bazel cache, on a free port of loopback and behind a password.

`python3 cache_server.py FOLDER` prints the URL and then becomes nginx, so that its process id is
the server's. All its files are in FOLDER, among them `netrc` and `access.log`. Given the URL of a
gRPC server too, it puts TLS and the password in front of that one.
"""

import ctypes
import os
import secrets
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

_WRAPPER = Path(__file__).resolve().parents[2] / "tools/bazel"
_PR_SET_PDEATHSIG = 1
# It names no path outside the folder, so that it needs no root.
_SETTINGS = """
daemon off;
pid nginx.pid;
error_log stderr crit;
events { worker_connections 512; }
http {
  log_format brief '$request_method $uri $status';
  access_log access.log brief;
  client_body_temp_path incoming;
  fastcgi_temp_path unused;
  proxy_temp_path unused;
  scgi_temp_path unused;
  uwsgi_temp_path unused;
  keepalive_requests 1000000;
  keepalive_timeout 1h;
  sendfile on;
  server {
    auth_basic cache;
    auth_basic_user_file users;
    client_max_body_size 0;
    SERVICE
  }
}
"""
_CACHE = "listen 127.0.0.1:{port}; root store; dav_methods PUT; create_full_put_path on;"
_PROXY = """listen 127.0.0.1:{port} ssl http2;
    ssl_certificate certificate.pem;
    ssl_certificate_key key.pem;
    location / {{ grpc_pass {behind}; grpc_read_timeout 1h; }}"""
_CERTIFY = (
    "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key.pem -out certificate.pem "
    "-subj /CN=loopback -addext subjectAltName=IP:127.0.0.1"
)


class Server:
    """What a server keeps in its folder."""

    def __init__(self, folder):
        self.folder, self.store, self.netrc = folder, folder / "store", folder / "netrc"

    @property
    def url(self):
        return (self.folder / "url").read_text()

    @property
    def password(self):
        return self.netrc.read_text().split()[-1]

    def requests(self):
        """The method, path and status of each so far."""
        return [line.split() for line in (self.folder / "access.log").read_text().splitlines()]


@contextmanager
def serving(folder, *behind):
    with subprocess.Popen(
        [sys.executable, "-B", __file__, folder, *behind], stdout=subprocess.PIPE
    ) as nginx:
        try:
            assert nginx.stdout.readline(), "the server did not start"
            yield Server(folder)
        finally:
            nginx.terminate()


def main(folder, behind=None):
    # The server ends with its parent, even if that is killed outright.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    subprocess.run([_WRAPPER, "--tool", "nginx", "-v"], check=True)
    folder.mkdir(mode=0o700)
    server, password = Server(folder), secrets.token_hex(16)
    server.netrc.write_text(f"machine 127.0.0.1 login bazel password {password}\n")
    (folder / "users").write_text(f"bazel:{{PLAIN}}{password}\n")
    (folder / "access.log").touch()
    if behind:
        subprocess.run(_CERTIFY.split(), cwd=folder, check=True, capture_output=True)

    # nginx takes over this socket, so nobody else can take the port, and clients need not wait.
    listener = socket.create_server(("127.0.0.1", 0))
    listener.set_inheritable(True)
    listener.setblocking(False)
    os.environ["NGINX"] = f"{listener.fileno()};"
    port = listener.getsockname()[1]
    # Under root, the worker would become a user who may not enter the folder.
    user = "user root;" if os.geteuid() == 0 else ""
    scheme, service = ("grpcs", _PROXY) if behind else ("http", _CACHE)
    service = service.format(port=port, behind=behind)
    (folder / "nginx.conf").write_text(user + _SETTINGS.replace("SERVICE", service))
    (folder / "url").write_text(f"{scheme}://127.0.0.1:{port}")
    print(server.url, flush=True)
    os.execv(_WRAPPER, [_WRAPPER, "--tool", "nginx", "-p", f"{folder}/", "-c", "nginx.conf"])


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), *sys.argv[2:])
